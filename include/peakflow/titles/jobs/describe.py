"""Describe each topic from a capped sample of its titles, and save the model."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import Window
from pyspark.sql import functions as F

from peakflow.spark.step import Step, log
from peakflow.store.files import MODEL, Summary
from peakflow.titles.algorithm.description.layout import Layout
from peakflow.titles.algorithm.description.topics import (
    Topic,
    TopicSample,
    describe,
    topic_sample_cap,
)
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.distinct import first_of_each
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, assign
from peakflow.titles.jobs import points
from peakflow.titles.jobs.broadcast import broadcast
from peakflow.titles.jobs.kmeans import FITTED_MODEL

# The titles that the report shows of each topic: few enough to read at a glance.
_SAMPLES = 5
# More dots, longer labels and more digits make a fuller map and a heavier report.
_MAP_TITLES = 4000
_MAP_LABEL = 80
_MAP_DIGITS = 4


def run(step: Step) -> Summary:
    step.begin()
    loop = step.upstream("kmeans")
    step.size_for(loop["rows"])
    model = TopicModel.from_bytes(step.input.get(FITTED_MODEL))
    samples = _topic_samples(step, model, loop["sizes"])
    topics = describe(model.space, model.dictionary, samples)
    step.output.put(MODEL, replace(model, topics=topics).to_bytes())
    log.info(f"Described {len(topics):,} topics")
    clusters = [_cluster(label, topic, samples[label]) for label, topic in enumerate(topics)]
    carried = {name: loop[name] for name in ("rows", "reasons", "rounds", "converged")}
    return step.save(carried | {"clusters": clusters, "map": _map(model, samples)})


def _topic_samples(step: Step, model: TopicModel, sizes: list[int]) -> list[TopicSample]:
    titles, cap = step.input.read("points"), topic_sample_cap(len(sizes))
    candidates = titles.mapInArrow(
        partial(_first_members, broadcast(step.spark, model), cap),
        titles.withColumn("topic_id", F.lit(0).cast("long")).schema,
    )
    rank = F.row_number().over(Window.partitionBy("topic_id").orderBy(*points.priority_order()))
    members = candidates.withColumn("rank", rank).where(F.col("rank") <= cap).toArrow()
    members = members.sort_by("rank")
    labels = members["topic_id"].to_numpy()
    parts = (members.filter(labels == label) for label in range(len(sizes)))
    return [
        TopicSample(size, part["title"].to_pylist(), points.to_block(part))
        for size, part in zip(sizes, parts, strict=True)
    ]


def _first_members(
    model: Broadcast[TopicModel], cap: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        block = points.to_block(batch)
        labels, _ = assign(model.value.space, block.points, model.value.centers)
        first = first_of_each(labels, block.priorities, cap)
        yield batch.append_column("topic_id", pa.array(labels)).take(
            first[labels[first] != NO_TOPIC]
        )


def _cluster(label: int, topic: Topic, sample: TopicSample) -> Summary:
    others = [title for title in sample.titles[: _SAMPLES + 1] if title != topic.representative]
    return {
        "cluster": label,
        "size": topic.size,
        "representative": topic.representative,
        "keywords": topic.keywords,
        "samples": others[:_SAMPLES],
        "signature": topic.terms,
    }


def _map(model: TopicModel, samples: list[TopicSample]) -> Summary:
    share = (_MAP_TITLES - len(samples)) / max(sum(sample.size for sample in samples), 1)
    picture: Summary = {"x": [], "y": [], "cluster": [], "label": []}
    if not samples:
        return picture
    layout = Layout(model.space, model.centers)
    for label, sample in enumerate(samples):
        shown = slice(math.ceil(share * sample.size))
        x, y = layout.places(sample.block[shown]).round(_MAP_DIGITS).T.tolist()
        picture["x"] += x
        picture["y"] += y
        picture["cluster"] += [label] * len(x)
        picture["label"] += [title[:_MAP_LABEL] for title in sample.titles[shown]]
    return picture

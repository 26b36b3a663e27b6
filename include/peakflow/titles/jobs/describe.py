"""Describe each topic from a capped sample of its titles, and save the model."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import functions as F

from peakflow.clusters.lineage import Lineage
from peakflow.spark.arrow_rows import Shared
from peakflow.spark.step import Step, log
from peakflow.summaries import Map
from peakflow.titles.algorithm.description.layout import Layout
from peakflow.titles.algorithm.description.set_aside import set_aside
from peakflow.titles.algorithm.description.topics import (
    Topic,
    TopicSample,
    describe,
    topic_sample_cap,
)
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.distinct import first_of_each
from peakflow.titles.algorithm.vectors.space import NO_TOPIC
from peakflow.titles.jobs import points
from peakflow.titles.jobs.stories import STORIES_MODEL
from peakflow.titles.summaries import (
    MODEL,
    DescribedTopic,
    DescribeSummary,
    KMeansSummary,
    StoriesSummary,
    VectorizeSummary,
)

# The titles that the report shows of each topic: few enough to read at a glance.
_SAMPLES = 5
# More dots, longer labels and more digits make a fuller map and a heavier report.
_MAP_TITLES = 4000
_MAP_LABEL = 80
_MAP_DIGITS = 4


def run(step: Step) -> DescribeSummary:
    step.begin()
    loop = step.upstream(KMeansSummary)
    step.upstream(StoriesSummary)
    step.size_for(loop.rows)
    model = TopicModel.from_bytes(step.input.get(STORIES_MODEL))
    samples = _topic_samples(step, model.without_memory(), loop.sizes)
    topics = describe(model.space, model.dictionary, samples)
    model, lineages = replace(model, topics=topics).remembering()
    step.output.put(MODEL, model.to_bytes())
    log.info(f"Described {len(topics):,} topics")
    clusters = list(map(_cluster, range(len(topics)), topics, samples, lineages))
    marked_up, boilerplate = set_aside(model.dictionary, samples)
    return step.save(
        DescribeSummary(
            rows=loop.rows,
            clusters=clusters,
            reasons=loop.reasons,
            rounds=loop.rounds,
            converged=loop.converged,
            map=_map(model, samples),
            warm=step.upstream(VectorizeSummary).warm,
            marked_up=marked_up,
            boilerplate=boilerplate,
        )
    )


def _topic_samples(step: Step, model: TopicModel, sizes: list[int]) -> list[TopicSample]:
    titles, cap = step.input.read("points"), topic_sample_cap(len(sizes))
    candidates = titles.mapInArrow(
        partial(_first_members, step.share(model), cap),
        titles.withColumn("topic_id", F.lit(0).cast("long")).schema,
    )
    members = points.first_of_each(candidates, "topic_id", cap).toArrow().sort_by("rank")
    labels = members["topic_id"].to_numpy()
    parts = (members.filter(labels == label) for label in range(len(sizes)))
    return [
        TopicSample(size, part["title"].to_pylist(), points.to_block(part))
        for size, part in zip(sizes, parts, strict=True)
    ]


def _first_members(
    model: Shared[TopicModel], cap: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        block = points.to_block(batch)
        labels, _ = model.value.place(block.points)
        first = first_of_each(labels, block.priorities, cap)
        yield batch.append_column("topic_id", pa.array(labels)).take(
            first[labels[first] != NO_TOPIC]
        )


def _cluster(label: int, topic: Topic, sample: TopicSample, lineage: Lineage) -> DescribedTopic:
    others = [title for title in sample.titles[: _SAMPLES + 1] if title != topic.representative]
    return DescribedTopic(
        cluster=label,
        size=topic.size,
        representative=topic.representative,
        keywords=topic.keywords,
        samples=others[:_SAMPLES],
        signature=topic.terms,
        name=topic.name,
        **vars(lineage),
    )


def _map(model: TopicModel, samples: list[TopicSample]) -> Map:
    share = (_MAP_TITLES - len(samples)) / max(sum(sample.size for sample in samples), 1)
    picture = Map()
    if not samples:
        return picture
    layout = Layout(model.space, model.centers)
    for label, sample in enumerate(samples):
        shown = slice(math.ceil(share * sample.size))
        x, y = layout.places(sample.block[shown]).round(_MAP_DIGITS).T.tolist()
        picture.x.extend(x)
        picture.y.extend(y)
        picture.cluster.extend([label] * len(x))
        picture.label.extend([title[:_MAP_LABEL] for title in sample.titles[shown]])
    return picture

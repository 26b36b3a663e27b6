"""Describe each topic from a capped sample of its titles, and save the model."""

import math

import pyarrow as pa

from peakflow.clusters.lineage import Lineage
from peakflow.spark.step import Step, log
from peakflow.summaries import Map
from peakflow.titles.algorithm.description.layout import Layout
from peakflow.titles.algorithm.description.topics import Topic, TopicSample, set_aside
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.night import end_night
from peakflow.titles.jobs import points
from peakflow.titles.jobs.kmeans import fitted_model
from peakflow.titles.jobs.stories import with_stories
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
    start, model = step.upstream(VectorizeSummary), with_stories(step, fitted_model(step))
    samples = _topic_samples(step.input.read_small("topic_samples"), loop.sizes)
    model, lineages = end_night(model, samples)
    topics = model.topics
    for name, label in model.sections.items():
        if label >= len(topics):
            log.warning(
                f"No title fits the section {name!r}. Do its examples use the table's words?"
            )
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
            warm=start.warm,
            quiet=[id for id in model.state.topic_ids[len(topics) :] if id is not None],
            commonest=start.commonest,
            variety=start.variety,
            marked_up=marked_up,
            boilerplate=boilerplate,
        )
    )


def _topic_samples(members: pa.Table, sizes: list[int]) -> list[TopicSample]:
    labels = members["topic_id"].to_numpy()
    parts = (members.filter(labels == label) for label in range(len(sizes)))
    return [
        TopicSample(size, part["title"].to_pylist(), points.to_block(part))
        for size, part in zip(sizes, parts, strict=True)
    ]


def _cluster(label: int, topic: Topic, sample: TopicSample, lineage: Lineage) -> DescribedTopic:
    others = [title for title in sample.titles[: _SAMPLES + 1] if title != topic.representative]
    return DescribedTopic(
        cluster=label,
        size=topic.size,
        representative=topic.representative,
        keywords=topic.keywords,
        samples=others[:_SAMPLES],
        signature=topic.signature,
        is_section=topic.is_section,
        miscellaneous=topic.miscellaneous,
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

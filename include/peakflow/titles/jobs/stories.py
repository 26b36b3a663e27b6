"""Find the stories on the sample, and give every title its story.

Writes `stories`, `members`, and what the state keeps of the stories.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import date
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from peakflow.spark.arrow_rows import ArrowRows, Shared
from peakflow.spark.step import Step, log
from peakflow.titles.algorithm.description.keywords import distinctive_terms, keywords
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.state import NO_STORY
from peakflow.titles.algorithm.stories.finding import Stories, find_stories
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.distinct import SAMPLE_CAP
from peakflow.titles.jobs import points
from peakflow.titles.jobs.kmeans import fitted_model
from peakflow.titles.jobs.members import with_topics, write_members
from peakflow.titles.summaries import SHOWN_STORIES, DescribedStory, KMeansSummary, StoriesSummary

_STORY_STATE = "stories.json"

# A story's id is its first day, as YYYYMMDD, and a number below this. So no other day's run can
# hand it out, and a rerun gives it again. The sample and the memory hold too few titles to run out.
_IDS_A_DAY = 100_000
# The titles that describe a story. More would be steadier, and slower to segment.
_MOST_MEMBERS = 200
# The headlines that the report shows under a story's representative.
_SAMPLES = 5

_TABLE = pa.schema(
    [
        ("story_id", pa.int64()),
        ("topic_id", pa.int32()),
        ("size", pa.int64()),
        ("first_day", pa.date32()),
        ("representative", pa.string()),
        ("keywords", pa.string()),
        ("split_from", pa.int64()),
        ("absorbed", pa.string()),
    ]
)


def run(step: Step) -> StoriesSummary:
    step.begin()
    rows = step.upstream(KMeansSummary).rows
    step.size_for(rows)
    model = fitted_model(step)
    stories, state = find_stories(model.state, int(f"{step.request.day:%Y%m%d}") * _IDS_A_DAY + 1)
    titles = with_topics(step, model, step.input.scan("points"))
    schema = StructType([*titles.schema]).add("story_id", "long").add("cosine", "double")
    placed = titles.map(partial(_place, step.share(stories)), schema).frame().persist()
    try:
        write_members(step, ArrowRows.of(placed), rows, "story_id")
        members = placed.where(F.col("story_id").isNotNull())
        sizes, topics = _sizes_and_topics(members)
        described = _describe(members, sizes, model.dictionary)
    finally:
        placed.unpersist()
    step.output.write_small("stories", _table(described, topics, stories))
    step.output.put(_STORY_STATE, json.dumps(state.stories).encode())
    largest = described[:SHOWN_STORIES]
    summary = StoriesSummary(count=len(sizes), rows=sum(sizes.values()), largest=largest)
    log.info(f"{summary.rows:,} titles are in {summary.count:,} stories")
    return step.save(summary)


def with_stories(step: Step, model: TopicModel) -> TopicModel:
    """Add what this job has found to the model, for a later step."""
    labels = json.loads(step.input.get(_STORY_STATE))
    return replace(model, state=replace(model.state, stories=labels))


def _place(stories: Shared[Stories], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        ids, cosines = stories.value.place(batch["words"].to_pylist())
        story_ids = pa.array(ids, pa.int64(), mask=ids == NO_STORY)
        yield batch.append_column("story_id", story_ids).append_column("cosine", pa.array(cosines))


def _sizes_and_topics(members: DataFrame) -> tuple[dict[int, int], dict[int, int | None]]:
    """Each story's rows, largest first, and the topic that holds most of them."""
    parts = members.groupBy("story_id", "topic_id").agg(F.sum("weight").alias("rows"))
    rank = F.struct(F.col("topic_id").isNotNull(), "rows", -F.col("topic_id"))
    totals = parts.groupBy("story_id").agg(F.sum("rows"), F.max_by("topic_id", rank)).collect()
    totals.sort(key=lambda total: (-total[1], total[0]))
    return {story: rows for story, rows, _ in totals}, {story: topic for story, _, topic in totals}


def _describe(
    members: DataFrame, sizes: dict[int, int], dictionary: Dictionary
) -> list[DescribedStory]:
    cap = min(_MOST_MEMBERS, SAMPLE_CAP // max(len(sizes), 1))
    sample = points.first_of_each_label(members, "story_id", cap)
    closest_first = [("cosine", "descending"), ("key", "ascending")]
    rows = sample.select("story_id", "title", "cosine", "key").toArrow().sort_by(closest_first)
    titles = defaultdict(list)
    for story, title in zip(rows["story_id"].to_pylist(), rows["title"].to_pylist(), strict=True):
        titles[story].append(title)
    terms = distinctive_terms(dictionary, [titles[story] for story in sizes], list(sizes.values()))
    return [
        DescribedStory(
            story_id=story,
            size=size,
            first_day=date.fromisoformat(f"{story // _IDS_A_DAY:08}"),
            representative=titles[story][0].replace("\0", ""),  # for PostgreSQL
            keywords=keywords(words),
            samples=titles[story][1 : 1 + _SAMPLES],
        )
        for (story, size), words in zip(sizes.items(), terms, strict=True)
    ]


def _table(
    described: list[DescribedStory], topics: dict[int, int | None], stories: Stories
) -> pa.Table:
    lineages = dict(zip(stories.ids.tolist(), stories.lineages, strict=True))
    rows = [
        asdict(story)
        | {
            "topic_id": topics[story.story_id],
            "keywords": ", ".join(story.keywords),
            "split_from": lineages[story.story_id].split_from,
            "absorbed": ", ".join(map(str, lineages[story.story_id].absorbed)) or None,
        }
        for story in described
    ]
    return pa.Table.from_pylist(rows, _TABLE)

"""Find the stories, and give every title its story.

Writes `placed` (each distinct title with its topic and story), `members`, `stories`, and what the
state keeps of the stories.
"""

import io
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa

from peakflow.clusters.lineage import Lineage
from peakflow.rows.arrow_rows import Shared, with_columns
from peakflow.spark.step import Step, log
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.stories.groups import NO_STORY
from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.story_search import find_stories, with_rows
from peakflow.titles.jobs import points
from peakflow.titles.jobs.kmeans import fitted_model
from peakflow.titles.jobs.members import with_topics, write_members
from peakflow.titles.jobs.story_descriptions import COLUMNS, describe_stories
from peakflow.titles.summaries import SHOWN_STORIES, DescribedStory, KMeansSummary, StoriesSummary

_STORY_STATE = "stories.npz"

# A story's id is its first day, as YYYYMMDD, followed by a number below this. So ids of different
# days cannot collide, and a rerun gives the same ids. No sample has enough titles to run out.
_IDS_A_DAY = 100_000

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
    partitions = step.size_for(rows, points.COST)
    model, titles = fitted_model(step), step.input.rows("points")
    table = step.input.scan(
        "points", ["key", "words", *["embedding"] * bool(model.embedding_model)]
    )
    first_id = _first_id(step.request.day, model.state.stories)
    stories, lineages = find_stories(model.state, table, titles, partitions, first_id)
    _write_placed(step, model, stories)
    write_members(step, step.output.scan("placed"), rows, "story_id")
    first_days = {id: date.fromisoformat(f"{id // _IDS_A_DAY:08}") for id in lineages}
    placed = step.output.scan("placed", COLUMNS)
    described, topics = describe_stories(placed, first_days, model.dictionary)
    step.output.write("stories", _table(described, topics, lineages))
    file = io.BytesIO()
    np.savez(file, **with_rows(stories, lineages, topics).to_arrays())
    step.output.put(_STORY_STATE, file.getvalue())
    members, largest = sum(story.size for story in described), described[:SHOWN_STORIES]
    log.info(f"{members:,} titles are in {len(described):,} stories")
    return step.save(StoriesSummary(count=len(described), rows=members, largest=largest))


def with_stories(step: Step, model: TopicModel) -> TopicModel:
    """Add what this job has found to the model, for a later step."""
    stories = Stories.from_arrays(np.load(io.BytesIO(step.input.get(_STORY_STATE))))
    return replace(model, state=replace(model.state, stories=stories))


def _first_id(day: date, earlier: Stories) -> int:
    """Return this day's first free story id. After a backfill, `earlier` may hold some of them."""
    start = int(f"{day:%Y%m%d}") * _IDS_A_DAY
    return 1 + int(earlier.ids[earlier.ids < start + _IDS_A_DAY].max(initial=start))


def _write_placed(step: Step, model: TopicModel, stories: Stories) -> None:
    titles = with_topics(step, model, step.input.scan("points"))
    kept = [each for each in titles.schema if each.name not in ("point", "words", "embedding")]
    schema = with_columns(pa.schema(kept), story_id=pa.int64(), closeness=pa.float64())
    step.output.write("placed", titles.map_each(partial(_place, step.share(stories)), schema))


def _place(stories: Shared[Stories], batch: pa.RecordBatch) -> pa.RecordBatch:
    has_embeddings = "embedding" in batch.column_names
    embeddings = points.from_arrow(batch["embedding"]) if has_embeddings else None
    ids, closeness = stories.value.place(batch["words"], embeddings)
    placed = batch.append_column("story_id", pa.array(ids, mask=ids == NO_STORY))
    return placed.append_column("closeness", pa.array(closeness))


def _table(
    described: list[DescribedStory],
    topics: Mapping[int, int | None],
    lineages: Mapping[int, Lineage],
) -> pa.Table:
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

"""Count each story's rows, and describe it by the titles that are closest to it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date
from functools import partial

import pyarrow as pa

from peakflow.rows.arrow_rows import ArrowRows, Batches
from peakflow.titles.algorithm.description.keywords import distinctive_terms, keywords
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.distinct import first_of_each
from peakflow.titles.summaries import DescribedStory

COLUMNS = ("story_id", "topic_id", "key", "weight", "title", "closeness")

# The titles read for one story's keywords, and for all stories together. More take longer.
_MOST_MEMBERS, _MOST_TITLES = 40, 15_000
# The headlines that the report shows under a story's representative.
_SAMPLES = 5

Rows = Counter[tuple[int, int | None]]  # by story and topic


def describe_stories(
    placed: ArrowRows, first_days: Mapping[int, date], dictionary: Dictionary
) -> tuple[list[DescribedStory], dict[int, int | None]]:
    """Return the stories that have rows, largest first, and each story's commonest topic."""
    cap = min(_MOST_MEMBERS, max(_MOST_TITLES // max(len(first_days), 1), 1))
    tasks = placed.gather(partial(_count, max(cap, 1 + _SAMPLES)))
    sizes, topics = _sizes_and_topics(sum((rows for rows, _ in tasks), Counter()))
    if not sizes:
        return [], {}
    closest = _closest([table for _, tables in tasks for table in tables], max(cap, 1 + _SAMPLES))
    titles = defaultdict(list)
    for story, title in zip(
        *closest.select(["story_id", "title"]).to_pydict().values(), strict=True
    ):
        titles[story].append(title)
    groups = [titles[story][:cap] for story in sizes]
    terms = distinctive_terms(dictionary, groups, list(sizes.values()))
    described = [
        DescribedStory(
            story_id=story,
            size=size,
            first_day=first_days[story],
            representative=titles[story][0].replace("\0", ""),  # for PostgreSQL
            keywords=keywords(words),
            samples=titles[story][1 : 1 + _SAMPLES],
        )
        for (story, size), words in zip(sizes.items(), terms, strict=True)
    ]
    return described, topics


def _count(cap: int, batches: Batches) -> tuple[Rows, list[pa.Table]]:
    members = [batch.filter(batch["story_id"].is_valid()) for batch in batches]
    if not members:
        return Counter(), []
    table = pa.Table.from_batches(members)
    parts = table.group_by(["story_id", "topic_id"]).aggregate([("weight", "sum")]).to_pylist()
    rows = Counter({(part["story_id"], part["topic_id"]): part["weight_sum"] for part in parts})
    return rows, [_closest([table], cap)]


def _closest(tables: list[pa.Table], cap: int) -> pa.Table:
    """Select each story's `cap` closest titles, closest first."""
    table = pa.concat_tables(tables).sort_by("key")
    return table.take(
        first_of_each(table["story_id"].to_numpy(), -table["closeness"].to_numpy(), cap)
    )


def _sizes_and_topics(rows: Rows) -> tuple[dict[int, int], dict[int, int | None]]:
    sizes: Counter[int] = Counter()
    topics: dict[int, int | None] = {}
    for story, topic in sorted(rows, key=lambda part: (part[1] is None, -rows[part], part[1])):
        sizes[story] += rows[story, topic]
        topics.setdefault(story, topic)
    return dict(sorted(sizes.items(), key=lambda each: (-each[1], each[0]))), topics

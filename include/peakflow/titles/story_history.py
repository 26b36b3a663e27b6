"""Trace the stories of the last published days: their sizes, and how each began and ended."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa

from peakflow.results.queries.status import ClusterHistory
from peakflow.titles.summaries import SHOWN_STORIES


def story_histories(
    connection: sa.Connection, table: sa.Table, results: Sequence[sa.Row[Any]]
) -> list[ClusterHistory]:
    """Return the histories of the last result's largest stories, and of the largest overall."""
    stories, days = table.c, {result.result_id: result.day for result in results}
    ids: set[int] = set()
    for among in ([results[-1].result_id], days):
        query = sa.select(stories.story_id).where(stories.result_id.in_(among))
        by_size = sa.func.max(stories.size).desc(), stories.story_id
        largest = query.group_by(stories.story_id).order_by(*by_size).limit(SHOWN_STORIES)
        ids.update(connection.scalars(largest))

    rows: dict[int, dict[date, sa.Row[Any]]] = defaultdict(dict)
    merges: dict[int, str] = {}
    wanted = stories.story_id.in_(ids) | stories.absorbed.is_not(None)
    for row in connection.execute(table.select().where(stories.result_id.in_(days), wanted)):
        day = days[row.result_id]
        rows[row.story_id][day] = row
        for absorbed in row.absorbed.split(",") if row.absorbed else ():
            merges[int(absorbed)] = f"merged into {row.story_id} on {day}"
    histories = [_history(rows[each], list(days.values()), merges.get(each)) for each in ids]
    return sorted(histories, key=lambda each: (-max(each.sizes), each.id))


def _history(rows: dict[date, sa.Row[Any]], days: list[date], merge: str | None) -> ClusterHistory:
    first, last, events = min(rows), max(rows), []
    if first != days[0] and rows[first].first_day == first:
        origin = rows[first].split_from
        events.append(f"split from {origin} on {first}" if origin else f"new on {first}")
    if last != days[-1]:
        events.append(merge or f"ended on {days[days.index(last) + 1]}")
    largest = max(rows.values(), key=lambda row: row.size)
    sizes = [rows[day].size if day in rows else 0 for day in days]
    return ClusterHistory(largest.story_id, largest.representative, sizes, events)

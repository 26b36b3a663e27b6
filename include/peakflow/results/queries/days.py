"""One cluster or story over the published days: its size on each, and some of its texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa

from peakflow.results.ledger import Result
from peakflow.results.queries.lookup import Lookup
from peakflow.results.queries.status import HISTORY_DAYS
from peakflow.results.tables import ResultTables

_SHOWN_TEXTS = 5  # of each day; the day's own page lists them all
_READ_TEXTS = 30  # of each day, since some are repeats; a month of them fits one query


@dataclass(frozen=True)
class ClusterDay:
    day: date
    size: int  # 0 on a published day that lacks it
    texts: Sequence[str]


def rows_by_result(
    connection: sa.Connection, tables: ResultTables, stable_id: int, by: str | None
) -> dict[str, sa.Row[Any]]:
    """Return the row that describes a cluster or story in each result that has it."""
    table = tables.described_by(by)
    query = table.select().where(table.c[by or "stable_id"] == stable_id)
    return {row.result_id: row for row in connection.execute(query)}


def cluster_days(
    lookup: Lookup, results: Sequence[Result], stable_id: int, by: str | None
) -> list[ClusterDay]:
    """Return a cluster's or story's days, newest first. `results` must be in that order too.

    A story has, on each day, titles that no earlier day shows. Where there are none, and for a
    topic, the day's representative title stands in.
    """
    rows = rows_by_result(lookup.connection, lookup.tables, stable_id, by)
    held = [each for each in results if each.result_id in rows]
    nearest = sorted(held, key=lambda each: abs(each.day - lookup.result.day))[:HISTORY_DAYS]
    texts = _texts(lookup, sorted(nearest, key=lambda each: each.day), stable_id, by) if by else {}
    days = []
    for result in (each for each in results if held[-1].day <= each.day <= held[0].day):
        row = rows.get(result.result_id)
        representative = list(filter(None, [getattr(row, "representative", None)]))
        shown = texts.get(result.result_id) or representative
        days.append(ClusterDay(result.day, row.size if row else 0, shown))
    return days


def _texts(
    lookup: Lookup, results: Sequence[Result], stable_id: int, by: str
) -> dict[str, list[str]]:
    """Return a few texts for each of these results, which come oldest first, and none twice."""
    table, connection = lookup.tables.members, lookup.connection

    def newest_members(result: Result) -> Sequence[sa.Row[Any]]:
        of_result = table.c.result_id == result.result_id
        keys = sa.select(table.c.id).where(of_result, table.c[by] == stable_id)
        ids = connection.scalars(keys.order_by(table.c.id.desc()).limit(_READ_TEXTS)).all()
        query = table.select().where(of_result, table.c.id.in_(ids))
        return connection.execute(query.order_by(table.c.id.desc())).all()

    members = [newest_members(result) for result in results]
    sources = iter(lookup.source.of(list(chain.from_iterable(members))))
    texts: dict[str, list[str]] = {}
    seen: set[str] = set()
    for result, rows in zip(results, members, strict=True):
        own = dict.fromkeys(each.text for each in islice(sources, len(rows)) if each.text)
        texts[result.result_id] = [text for text in own if text not in seen][:_SHOWN_TEXTS]
        seen.update(texts[result.result_id])
    return texts

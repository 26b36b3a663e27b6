"""Choosing a result's stable ids by comparing it with the stored results around its day.

Call these in an `exclusive` transaction that also stores the ids. A result that is still being
written then counts as known, so two runs at once give one cluster one id.
"""

import json
from collections.abc import Callable, Sequence
from itertools import count, repeat
from typing import Any

import sqlalchemy as sa

from peakflow.clusters.ids import REACH, KnownClusters, stable_ids
from peakflow.clusters.matching import shared_keywords
from peakflow.results import ledger
from peakflow.results.ledger import Result
from peakflow.results.ledger_tables import Status, outputs, runs
from peakflow.results.tables import ResultTables
from peakflow.summaries import Cluster


def cluster_ids(
    connection: sa.Connection, tables: ResultTables, own: Result, clusters: Sequence[Cluster]
) -> list[int]:
    table = tables.clusters
    with_rows = sa.select(table.c.stable_id, table.c.signature).where(table.c.size > 0)
    mine, counter = outputs.c.output == own.output, outputs.c.next_cluster_id
    unused = count(connection.execute(sa.select(counter).where(mine)).scalar_one())
    ids = stable_ids(
        [each.continues for each in clusters],
        [each.signature for each in clusters],
        similarity=tables.schema.similarity,
        unused=unused,
        **_nearby_results(connection, own, with_rows.order_by(table.c.cluster), json.loads),
    )
    connection.execute(outputs.update().where(mine).values(next_cluster_id=next(unused)))
    return ids


def subcluster_ids(
    connection: sa.Connection, table: sa.Table, own: Result, rows: Sequence[dict[str, Any]]
) -> list[int]:
    """Return the subclusters' stable ids. A new one keeps the run's id, unless that is taken."""
    key = table.c[1]
    new = [row[key.name] for row in rows if row["first_day"] == own.day]
    if not new:
        return [row[key.name] for row in rows]
    continues = [None if row["first_day"] == own.day else row[key.name] for row in rows]
    known_ids = stable_ids(
        continues,
        [_words(row["keywords"]) for row in rows],
        similarity=shared_keywords,
        unused=repeat(0),
        **_nearby_results(connection, own, sa.select(key, table.c.keywords).order_by(key), _words),
    )
    taken = {*continues, *connection.scalars(sa.select(key).where(key >= min(new)).distinct())}
    unused = (id for id in count(max(new) + 1) if id not in taken)
    return [
        id or (next(unused) if row[key.name] in taken else row[key.name])
        for row, id in zip(rows, known_ids, strict=True)
    ]


def _nearby_results(
    connection: sa.Connection, own: Result, signatures: sa.Select, parse: Callable[[Any], Any]
) -> dict[str, Any]:
    """Return the arguments `known` (best first, read lazily) and `next_day` of `stable_ids`."""

    def read(result: Result) -> KnownClusters:
        rows = connection.execute(signatures.filter_by(result_id=result.result_id)).all()
        return KnownClusters([row[0] for row in rows], [parse(row[1]) for row in rows])

    stored = runs.c.output == own.output, runs.c.status != Status.EXPIRED
    others = ledger.results(connection, *stored, runs.c.result_id != own.result_id)
    others = sorted(others, key=lambda each: abs(each.day - own.day))
    shown = [each for each in others if each.status == Status.PUBLISHED]
    earlier = [each for each in shown if each.day < own.day]
    later = [each for each in shown if each.day > own.day]
    too_far = {each.result_id for each in earlier[REACH:] + later[REACH:]}
    nearby = [each for each in shown if each.result_id not in too_far]
    # What a rerun or a rollback took out of the views still holds ids that people have seen.
    nearby += [each for each in others if each.status != Status.PUBLISHED][:REACH]
    return {"known": map(read, nearby), "next_day": read(later[0]) if later else None}


def _words(keywords: str | None) -> list[str]:
    return keywords.split(", ") if keywords else []

"""The current status of a result in the results database, and the history of the days before it.

A run's own files say what was true when it ran. A later run or a rollback changes that.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from peakflow.results import ledger, outputs
from peakflow.results.corrections import Corrections, read_corrections
from peakflow.results.ledger import Result
from peakflow.results.ledger_tables import Status, runs
from peakflow.results.tables import FindKind, ResultTables
from peakflow.summaries import Change, PublishSummary

HISTORY_DAYS = 30


@dataclass(frozen=True)
class ClusterHistory:
    id: int
    name: str
    sizes: list[int]  # one for each day of the history
    events: list[str]


@dataclass(frozen=True)
class ResultStatus:
    """A result's current status. `state` is None if the ledger is unreadable or lacks it."""

    state: Status | None = None
    same_day: Result | None = None  # what the views show for its day
    latest: Result | None = None
    publication: PublishSummary | None = None  # as the `changes` view has it now
    history: Sequence[Result] = ()  # the published days up to its own, oldest first
    clusters: Sequence[ClusterHistory] = ()
    corrections: Corrections = field(default_factory=Corrections)
    own: dict[str, Any] = field(default_factory=dict)  # from `ReportSection.history`


def read_status(connection: sa.Connection, result_id: str, find_kind: FindKind) -> ResultStatus:
    if not (found := ledger.results(connection, runs.c.result_id == result_id)):
        return ResultStatus()
    result, status = found[0], Status(found[0].status)
    published = ledger.published(connection, result.output)
    same_day = next((each for each in published if each.day == result.day), None)
    latest = published[0] if published else None
    if status == Status.EXPIRED:
        return ResultStatus(status, same_day, latest)
    tables = outputs.tables_of(connection, result.output, find_kind)
    history = [each for each in published if each.day <= result.day][:HISTORY_DAYS][::-1]
    return ResultStatus(
        status,
        same_day,
        latest,
        publish_summary(connection, tables, result_id),
        history,
        _cluster_histories(connection, tables, history),
        read_corrections(connection, result.output),
    )


def publish_summary(
    connection: sa.Connection, tables: ResultTables, result_id: str
) -> PublishSummary:
    """Return a result's stable ids, and what changed since the published day before it."""
    changes = connection.execute(tables.changes(runs.c.result_id == result_id)).all()
    clusters = connection.execute(tables.shown_clusters.select().filter_by(result_id=result_id))
    ids = {each.cluster: each.stable_id for each in clusters}
    renumbered = connection.execute(tables.renumbered.select().filter_by(result_id=result_id))
    return PublishSummary(
        result_id=result_id,
        ids=ids,
        renumbered={each.run_number: each.stable_id for each in renumbered},
        notice=connection.scalar(sa.select(runs.c.notice).filter_by(result_id=result_id)),
        previous_day=changes[0].previous_day if changes else None,
        changes=[
            Change(
                id=getattr(each, f"{tables.kind.cluster_noun}_id"),
                status=each.status,
                size=each.size,
                previous_size=each.previous_size,
                name=each.name,
                split_from=each.split_from,
                merged_into=each.merged_into,
            )
            for each in changes
        ],
    )


def _cluster_histories(
    connection: sa.Connection, tables: ResultTables, history: Sequence[Result]
) -> list[ClusterHistory]:
    """Return each cluster's sizes and events, ordered by its last size and then by its largest."""
    places = {result.day: at for at, result in enumerate(history)}
    changes = tables.changes(runs.c.result_id.in_([result.result_id for result in history]))
    by_id = defaultdict(list)
    for change in sorted(connection.execute(changes), key=lambda change: change.day):
        by_id[change[1]].append(change)
    clusters = []
    for cluster_id, own in by_id.items():
        sizes = [0] * len(history)
        for change in own:
            sizes[places[change.day]] = change.size
        events = [f"{what} on {change.day}" for change in own if (what := _event(change))]
        clusters.append(ClusterHistory(cluster_id, own[-1].name or "", sizes, events))
    return sorted(clusters, key=lambda each: (-each.sizes[-1], -max(each.sizes), each.id))


def _event(change: sa.Row[Any]) -> str | None:
    """Describe what happened to a cluster on one day, or return None if it only continued."""
    if change.status == "quiet" and change.previous_size:
        return "quiet"
    if change.status == "ended":
        return f"merged into {change.merged_into}" if change.merged_into else "ended"
    if change.status == "continued" and not change.previous_size:
        return "back"
    if change.status == "new" and change.previous_day:
        return f"split from {change.split_from}" if change.split_from else "new"
    return None

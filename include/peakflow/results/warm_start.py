"""Choosing the earlier result that a run builds on."""

import json
import logging
from collections.abc import Sequence

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.results import ledger, outputs
from peakflow.results.ledger_tables import runs
from peakflow.results.retention import REMEMBERED_NIGHTS, oldest_read, overdue_before
from peakflow.results.tables import FindKind
from peakflow.summaries import PreviousSummary

log = logging.getLogger("peakflow")


def previous_result(
    connection: sa.Connection,
    request: Request,
    table: str,
    fresh_start_settings: Sequence[str],
    find_kind: FindKind,
    keep_days: int | None = None,
) -> PreviousSummary | None:
    """Return the output's nearest earlier result, or None if the run must start afresh.

    It must if that result is of another table or other settings, or if building on it would carry
    over rows that retention no longer allows.
    """
    output = request.settings.output
    earlier = (each for each in ledger.published(connection, output) if each.day < request.day)
    if (result := next(earlier, None)) is None:
        return None
    owner, settings = outputs.owner(connection, output), request.settings.model_dump(mode="json")
    if not owner or (owner.pipeline, owner.source_table) != (request.pipeline, table):
        return None  # a trial with publish off may name an output that is not its own
    if any(result.settings.get(name) != settings[name] for name in fresh_start_settings):
        return None
    by_id = {each.result_id: each for each in ledger.results(connection, runs.c.output == output)}
    read_at = oldest_read(result, by_id, REMEMBERED_NIGHTS - 1)
    if keep_days is not None and read_at < overdue_before(keep_days):
        log.info("Starting afresh: the model of %s is past keep_result_days.", result.day)
        return None
    clusters = outputs.tables_of(connection, output, find_kind).shown_clusters
    known = sa.select(clusters.c.cluster, clusters.c.stable_id, clusters.c.signature)
    rows = connection.execute(known.filter_by(result_id=result.result_id)).all()
    return PreviousSummary(
        result_id=result.result_id,
        day=result.day,
        stable_ids={row.cluster: row.stable_id for row in rows},
        signatures={row.cluster: json.loads(row.signature) for row in rows},
        folder=result.folder,
        read_at=read_at,
    )

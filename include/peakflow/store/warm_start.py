"""Choosing the earlier result that a run builds on."""

import sqlalchemy as sa

from peakflow.request import Request
from peakflow.store import ledger, outputs
from peakflow.summaries import PreviousSummary


def previous_result(
    connection: sa.Connection, request: Request, table: str
) -> PreviousSummary | None:
    """The output's nearest earlier result, unless it is of another table or other settings."""
    output, pipeline = request.settings.output, request.pipeline
    earlier = (each for each in ledger.published(connection, output) if each.day < request.day)
    if (result := next(earlier, None)) is None:
        return None
    owner, settings = outputs.owner(connection, output), request.settings.model_dump(mode="json")
    if not owner or (owner.pipeline, owner.source_table) != (pipeline.name, table):
        return None  # a trial with publish off may name an output that is not its own
    if any(result.settings.get(name) != settings[name] for name in pipeline.fresh_start_settings):
        return None
    clusters = outputs.tables_of(connection, output).clusters
    ids = sa.select(clusters.c.cluster, clusters.c.stable_id).filter_by(result_id=result.result_id)
    stable_ids = {row.cluster: row.stable_id for row in connection.execute(ids)}
    return PreviousSummary(result_id=result.result_id, day=result.day, stable_ids=stable_ids)

"""What the publishing step reports of a result, read from the ledger."""

import sqlalchemy as sa

from peakflow.results.ledger_tables import runs
from peakflow.results.tables import ResultTables
from peakflow.summaries import Change, PublishSummary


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

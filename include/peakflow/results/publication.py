"""Publishing one result: open it, write its parts, then show it in one transaction."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import Any

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.core.version import __version__
from peakflow.results import ledger, outputs
from peakflow.results.ledger_tables import Status, parts, runs
from peakflow.results.ledger_tables import outputs as output_table
from peakflow.results.parquet import result_folder
from peakflow.results.tables import FindKind, ResultTables
from peakflow.store.bulk import insert_rows
from peakflow.store.database import exclusive
from peakflow.summaries import Change, Cluster, ExportSummary, PublishSummary, ResultSummary


@dataclass(frozen=True)
class ReservedIds:
    """Stable ids handed out before publishing. They hold while the nearest result is the same."""

    ids: list[int]
    nearest: str | None


@dataclass
class Publication:
    engine: sa.Engine
    tables: ResultTables
    result_id: str
    day: date

    @classmethod
    def open(
        cls,
        engine: sa.Engine,
        request: Request,
        export: ExportSummary,
        result: ResultSummary,
        find_kind: FindKind,
    ) -> "Publication":
        """Enter a result that no view shows yet, and abandon those of earlier attempts."""
        output = request.settings.output
        with exclusive(engine) as connection:
            tables = outputs.claim(connection, request, export, find_kind)
            for shown in ledger.published(connection, output):
                if shown.stamp == result.stamp:  # an attempt died just after it published
                    return cls(engine, tables, shown.result_id, request.day)
            ledger.abandon(connection, request)
            result_id, folder = secrets.token_hex(6), None
            if request.settings.store_in == "parquet":
                folder = result_folder(request.root, output, result_id)
                # Retention finds the results that have rows by their parts.
                connection.execute(parts.insert().values(result_id=result_id, name="", part=0))
            connection.execute(
                runs.insert().values(
                    result_id=result_id,
                    dag_id=request.dag_id,
                    task_group=request.task_group,
                    run_id=request.run_id,
                    output=output,
                    day=request.day,
                    status=Status.WRITING,
                    settings=request.settings.model_dump(mode="json"),
                    row_count=export.rows,
                    cluster_count=len(result.clusters),
                    unclustered_count=sum(result.reasons.values()),
                    rounds=len(result.rounds),
                    converged=result.converged,
                    metrics=result.metrics,
                    builds_on=request.builds_on if result.warm else None,
                    version=__version__,
                    root=request.root if request.has_own_root else None,
                    folder=request.output,
                    parquet_folder=folder,
                    stamp=result.stamp,
                    started_at=ledger.now(),
                    changed_at=ledger.now(),
                )
            )
        return cls(engine, tables, result_id, request.day)

    def is_published(self) -> bool:
        with self.engine.connect() as connection:
            return bool(ledger.results(connection, self._mine, runs.c.status == Status.PUBLISHED))

    def count(self, name: str) -> int:
        table = self.tables.rows[name]
        with self.engine.connect() as connection:
            query = sa.select(sa.func.count()).where(table.c.result_id == self.result_id)
            return connection.execute(query).scalar_one()

    def reserve_ids(self, clusters: Sequence[Cluster], warm: bool) -> ReservedIds:
        """For rows that no view can translate, and so must be written with their stable ids."""
        with exclusive(self.engine) as connection:
            nearest = self._nearest(connection)
            ids = self._stable_ids(connection, clusters, nearest, warm)
            return ReservedIds(ids, nearest.result_id if nearest else None)

    def publish(
        self, clusters: Sequence[Cluster], warm: bool = False, reserved: ReservedIds | None = None
    ) -> bool:
        """Hand out stable ids, and swap the result in for its day.

        Returns False, and does nothing, if the reserved ids no longer hold.
        """
        with exclusive(self.engine) as connection:
            nearest = self._nearest(connection)
            if reserved and reserved.nearest != (nearest.result_id if nearest else None):
                return False
            replaced = nearest.result_id if nearest and nearest.day == self.day else None
            still_mine = self._mine, runs.c.status == Status.WRITING
            if not ledger.mark(connection, Status.PUBLISHED, *still_mine, replaces=replaced):
                raise RuntimeError(f"A newer attempt has taken over from result {self.result_id}.")
            if replaced:
                ledger.mark(connection, Status.REPLACED, runs.c.result_id == replaced)
            ids = (
                reserved.ids if reserved else self._stable_ids(connection, clusters, nearest, warm)
            )
            insert_rows(connection, self.tables.clusters, map(self._row, clusters, ids))
            merges = {old: new for c, new in zip(clusters, ids, strict=True) for old in c.absorbed}
            rows = [(self.result_id, old, new) for old, new in merges.items()]
            insert_rows(connection, self.tables.merges, rows)
        return True

    def summary(self) -> PublishSummary:
        with self.engine.connect() as connection:
            return publish_summary(connection, self.tables, self.result_id)

    @property
    def _mine(self) -> sa.ColumnElement[bool]:
        return runs.c.result_id == self.result_id

    def _nearest(self, connection: sa.Connection) -> ledger.Result | None:
        others = ledger.published(connection, self.tables.output)
        return min(others, key=lambda r: (abs(r.day - self.day), r.day), default=None)

    def _stable_ids(
        self,
        connection: sa.Connection,
        clusters: Sequence[Cluster],
        nearest: ledger.Result | None,
        warm: bool,
    ) -> list[int]:
        # A warm start has said what continues. It can only learn ids from its own day or later.
        if warm and nearest and nearest.day < self.day:
            nearest = None
        from peakflow.clusters.ids import KnownClusters, stable_ids  # scipy: not for a DAG file

        earlier = _clusters_of(connection, self.tables, nearest.result_id) if nearest else []
        known = KnownClusters(
            [each.stable_id for each in earlier], [json.loads(each.signature) for each in earlier]
        )
        mine, counter = output_table.c.output == self.tables.output, output_table.c.next_cluster_id
        unused = count(connection.execute(sa.select(counter).where(mine)).scalar_one())
        continues, signatures = [c.continues for c in clusters], [c.signature for c in clusters]
        ids = stable_ids(continues, signatures, [known], self.tables.schema.similarity, unused)
        connection.execute(output_table.update().where(mine).values(next_cluster_id=next(unused)))
        return ids

    def _row(self, cluster: Cluster, stable_id: int) -> tuple[Any, ...]:
        signature = json.dumps(cluster.signature, ensure_ascii=False)
        value_of = self.tables.schema.cluster_value
        described = (value_of(cluster, column.name) for column in self.tables.described)
        key, name = (self.result_id, cluster.cluster), cluster.name.replace("\0", "") or None
        return *key, stable_id, cluster.size, signature, *described, name, cluster.split_from


def publish_summary(
    connection: sa.Connection, tables: ResultTables, result_id: str
) -> PublishSummary:
    """A result's stable ids, and what changed since the published day before it."""
    changes = connection.execute(tables.changes(runs.c.result_id == result_id)).all()
    return PublishSummary(
        result_id=result_id,
        ids={each.cluster: each.stable_id for each in _clusters_of(connection, tables, result_id)},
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


def _clusters_of(
    connection: sa.Connection, tables: ResultTables, result_id: str
) -> Sequence[sa.Row[Any]]:
    table = tables.clusters
    query = table.select().where(table.c.result_id == result_id).order_by(table.c.cluster)
    return connection.execute(query).all()

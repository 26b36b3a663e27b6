"""Publishing one result: open it, write its parts, then show it in one transaction."""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.core.version import __version__
from peakflow.results import ledger, outputs
from peakflow.results.ledger import LINKED_ROWS
from peakflow.results.ledger_tables import Status, parts, runs
from peakflow.results.parquet import result_folder
from peakflow.results.queries.status import publish_summary
from peakflow.results.stable_ids import cluster_ids, subcluster_ids
from peakflow.results.tables import FindKind, ResultTables
from peakflow.store.bulk import insert_batch, insert_rows
from peakflow.store.database import allow_long_statements, connect, exclusive
from peakflow.summaries import Cluster, ExportSummary, PublishSummary, ResultSummary


@dataclass
class Publication:
    engine: sa.Engine
    tables: ResultTables
    result_id: str

    @classmethod
    def open(
        cls,
        engine: sa.Engine,
        request: Request,
        export: ExportSummary,
        result: ResultSummary,
        find_kind: FindKind,
        notice: str | None = None,
    ) -> "Publication":
        """Add a result to the ledger, not yet visible, and give its clusters their stable ids.

        The results of the run's earlier attempts are abandoned.
        """
        output = request.settings.output
        with exclusive(engine) as connection:
            tables = outputs.claim(connection, request, export, find_kind)
            for shown in ledger.published(connection, output):
                if shown.stamp == result.stamp:  # an attempt died just after it published
                    return cls(engine, tables, shown.result_id)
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
                    metrics=result.metrics | ({LINKED_ROWS: export.links} if export.links else {}),
                    builds_on=request.builds_on if result.warm else None,
                    version=__version__,
                    root=request.root if request.has_own_root else None,
                    folder=request.output,
                    parquet_folder=folder,
                    stamp=result.stamp,
                    started_at=export.read_at or ledger.now(),
                    changed_at=ledger.now(),
                    notice=notice,
                )
            )
            publication = cls(engine, tables, result_id)
            publication._add_clusters(connection, result)
        return publication

    def add_subclusters(self, rows: Sequence[dict[str, Any]]) -> dict[int, int]:
        """Store the subclusters under their stable ids, and return new ids by the run's ids."""
        table = self.tables.subclusters
        assert table is not None
        key = table.c[1].name
        with exclusive(self.engine) as connection:
            own = self._own(connection)
            ids = subcluster_ids(connection, table, own, rows)
            stored = (
                row
                | {"result_id": self.result_id, key: id}
                # If a later day gave out this id first, `first_day` is that later day.
                | {"first_day": min(row["first_day"], own.day)}
                for row, id in zip(rows, ids, strict=True)
            )
            insert_rows(connection, table, (_in_column_order(row, table) for row in stored))
            renumbered = {row[key]: id for row, id in zip(rows, ids, strict=True) if row[key] != id}
            pairs = ((self.result_id, *each) for each in renumbered.items())
            insert_rows(connection, self.tables.renumbered, pairs)
        return renumbered

    def is_published(self) -> bool:
        with self.engine.connect() as connection:
            return self._own(connection).status == Status.PUBLISHED

    def count(self, name: str) -> int:
        table = self.tables.rows[name]
        with self.engine.connect() as connection:
            allow_long_statements(connection)
            query = sa.select(sa.func.count()).where(table.c.result_id == self.result_id)
            return connection.execute(query).scalar_one()

    def publish(self) -> None:
        """Make the result the published one for its day, in place of any other."""
        with exclusive(self.engine) as connection:
            shown = ledger.find_published(connection, self.tables.output, self._own(connection).day)
            replaced = shown.result_id if shown else None
            still_mine = runs.c.result_id == self.result_id, runs.c.status == Status.WRITING
            if not ledger.mark(connection, Status.PUBLISHED, *still_mine, replaces=replaced):
                raise RuntimeError(f"A newer attempt has taken over from result {self.result_id}.")
            if replaced:
                ledger.mark(connection, Status.REPLACED, runs.c.result_id == replaced)

    def summary(self) -> PublishSummary:
        with self.engine.connect() as connection:
            return publish_summary(connection, self.tables, self.result_id)

    def _own(self, connection: sa.Connection) -> ledger.Result:
        return connection.execute(runs.select().filter_by(result_id=self.result_id)).one()

    def _add_clusters(self, connection: sa.Connection, result: ResultSummary) -> None:
        tables, clusters = self.tables, result.clusters
        ids = cluster_ids(connection, tables, self._own(connection), clusters)
        insert_rows(connection, tables.clusters, map(self._row, clusters, ids))
        merges = {old: new for c, new in zip(clusters, ids, strict=True) for old in c.absorbed}
        merged = ((self.result_id, old, new) for old, new in merges.items() if old not in ids)
        insert_rows(connection, tables.merges, merged)
        self._add_quiet(connection, sorted({*result.quiet} - {*ids}))

    def _add_quiet(self, connection: sa.Connection, ids: list[int]) -> None:
        """Store each quiet cluster as a row of size 0, with a negative number and its last name."""
        table = self.tables.clusters
        named = (
            sa.select(table.c.stable_id, table.c.name)
            .join(runs, runs.c.result_id == table.c.result_id)
            .where(table.c.stable_id.in_(ids), runs.c.day < self._own(connection).day)
            .order_by(runs.c.day, runs.c.started_at)
        )
        names = {row.stable_id: row.name for row in connection.execute(named)}
        same = {"result_id": self.result_id, "size": 0, "signature": "null"}
        rows = (
            same | {"cluster": -at, "stable_id": id, "name": name}
            for at, (id, name) in enumerate(names.items(), 1)
        )
        insert_rows(connection, table, (_in_column_order(row, table) for row in rows))

    def _row(self, cluster: Cluster, stable_id: int) -> tuple[Any, ...]:
        signature = json.dumps(cluster.signature, ensure_ascii=False)
        value_of = self.tables.schema.cluster_value
        described = (value_of(cluster, column.name) for column in self.tables.described)
        key, name = (self.result_id, cluster.cluster), cluster.name.replace("\0", "") or None
        # After a split, the part that the warm start gave the id to may have lost it to the other.
        split_from = cluster.continues or cluster.split_from
        origin = None if split_from == stable_id else split_from
        return *key, stable_id, cluster.size, signature, *described, name, origin


def _in_column_order(row: dict[str, Any], table: sa.Table) -> list[Any]:
    return [row.get(column.name) for column in table.c]


def write_part(
    url: str,
    table: sa.Table,
    result_id: str,
    name: str,
    part: int,
    batches: Iterable[pa.RecordBatch],
) -> None:
    """Insert a part's rows and its number in one transaction. Skip a part that is already there."""
    with connect(url).connect() as connection:
        allow_long_statements(connection)
        try:
            connection.execute(parts.insert().values(result_id=result_id, name=name, part=part))
        except sa.exc.IntegrityError:
            return
        for batch in batches:
            results = pa.repeat(result_id, len(batch))
            insert_batch(connection, table, batch.add_column(0, "result_id", results))
        connection.commit()

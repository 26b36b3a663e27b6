"""One output's tables, and the views that show its published results.

Rows carry their result's own cluster number. The views turn it into the stable id, so that ids
are handed out in the same short transaction that publishes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from peakflow.clusters.trend import is_falling, is_rising
from peakflow.errors import InputError
from peakflow.results.ledger_tables import MYSQL_OPTIONS, RESULT_ID, Status, runs
from peakflow.store import ddl, ids
from peakflow.store.result_tables import ResultSchema, key_column

Query = sa.Select | sa.CompoundSelect


@dataclass(frozen=True)
class ResultKind:
    """What the results of one pipeline store, and what they call it."""

    pipeline: str
    row_noun: str
    cluster_noun: str
    schema: ResultSchema


FindKind = Callable[[str], ResultKind]  # by the pipeline's name, as the ledger stores it


class ResultTables:
    def __init__(self, output: str, kind: ResultKind, id_kind: str, dialect: sa.Dialect) -> None:
        self.output, self.kind, self.schema = output, kind, kind.schema
        self.metadata = sa.MetaData()
        id_type = ids.id_type(id_kind, dialect)
        others = self.schema.other_tables(id_type)
        self._others = {name: self._table(name, *columns) for name, columns in others.items()}
        self.members = self._table(
            "members",
            key_column("id", id_type),
            sa.Column("cluster", sa.Integer),
            *self.schema.member_columns(),
        )
        # The tables whose rows have members, such as stories, by their column in `members`.
        followed = (self._others[name] for name in self.schema.tables_with_trend)
        self.subcluster_tables = {t.c[1].name: t for t in followed if t.c[1].name in self.members.c}
        for column in ("cluster", *self.subcluster_tables):
            # So that a page of members takes no longer in a large table.
            # MySQL names an index per table, and SQLAlchemy would misread a backtick in that name.
            prefix = "" if dialect.name == "mysql" else f"{self.members.name}_"
            name = f"{prefix}by_{column.removesuffix('_id')}"
            sa.Index(name, *self.members.c["result_id", column, "id"])
        self.described = self.schema.cluster_columns(id_type)
        self.clusters = self._table(
            "clusters",
            key_column("cluster", sa.Integer()),
            sa.Column("stable_id", sa.BigInteger, nullable=False),
            sa.Column("size", sa.BigInteger, nullable=False),
            sa.Column("signature", sa.Text, nullable=False),
            *self.described,
            sa.Column("name", sa.Text),
            sa.Column("split_from", sa.BigInteger),
        )
        self.merges = self._table(
            "merges",
            key_column("stable_id", sa.BigInteger()),
            sa.Column("merged_into", sa.BigInteger, nullable=False),
        )

    @property
    def rows(self) -> dict[str, sa.Table]:
        """The tables that Spark fills, by the name of the Parquet table for each."""
        return self._others | {"members": self.members}

    @property
    def parquet_names(self) -> list[str]:
        """The tables of a result that is stored as Parquet. The last has a row a cluster."""
        return [*self.rows, f"{self.kind.cluster_noun}s"]

    def absence(self, result: sa.Row[Any], name: str) -> str | None:
        """Why the database has none of a published result's rows of this table, if that is so."""
        subject = f"The {name} of {self.output} for {result.day}"
        if name in (result.removed_tables or ()):
            return f"{subject} were removed, by {self.schema.retention_options[name]}."
        if result.parquet_folder and name in self.rows.keys() - self.schema.tables_with_trend:
            return f"{subject} are Parquet files. Query them in {result.parquet_folder}/{name}."
        return None

    def _table(self, name: str, *columns: sa.Column[Any]) -> sa.Table:
        return sa.Table(
            f"peakflow_{self.output}_{name}",
            self.metadata,
            key_column("result_id", RESULT_ID),
            *columns,
            sqlite_with_rowid=False,
            **MYSQL_OPTIONS,
        )

    def names(self) -> list[str]:
        """Every table and view name that the output takes up."""
        return [*self.metadata.tables, *dict(self.views())]

    def create(self, connection: sa.Connection) -> None:
        """Add what is missing. What is there stays, with the user's indexes, grants and views."""
        self._refuse_taken_names(connection)
        ddl.extend_tables(connection, self.metadata)
        ddl.extend_views(connection, dict(self.views()))

    def _refuse_taken_names(self, connection: sa.Connection) -> None:
        """A view that a release adds must not take the place of one that the user has made."""
        inspector = sa.inspect(connection)
        stored = {*inspector.get_table_names(), *inspector.get_view_names()}
        for name in (name for name, table in self._others.items() if table.name not in stored):
            if taken := stored & {f"{self.output}_{name}", f"{self.output}_{name}_latest"}:
                raise InputError(
                    f"The output {self.output!r} now needs the name {min(taken)} for a view. "
                    "Rename the table or view that has it."
                )

    def drop(self, connection: sa.Connection) -> None:
        for name, _ in self.views():
            ddl.drop_view(connection, name)
        self.metadata.drop_all(connection)

    def views(self) -> Iterator[tuple[str, Query]]:
        clusters = f"{self.kind.cluster_noun}s"
        for suffix, shown in (("", self._published(runs)), ("_latest", self._latest())):
            yield f"{self.output}_members{suffix}", self._rows_of(self.members).where(shown)
            yield f"{self.output}_{clusters}{suffix}", self._clusters().where(shown)
            yield f"{self.output}_changes{suffix}", self.changes(shown)
            for name, table in self._others.items():
                rows = self._rows_of(table, name in self.schema.tables_with_trend)
                yield f"{self.output}_{name}{suffix}", rows.where(shown)

    def changes(self, shown: sa.ColumnElement[bool]) -> Query:
        """Each result's clusters beside those of the published day before it."""
        before, is_before = self._day_before()
        now, then = self.clusters.alias("now_cluster"), self.clusters.alias("then_cluster")
        is_now = now.c.result_id == runs.c.result_id
        is_then = then.c.result_id == before.c.result_id
        same = now.c.stable_id == then.c.stable_id
        merges = self.merges
        has_merged = (merges.c.result_id == runs.c.result_id) & (
            merges.c.stable_id == then.c.stable_id
        )

        def select(clusters: sa.FromClause, status: sa.ColumnElement[str]) -> sa.Select:
            sizes = sa.func.coalesce(now.c.size, 0), sa.func.coalesce(then.c.size, 0)
            totals = (run.c.row_count - run.c.unclustered_count for run in (runs, before))
            return sa.select(
                runs.c.day,
                self._stable_id(clusters),
                status.label("status"),
                sizes[0].label("size"),
                sizes[1].label("previous_size"),
                before.c.day.label("previous_day"),
                clusters.c.name,
                _trend(*sizes, *totals).label("trend"),
                now.c.split_from,
                merges.c.merged_into,
            ).where(shown)

        living = select(now, sa.case((then.c.size.is_(None), "new"), else_="continued"))
        ended = select(then, sa.literal("ended")).where(now.c.size.is_(None))
        days = runs.outerjoin(before, is_before)
        of_living = days.join(now, is_now).outerjoin(then, is_then & same)
        of_ended = days.join(then, is_then).outerjoin(now, is_now & same)
        return sa.union_all(
            living.select_from(of_living.outerjoin(merges, has_merged)),
            ended.select_from(of_ended.outerjoin(merges, has_merged)),
        )

    def _day_before(self) -> tuple[sa.FromClause, sa.ColumnElement[bool]]:
        """The ledger again, and the condition that joins each result to the day before it."""
        earlier, before = runs.alias("earlier"), runs.alias("before_run")
        day = sa.select(sa.func.max(earlier.c.day)).where(
            self._published(earlier), earlier.c.day < runs.c.day
        )
        is_that_day = before.c.day == day.correlate(runs).scalar_subquery()
        return before, self._published(before) & is_that_day

    def _rows_of(self, table: sa.Table, with_trend: bool = False) -> sa.Select:
        clusters, joined = self.clusters, _of_result(table)
        columns = [self._stable_id(clusters) if c.name == "cluster" else c for c in table.c[1:]]
        if "cluster" in table.c:
            same_result = clusters.c.result_id == table.c.result_id
            joined = joined.outerjoin(
                clusters, same_result & (clusters.c.cluster == table.c.cluster)
            )
        if with_trend:
            (before, is_before), then = self._day_before(), table.alias("then_row")
            is_then = (then.c.result_id == before.c.result_id) & (then.c[1] == table.c[1])
            joined = joined.outerjoin(before, is_before).outerjoin(then, is_then)
            size = sa.func.coalesce(then.c.size, 0)
            change = _trend(table.c.size, size, runs.c.row_count, before.c.row_count)
            columns += [size.label("previous_size"), change.label("trend")]
        return sa.select(runs.c.day, *columns).select_from(joined)

    def _clusters(self) -> sa.Select:
        clusters = self.clusters
        columns = self._stable_id(clusters), clusters.c.size, *self.described, clusters.c.name
        return sa.select(runs.c.day, *columns).select_from(_of_result(clusters))

    def _stable_id(self, clusters: sa.FromClause) -> sa.Label[int]:
        return clusters.c.stable_id.label(f"{self.kind.cluster_noun}_id")

    def _published(self, ledger: sa.FromClause) -> sa.ColumnElement[bool]:
        return (ledger.c.output == self.output) & (ledger.c.status == Status.PUBLISHED.value)

    def _latest(self) -> sa.ColumnElement[bool]:
        days = runs.alias("days")
        newest = sa.select(sa.func.max(days.c.day)).where(self._published(days))
        return self._published(runs) & (runs.c.day == newest.scalar_subquery())


def _of_result(table: sa.Table) -> sa.Join:
    return runs.join(table, table.c.result_id == runs.c.result_id)


def _trend(size: Any, previous_size: Any, total: Any, previous_total: Any) -> sa.Case[str]:
    """`rising`, `falling` or `steady`, in SQL. With no day before, it is `steady`."""
    counts = size, previous_size, total, previous_total
    return sa.case((is_rising(*counts), "rising"), (is_falling(*counts), "falling"), else_="steady")

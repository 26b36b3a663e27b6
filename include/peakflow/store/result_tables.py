"""One output's tables, and the views that show its published results.

Rows carry their result's own cluster number. The views turn it into the stable id, so that ids
are handed out in the same short transaction that publishes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from peakflow.store import ids
from peakflow.store.ledger_tables import MYSQL_OPTIONS, RESULT_ID, Status, runs

Query = sa.Select | sa.CompoundSelect


@dataclass(frozen=True)
class Pipeline:
    package: str  # under `jobs` and `kernels`
    noun: str  # what it calls a cluster
    last_step: str  # the job whose summary describes the result


PIPELINES = {
    "friend_groups": Pipeline("friends", "group", "recommend"),
    "title_topics": Pipeline("titles", "topic", "describe"),
}


class ResultTables:
    def __init__(self, output: str, dag_id: str, id_kind: str, dialect: sa.Dialect) -> None:
        self.output = output
        self.pipeline = PIPELINES[dag_id]
        self.metadata = sa.MetaData()
        id_type = ids.id_type(id_kind, dialect)
        member: list[sa.Column[Any]] = []
        self.rows: dict[str, sa.Table] = {}  # what Spark tasks fill, by Parquet table
        if dag_id == "friend_groups":
            self._described = [sa.Column("center_id", id_type), sa.Column("profile", sa.Text)]
            self.rows["recommendations"] = self._table(
                "recommendations",
                _key("id", id_type),
                sa.Column("friend_id", id_type, nullable=False),
                _key("position", sa.Integer()),
                sa.Column("distance", sa.Double),
            )
        else:
            text = sa.Text().with_variant(sa.Text(2**24), "mysql")
            self._described = [sa.Column("representative", text), sa.Column("keywords", sa.Text)]
            member = [sa.Column("similarity", sa.Double)]
        self.rows["members"] = self._table(
            "members",
            _key("id", id_type),
            sa.Column("cluster", sa.Integer),
            *member,
            sa.Column("reason", sa.Text),
        )
        self.clusters = self._table(
            "clusters",
            _key("cluster", sa.Integer()),
            sa.Column("stable_id", sa.BigInteger, nullable=False),
            sa.Column("size", sa.BigInteger, nullable=False),
            sa.Column("signature", sa.Text, nullable=False),
            *self._described,
        )

    def _table(self, name: str, *columns: sa.Column[Any]) -> sa.Table:
        return sa.Table(
            f"peakflow_{self.output}_{name}",
            self.metadata,
            _key("result_id", RESULT_ID),
            *columns,
            sqlite_with_rowid=False,
            **MYSQL_OPTIONS,
        )

    def names(self) -> list[str]:
        """Every table and view name that the output takes up."""
        return [*self.metadata.tables, *dict(self.views())]

    def create(self, connection: sa.Connection) -> None:
        """Add what is missing. What is there stays, with the user's indexes and grants."""
        self.metadata.create_all(connection)
        existing = set(sa.inspect(connection).get_view_names())
        for name, query in self.views():
            if name not in existing:
                connection.execute(_CreateView(name, query))

    def drop(self, connection: sa.Connection) -> None:
        quote = connection.dialect.identifier_preparer.quote
        for name, _ in self.views():
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {quote(name)}")
        self.metadata.drop_all(connection)

    def views(self) -> Iterator[tuple[str, Query]]:
        for suffix, shown in (("", self._published(runs)), ("_latest", self._latest())):
            yield f"{self.output}_members{suffix}", self._members().where(shown)
            yield f"{self.output}_{self.pipeline.noun}s{suffix}", self._clusters().where(shown)
            yield f"{self.output}_changes{suffix}", self.changes(shown)
            if (pairs := self.rows.get("recommendations")) is not None:
                query = sa.select(runs.c.day, *list(pairs.c)[1:]).select_from(_of_result(pairs))
                yield f"{self.output}_recommendations{suffix}", query.where(shown)

    def changes(self, shown: sa.ColumnElement[bool]) -> Query:
        """Each result's clusters beside those of the published day before it."""
        earlier, before = runs.alias("earlier"), runs.alias("before_run")
        day_before = sa.select(sa.func.max(earlier.c.day)).where(
            self._published(earlier), earlier.c.day < runs.c.day
        )
        is_before = self._published(before) & (
            before.c.day == day_before.correlate(runs).scalar_subquery()
        )
        now, then = self.clusters.alias("now_cluster"), self.clusters.alias("then_cluster")
        is_now = now.c.result_id == runs.c.result_id
        is_then = then.c.result_id == before.c.result_id
        same = now.c.stable_id == then.c.stable_id

        def select(ids: sa.FromClause, status: sa.ColumnElement[str]) -> sa.Select:
            sizes = sa.func.coalesce(now.c.size, 0), sa.func.coalesce(then.c.size, 0)
            return sa.select(
                runs.c.day,
                self._stable_id(ids),
                status.label("status"),
                sizes[0].label("size"),
                sizes[1].label("previous_size"),
                before.c.day.label("previous_day"),
            ).where(shown)

        living = select(now, sa.case((then.c.size.is_(None), "new"), else_="continued"))
        ended = select(then, sa.literal("ended")).where(now.c.size.is_(None))
        days = runs.outerjoin(before, is_before)
        return sa.union_all(
            living.select_from(days.join(now, is_now).outerjoin(then, is_then & same)),
            ended.select_from(days.join(then, is_then).outerjoin(now, is_now & same)),
        )

    def _members(self) -> sa.Select:
        members, clusters = self.rows["members"], self.clusters
        its_cluster = (clusters.c.result_id == members.c.result_id) & (
            clusters.c.cluster == members.c.cluster
        )
        columns = members.c.id, self._stable_id(clusters), *list(members.c)[3:]
        joined = _of_result(members).outerjoin(clusters, its_cluster)
        return sa.select(runs.c.day, *columns).select_from(joined)

    def _clusters(self) -> sa.Select:
        columns = self._stable_id(self.clusters), self.clusters.c.size, *self._described
        return sa.select(runs.c.day, *columns).select_from(_of_result(self.clusters))

    def _stable_id(self, clusters: sa.FromClause) -> sa.Label[int]:
        return clusters.c.stable_id.label(f"{self.pipeline.noun}_id")

    def _published(self, ledger: sa.FromClause) -> sa.ColumnElement[bool]:
        return (ledger.c.output == self.output) & (ledger.c.status == Status.PUBLISHED.value)

    def _latest(self) -> sa.ColumnElement[bool]:
        days = runs.alias("days")
        newest = sa.select(sa.func.max(days.c.day)).where(self._published(days))
        return self._published(runs) & (runs.c.day == newest.scalar_subquery())


def _of_result(table: sa.Table) -> sa.Join:
    return runs.join(table, table.c.result_id == runs.c.result_id)


def _key(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


class _CreateView(sa.schema.ExecutableDDLElement):
    def __init__(self, name: str, query: Query) -> None:
        self.name, self.query = name, query


@compiles(_CreateView)
def _create_view(view: _CreateView, compiler: Any, **_: Any) -> str:
    query = compiler.sql_compiler.process(view.query, literal_binds=True)
    return f"CREATE VIEW {compiler.preparer.quote(view.name)} AS {query}"

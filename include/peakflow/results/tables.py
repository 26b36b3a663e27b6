"""One output's tables, and the views that show its published results.

Rows carry their result's own cluster number, which the views turn into the stable id.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.results.ledger_tables import MYSQL_OPTIONS, RESULT_ID
from peakflow.results.views import Condition, Query, Views
from peakflow.store import ddl, ids
from peakflow.store.result_tables import ResultSchema, key_column


@dataclass(frozen=True)
class ResultKind:
    """The tables that one pipeline's results have, and its nouns for a row and a cluster."""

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
        self.subclusters = self._others.get(self.schema.subcluster_table or "")
        # The table of subclusters, by the column of `members` that refers to it, such as
        # `story_id`.
        self.subcluster_tables = {t.c[1].name: t for t in [self.subclusters] if t is not None}
        for column in ("cluster", *self.subcluster_tables):
            # With this index, reading a page of members takes no longer in a large table.
            _index(dialect, column.removesuffix("_id"), self.members, "result_id", column, "id")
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
        # This table lists the subclusters whose stable id differs from the id in the run's files.
        self.renumbered = self._table(
            "renumbered",
            key_column("run_number", sa.BigInteger()),
            sa.Column("stable_id", sa.BigInteger, nullable=False),
        )
        # These indexes let the views find a cluster's rows on other days.
        _index(dialect, "id", self.clusters, "stable_id")
        for column, table in self.subcluster_tables.items():
            _index(dialect, "id", table, column)
        self._views = Views(
            output, f"{kind.cluster_noun}_id", self.clusters, self.merges, self.schema.can_hide
        )
        # The clusters as readers see them: with pinned names, and without quiet ones.
        self.shown_clusters = self._views.shown_clusters()

    def described_by(self, column: str | None) -> sa.FromClause:
        """Return the shown clusters, or the subclusters that a column of `members` refers to."""
        if column and column not in self.subcluster_tables:
            raise InputError(f"Members cannot be listed by {column!r}.")
        return self.subcluster_tables[column] if column else self.shown_clusters

    @property
    def rows(self) -> dict[str, sa.Table]:
        """Return the tables that are filled from a run's Parquet tables, by the names of those."""
        return self._others | {"members": self.members}

    @property
    def parquet_names(self) -> list[str]:
        """Return the table names of a result stored as Parquet. The last lists the clusters."""
        return [*self.rows, f"{self.kind.cluster_noun}s"]

    def absence(self, result: sa.Row[Any], name: str) -> str | None:
        """Return why the database lacks a result's rows of a table, or None if it has them."""
        subject = f"The {name} of {self.output} for {result.day}"
        if name in (result.removed_tables or ()):
            return f"{subject} were removed, by {self.schema.retention_options[name]}."
        name = "members" if name == "moves" else name
        if result.parquet_folder and name in self.rows.keys() - {self.schema.subcluster_table}:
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
        """Return the names of all the output's tables and views."""
        return [*self.metadata.tables, *dict(self.views())]

    def create(self, connection: sa.Connection, redefine_views: bool = False) -> None:
        """Add missing tables, columns and views, and keep the user's indexes, grants and views."""
        self._refuse_taken_names(connection)
        ddl.extend_tables(connection, self.metadata)
        ddl.extend_views(connection, dict(self.views()), redefine_views)

    def _refuse_taken_names(self, connection: sa.Connection) -> None:
        """Refuse to create a newly added view if the user has a table or view of that name."""
        inspector = sa.inspect(connection)
        stored = {*inspector.get_table_names(), *inspector.get_view_names()}
        # If the table that was introduced with a view is missing, a view of that name is the
        # user's.
        came_with = self._others | {"moves": self.renumbered}
        for name in (name for name, table in came_with.items() if table.name not in stored):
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
        views = self._views
        selects = {
            "members": views.rows(self.members),
            f"{self.kind.cluster_noun}s": views.clusters_view(self.described),
            "moves": views.moves(self.members),
        } | {name: views.rows(t, t is self.subclusters) for name, t in self._others.items()}
        for suffix, shown in (("", views.published()), ("_latest", views.latest())):
            for name, select in selects.items():
                yield f"{self.output}_{name}{suffix}", select.where(shown)
            yield f"{self.output}_changes{suffix}", views.changes(shown)

    def changes(self, shown: Condition) -> Query:
        """Return the `changes` view's query for the results that meet `shown`, in any status."""
        return self._views.changes(shown)


def _index(dialect: sa.Dialect, by: str, table: sa.Table, *columns: str) -> None:
    # MySQL names an index per table, and SQLAlchemy would misread a backtick in that name.
    prefix = "" if dialect.name == "mysql" else f"{table.name}_"
    sa.Index(f"{prefix}by_{by}", *(table.c[column] for column in columns))

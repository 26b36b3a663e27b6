"""The user's table: finding it, and streaming one day's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGInspector

from peakflow.names import match
from peakflow.store.column_types import DATE_KINDS, ColumnType, column_types
from peakflow.store.period import Period

Batches = Iterator[Sequence[Sequence[Any]]]

_BATCH = 1_000  # rows in memory at once: few, since each may be wide, at a round trip a batch
# A standby cancels a statement, or drops its connection, with a serialization failure or a
# deadlock. The driver has no state if it finds the connection gone before it reads why.
_RECOVERY_CONFLICTS = ("40001", "40P01", None)


@dataclass(frozen=True)
class Keys:
    primary: list[str]
    foreign: dict[str, tuple[str, str]]  # the table and the column that a column refers to


@dataclass(frozen=True)
class Source:
    """A table or view that exists, with the types that its columns are declared to have."""

    schema: str | None
    table: str
    declared: dict[str, ColumnType]
    is_view: bool

    @classmethod
    def find(cls, engine: sa.Engine, wanted: str) -> "Source":
        with engine.connect() as connection:
            inspector = sa.inspect(connection)
            prefix, _, name = wanted.rpartition(".")
            schema = prefix if prefix in inspector.get_schema_names() else None
            name = name if schema else wanted
            views = inspector.get_view_names(schema)
            names = inspector.get_table_names(schema) + views
            if isinstance(inspector, PGInspector):
                names += inspector.get_materialized_view_names(schema)
                names += inspector.get_foreign_table_names(schema)
            offered = sorted(n for n in names if n == name or not n.startswith("peakflow_"))
            table = match(name, offered, "table", f"schema {schema}" if schema else "the database")
            return cls(schema, table, column_types(connection, schema, table), table in views)

    @property
    def name(self) -> str:
        return f"{self.schema}.{self.table}" if self.schema else self.table

    def column(self, wanted: str) -> str:
        return match(wanted, list(self.declared), "column", f"table {self.name}")

    def keys(self, engine: sa.Engine) -> Keys:
        """The primary key, and the foreign keys of one column."""
        if self.is_view:
            return Keys([], {})
        with engine.connect() as connection:
            inspector = sa.inspect(connection)
            primary = inspector.get_pk_constraint(self.table, self.schema)["constrained_columns"]
            foreign = {
                key["constrained_columns"][0]: (key["referred_table"], key["referred_columns"][0])
                for key in inspector.get_foreign_keys(self.table, self.schema)
                if len(key["referred_columns"]) == 1
            }
        return Keys(primary, foreign)

    def kinds(self, engine: sa.Engine, columns: Sequence[str]) -> dict[str, str]:
        """The kind of each column's values. `ColumnType` lists the kinds."""
        if engine.dialect.name != "sqlite":
            return {name: self.declared[name].kind for name in columns}
        # SQLite enforces no type, so the values decide: the widest kind among them.
        width = {"real": 1, "text": 2, "blob": 3}
        widest = [sa.func.max(sa.case(width, value=sa.func.typeof(quoted(n)))) for n in columns]
        with engine.connect() as connection:
            found = connection.execute(self.select(*widest)).one()
        ladder = ("integer", "float", "text", "binary")
        return {name: ladder[step or 0] for name, step in zip(columns, found, strict=True)}

    def stream(
        self, engine: sa.Engine, columns: Sequence[str], period: Period | None = None
    ) -> Batches:
        """Batches of rows from one query, and so from one snapshot of the table."""
        values = (self.declared[name].value(quoted(name)) for name in columns)
        query = self.select(*(each.label(f"c{at}") for at, each in enumerate(values)))
        if period is None:
            yield from stream_query(engine, query)
            return
        dated, declared = quoted(period.column), self.declared[period.column]
        if declared.kind in DATE_KINDS and engine.dialect.name != "sqlite":
            yield from stream_query(engine, query.where(period.condition(dated, declared)))
            return
        for batch in stream_query(engine, query.add_columns(dated.label("dated"))):
            yield [row[:-1] for row in batch if period.holds(row[-1])]

    def select(self, *columns: Any) -> sa.Select[Any]:
        schema = self.schema and sa.quoted_name(self.schema, quote=True)
        table = sa.table(sa.quoted_name(self.table, quote=True), schema=schema)
        return sa.select(*columns).select_from(table)


def quoted(name: str) -> sa.ColumnClause[Any]:
    """A column, always in quotes, since SQLAlchemy does not know every keyword."""
    return sa.column(sa.quoted_name(name, quote=True))


def stream_query(engine: sa.Engine, query: sa.Select[Any]) -> Batches:
    """A query's rows, in batches that fit in memory."""
    with engine.connect() as connection:
        on_standby = engine.dialect.name == "postgresql" and connection.scalar(
            sa.select(sa.func.pg_is_in_recovery())
        )
        try:
            yield from connection.execution_options(yield_per=_BATCH).execute(query).partitions()
        except sa.exc.OperationalError as error:
            if not on_standby or getattr(error.orig, "sqlstate", None) not in _RECOVERY_CONFLICTS:
                raise
            # Not an InputError, since a retry may well get through.
            raise RuntimeError(
                f"The PostgreSQL standby ended the export ({str(error.orig).splitlines()[0]}). "
                "On the standby, set max_standby_streaming_delay to more than the export takes, "
                "or turn on hot_standby_feedback."
            ) from None

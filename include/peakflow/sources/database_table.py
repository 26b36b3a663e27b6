"""The user's table in a database: finding it, and streaming one day's rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGInspector

from peakflow.core.names import match
from peakflow.sources.period import Period
from peakflow.sources.table import Keys, SourceTable
from peakflow.store.column_types import DATE_KINDS, column_types, stored_name
from peakflow.store.database import NO_TIMEOUT, OWN_DIALECTS, allow_long_statements

Batches = Iterator[Sequence[Sequence[Any]]]

_MEMBERS_TABLE = re.compile("peakflow_(.+_)members")  # each output has one
_BATCH = 1_000  # rows in memory at once: few, since each may be wide, at a round trip a batch
# A standby cancels a statement, or drops its connection, with a serialization failure or a
# deadlock. The driver has no state if it finds the connection gone before it reads why.
_RECOVERY_CONFLICTS = ("40001", "40P01", None)
# A site's own settings may cancel an export, round floats, or spell values as no driver reads them.
EXPORT_SETTINGS = (
    NO_TIMEOUT,
    "SET LOCAL extra_float_digits = 3",
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL IntervalStyle = postgres",
)


@dataclass(frozen=True)
class Source(SourceTable):
    """A table or view in a database."""

    is_view: bool

    @classmethod
    def find(cls, engine: sa.Engine, wanted: str) -> Self:
        with engine.connect() as connection:
            inspector = sa.inspect(connection)

            def stored(names: list[str]) -> list[str]:
                return [stored_name(connection.dialect, name) for name in names]

            def listed(names: list[str]) -> list[str]:
                is_prefixed = schema and engine.dialect.name == "bigquery"  # as `dataset.table`
                return [each.partition(".")[2] if is_prefixed else each for each in stored(names)]

            prefix, _, name = wanted.rpartition(".")
            schemas = stored(inspector.get_schema_names()) if prefix else []
            schema = next((each for each in (prefix, *stored([prefix])) if each in schemas), None)
            name = name if schema else wanted
            views = listed(inspector.get_view_names(schema))
            names = {*listed(inspector.get_table_names(schema)), *views}
            if engine.dialect.name == "postgresql" and isinstance(inspector, PGInspector):
                names.update(inspector.get_materialized_view_names(schema))
                names.update(inspector.get_foreign_table_names(schema))
            offered = sorted(n for n in names if n == name or not n.startswith("peakflow_"))
            # A refusal lists these names, so the views of peakflow's outputs go last.
            outputs = tuple(found[1] for n in names if (found := _MEMBERS_TABLE.fullmatch(n)))
            offered.sort(key=lambda each: each in views and each.startswith(outputs))
            table = match(name, offered, "table", f"schema {schema}" if schema else "the database")
            return cls(schema, table, column_types(connection, schema, table), table in views)

    def keys(self, engine: sa.Engine) -> Keys:
        if self.is_view or engine.dialect.name not in OWN_DIALECTS:  # warehouses enforce none
            return super().keys(engine)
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
        if engine.dialect.name != "sqlite":
            return super().kinds(engine, columns)
        # SQLite enforces no type, so the values decide: the widest kind among them.
        width = {"real": 1, "text": 2, "blob": 3}
        widest = [sa.func.max(sa.case(width, value=sa.func.typeof(quoted(n)))) for n in columns]
        with engine.connect() as connection:
            found = connection.execute(self.select(*widest)).one()
        ladder = ("integer", "float", "text", "binary")
        return {name: ladder[step or 0] for name, step in zip(columns, found, strict=True)}

    def distinct_values(
        self, engine: sa.Engine, column: str, count: int, are_dates: bool
    ) -> Sequence[Any]:
        value: sa.ColumnElement[Any] = quoted(column)
        if are_dates:
            value = sa.case((value.is_not(None), sa.literal_column("'dates'")))
        with engine.connect() as connection:
            allow_long_statements(connection)
            return connection.scalars(self.select(value).distinct().limit(count)).all()

    def first_values(
        self, engine: sa.Engine, column: str, count: int, costly: bool = False
    ) -> Sequence[Any] | None:
        if not costly and engine.dialect.name not in OWN_DIALECTS:
            return None
        query = self.query([column]).limit(count)
        with engine.connect() as connection:
            values = connection.scalars(query.where(quoted(column).is_not(None))).all()
            return values if values or connection.execute(query).first() else None

    def query(self, columns: Sequence[str], period: Period | None = None) -> sa.Select[Any]:
        """Select the columns in a readable form. `compares` must be true for the period."""
        values = (self.declared[name].value(quoted(name)) for name in columns)
        query = self.select(*(each.label(f"c{at}") for at, each in enumerate(values)))
        if period is None:
            return query
        return query.where(period.condition(quoted(period.column), self.declared[period.column]))

    def compares(self, period: Period) -> bool:
        """Return whether the database itself can filter the rows by the period."""
        declared = self.declared[period.column]
        return declared.kind in DATE_KINDS and declared.dialect != "sqlite"

    def stream(
        self, engine: sa.Engine, columns: Sequence[str], period: Period | None = None
    ) -> Batches:
        """Yield batches of rows from one query, and so from one snapshot of the table."""
        if period is None or self.compares(period):
            yield from stream_query(engine, self.query(columns, period))
            return
        query = self.query(columns).add_columns(quoted(period.column).label("dated"))
        for batch in stream_query(engine, query):
            yield [row[:-1] for row in batch if period.holds(row[-1])]

    def count_undated(self, engine: sa.Engine, period: Period) -> int:
        if not self.compares(period):
            return sum(map(len, self.stream(engine, [], period.only_undated())))
        column, declared = quoted(period.column), self.declared[period.column]
        undated: sa.ColumnElement[bool] = declared.value(column).is_(None)
        if declared.dialect == "postgresql":  # the same test, in a form that an index can answer
            undated = column.is_(None) | ~declared.is_dated(column)
        query = self.select(sa.func.count()).where(undated)
        return sum(int(row[0]) for batch in stream_query(engine, query) for row in batch)

    def select(self, *columns: Any) -> sa.Select[Any]:
        schema = self.schema and sa.quoted_name(self.schema, quote=True)
        table = sa.table(sa.quoted_name(self.table, quote=True), schema=schema)
        return sa.select(*columns).select_from(table)


def quoted(name: str) -> sa.ColumnClause[Any]:
    """Return a column that is always quoted, since SQLAlchemy does not know every keyword."""
    return sa.column(sa.quoted_name(name, quote=True))


def stream_query(engine: sa.Engine, query: sa.Select[Any]) -> Batches:
    """Yield a query's rows in batches that fit in memory."""
    with engine.connect() as connection:
        stream = _stream_blocks if engine.dialect.name == "clickhousedb" else stream_rows
        yield from stream(connection, query)


def stream_rows(connection: sa.Connection, query: sa.Select[Any]) -> Batches:
    with long_read(connection):
        yield from connection.execute(query, execution_options={"yield_per": _BATCH}).partitions()


def _stream_blocks(connection: sa.Connection, query: sa.Select[Any]) -> Batches:
    """Stream the rows through ClickHouse's own client, since its cursor would hold them all."""
    compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
    # The client undoes the doubling of each % only if it is given parameters.
    statement = str(compiled) if compiled.params else str(compiled) % ()
    cursor: Any = connection.connection.cursor()
    with cursor.client.query_row_block_stream(statement, compiled.params) as blocks:
        yield from blocks


@contextmanager
def long_read(connection: sa.Connection) -> Iterator[None]:
    """On PostgreSQL, ask for exact values, and say what to do if a standby cuts the read short."""
    on_standby = False
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("; ".join(EXPORT_SETTINGS))
        on_standby = bool(connection.scalar(sa.select(sa.func.pg_is_in_recovery())))
    try:
        yield
    except (sa.exc.OperationalError, connection.dialect.loaded_dbapi.OperationalError) as error:
        cause = getattr(error, "orig", error)
        if not on_standby or getattr(cause, "sqlstate", None) not in _RECOVERY_CONFLICTS:
            raise
        raise ended_by_standby(cause) from None


def ended_by_standby(cause: BaseException) -> RuntimeError:
    """Return an error that says what to change. It is no InputError, since a retry may succeed."""
    return RuntimeError(
        f"The PostgreSQL standby ended the export ({str(cause).splitlines()[0]}). "
        "On the standby, set max_standby_streaming_delay to more than the export takes, "
        "or turn on hot_standby_feedback."
    )

"""The user's table: finding it, typing its columns, and streaming one day's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from peakflow.errors import InputError
from peakflow.names import match
from peakflow.request import Request

_BATCH = 50_000
_DIGITS_IN_A_FLOAT = 15


@dataclass(frozen=True)
class Period:
    """The rows dated from `start`, if there is one, up to but not including `end`."""

    column: str
    start: datetime | None
    end: datetime

    @classmethod
    def of(cls, request: Request, column: str) -> "Period":
        day = date.fromisoformat(request.day)
        end = datetime.combine(day + timedelta(days=1), time(), ZoneInfo(request.timezone))
        window = request.settings.window_days
        return cls(column, end - timedelta(days=window) if window else None, end)

    def condition(self, kind: str, dialect: str) -> sa.ColumnElement[bool]:
        def bound(moment: datetime) -> date:
            if kind == "date":
                return moment.date()
            if kind == "timestamp":  # it has no zone, so it is read as the site's wall clock
                return moment.replace(tzinfo=None)
            # MySQL takes no zone with a value; its sessions are set to UTC.
            return moment if dialect == "postgresql" else moment.astimezone(UTC)

        column = _column(self.column)
        before_end = column < bound(self.end)
        return before_end & (column >= bound(self.start)) if self.start else before_end

    def holds(self, text: object) -> bool:
        """The same test for a date kept as text, which no database orders by instant."""
        if text is None or text == "":
            return False
        try:
            moment = datetime.fromisoformat(str(text).strip())
        except ValueError:
            raise InputError(
                f"date_column {self.column!r} holds {text!r}, which is not a date such as "
                "2026-01-31 or 2026-01-31 23:59:00."
            ) from None
        moment = moment if moment.tzinfo else moment.replace(tzinfo=self.end.tzinfo)
        return moment < self.end and (self.start is None or moment >= self.start)


@dataclass(frozen=True)
class Source:
    """A table or view that exists, with the types that its columns are declared to have."""

    schema: str | None
    table: str
    declared: dict[str, sa.types.TypeEngine[Any]]

    @classmethod
    def find(cls, engine: sa.Engine, wanted: str) -> "Source":
        with engine.connect() as connection:
            inspector = sa.inspect(connection)
            schema, _, name = wanted.rpartition(".")
            if schema not in inspector.get_schema_names():
                schema, name = "", wanted
            names = inspector.get_table_names(schema or None)
            names += inspector.get_view_names(schema or None)
            if engine.dialect.name == "postgresql":
                names += inspector.get_materialized_view_names(schema or None)
            offered = sorted(n for n in names if n == name or not n.startswith("peakflow_"))
            table = match(name, offered, "table", f"schema {schema}" if schema else "the database")
            columns = inspector.get_columns(table, schema or None)
        return cls(schema or None, table, {each["name"]: each["type"] for each in columns})

    @property
    def name(self) -> str:
        return f"{self.schema}.{self.table}" if self.schema else self.table

    def column(self, wanted: str) -> str:
        return match(wanted, list(self.declared), "column", f"table {self.name}")

    def kinds(self, engine: sa.Engine, columns: Sequence[str]) -> dict[str, str]:
        """Each column as integer, number (too long for a float), float, text, date, and so on."""
        if engine.dialect.name != "sqlite":
            return {name: _kind(self.declared[name]) for name in columns}
        # SQLite enforces no type, so the values decide: the widest kind among them.
        width = {"real": 1, "text": 2, "blob": 3}
        widest = [sa.func.max(sa.case(width, value=sa.func.typeof(_column(n)))) for n in columns]
        with engine.connect() as connection:
            found = connection.execute(self._select(*widest)).one()
        ladder = ("integer", "float", "text", "binary")
        return {name: ladder[step or 0] for name, step in zip(columns, found, strict=True)}

    def stream(
        self, engine: sa.Engine, columns: Sequence[str], period: Period | None = None
    ) -> Iterator[Sequence[Sequence[Any]]]:
        """Batches of rows from one query, and so from one snapshot of the table."""
        query = self._select(*(_column(n).label(f"c{at}") for at, n in enumerate(columns)))
        if period:
            kind = (
                "text" if engine.dialect.name == "sqlite" else _kind(self.declared[period.column])
            )
            if kind in ("date", "timestamp", "instant"):
                query, period = query.where(period.condition(kind, engine.dialect.name)), None
            else:
                query = query.add_columns(_column(period.column).label("dated"))
        with engine.connect() as connection:
            result = connection.execution_options(yield_per=_BATCH).execute(query)
            for batch in result.partitions():
                yield [row[:-1] for row in batch if period.holds(row[-1])] if period else batch

    def _select(self, *columns: Any) -> sa.Select[Any]:
        return sa.select(*columns).select_from(
            sa.table(_quoted(self.table), schema=self.schema and _quoted(self.schema))
        )


def _quoted(name: str) -> sa.quoted_name:
    """Always in quotes, since SQLAlchemy does not know every keyword."""
    return sa.quoted_name(name, quote=True)


def _column(name: str) -> sa.ColumnClause[Any]:
    return sa.column(_quoted(name))


def _kind(declared: sa.types.TypeEngine[Any]) -> str:
    match declared:
        case mysql.BIGINT(unsigned=True):
            return "number"
        case sa.Integer():
            return "integer"
        case sa.Float():
            return "float"
        case sa.Numeric(scale=0):
            return "number"
        case sa.Numeric(precision=digits) if (digits or 0) <= _DIGITS_IN_A_FLOAT:
            return "float"
        case sa.Boolean():
            return "boolean"
        case sa.Uuid():
            return "uuid"
        case mysql.TIMESTAMP() | sa.DateTime(timezone=True):
            return "instant"
        case sa.DateTime():
            return "timestamp"
        case sa.Date():
            return "date"
        case sa.types._Binary():
            return "binary"
    return "text"

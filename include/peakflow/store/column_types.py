"""The types of a source table's columns, and the SQL that reads each as its value.

On PostgreSQL and MySQL they come from the server's catalog. SQLAlchemy's reflection does not look
through PostgreSQL's domains, and on a MySQL view it needs a privilege that readers lack.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

DATE_KINDS = ("date", "timestamp", "instant")
NUMERIC_KINDS = ("integer", "number", "float")

_DIGITS_IN_A_FLOAT = 15
_POSTGRESQL_KINDS = {
    **dict.fromkeys(("int2", "int4", "int8"), "integer"),
    **dict.fromkeys(("float4", "float8"), "float"),
    "bool": "boolean",
    "uuid": "uuid",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "instant",
    "bytea": "binary",
}
_MYSQL_KINDS = {
    **dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "bigint", "bit"), "integer"),
    **dict.fromkeys(("float", "double"), "float"),
    **dict.fromkeys(("binary", "varbinary", "tinyblob", "blob", "mediumblob"), "binary"),
    **dict.fromkeys(("longblob", "geometry", "point", "linestring", "polygon"), "binary"),
    "uuid": "uuid",
    "date": "date",
    "datetime": "timestamp",
    "timestamp": "instant",
}
_REFLECTED_KINDS = {
    sa.Integer: "integer",
    sa.Float: "float",
    sa.Numeric: "float",
    sa.Boolean: "boolean",
    sa.Date: "date",
    sa.DateTime: "timestamp",
    sa.LargeBinary: "binary",
    sa.BINARY: "binary",
    sa.VARBINARY: "binary",
    sa.Uuid: "uuid",
}
# Kinds by the name of a dialect's type class, for types whose base class is too vague or wrong.
_WAREHOUSE_KINDS = {
    "bigquery": {"TIMESTAMP": "instant"},
    "clickhousedb": {
        **dict.fromkeys(("DateTime", "DateTime64"), "instant"),
        **dict.fromkeys(("UInt64", "Int128", "UInt128", "Int256", "UInt256"), "number"),
        "FixedString": "binary",
        "UUID": "uuid",
    },
    "mssql": {"DATETIMEOFFSET": "instant"},
    "oracle": {"RAW": "binary"},
    "snowflake": {
        **dict.fromkeys(("TIMESTAMP_TZ", "TIMESTAMP_LTZ"), "instant"),
        "TIMESTAMP_NTZ": "timestamp",
    },
}
# These would drop a parameter's zone, or take it for a type that an instant cannot be compared to.
_INSTANT_LITERALS = {
    "bigquery": "TIMESTAMP '{}+00:00'",
    "clickhousedb": "toDateTime64('{}', 0, 'UTC')",
    "mssql": "CAST('{} +00:00' AS DATETIMEOFFSET)",
    "oracle": "TIMESTAMP '{} +00:00'",
    "snowflake": "CAST('{} +00:00' AS TIMESTAMP_TZ)",
}

_POSTGRESQL_COLUMNS = sa.text("""
    WITH RECURSIVE typed (place, name, type, modifier) AS (
        SELECT attnum, attname, atttypid, atttypmod FROM pg_attribute
        WHERE attnum > 0 AND NOT attisdropped AND attrelid = CAST(
            concat_ws('.', quote_ident(:schema), quote_ident(:table)) AS regclass)
        UNION ALL
        SELECT place, name, typbasetype, typtypmod
        FROM typed JOIN pg_type ON pg_type.oid = type WHERE typtype = 'd'
    )
    SELECT name, typname,
        information_schema._pg_numeric_precision(type, modifier),
        information_schema._pg_numeric_scale(type, modifier),
        format_type(type, -1)
    FROM typed JOIN pg_type ON pg_type.oid = type WHERE typtype <> 'd' ORDER BY place
""")
_MYSQL_COLUMNS = sa.text("""
    SELECT column_name, data_type, numeric_precision, numeric_scale, column_type, collation_name
    FROM information_schema.columns
    WHERE table_schema = coalesce(:schema, database()) AND table_name = :table
    ORDER BY ordinal_position
""")


@dataclass(frozen=True)
class ColumnType:
    """A column's type. Its `kind` is the same in every database.

    The kinds are integer, number (exact, and maybe too long for an integer), float, boolean,
    text, uuid, binary, date, timestamp (without a zone) and instant.
    """

    dialect: str
    kind: str
    name: str = ""  # the database's own, under any domains
    sql: str = ""  # as a statement would spell it
    collation: str | None = None  # on MySQL

    def value(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        """Return SQL for the column in a form that the driver reads. Invalid dates are NULL."""
        if self.kind in DATE_KINDS and self.dialect == "postgresql":
            in_utc = sa.func.timezone("UTC", column) if self.kind == "instant" else column
            return sa.case((self.is_dated(column), in_utc))
        if self.kind in DATE_KINDS and self.dialect == "mysql":
            return sa.case((self.is_dated(column), column))
        if self.kind == "instant" and self.dialect == "oracle":  # its driver drops the zone
            return sa.func.sys_extract_utc(column)
        if self.kind == "instant" and self.dialect == "clickhousedb":
            return sa.func.toTimeZone(column, sa.literal_column("'UTC'"))
        match self.dialect, self.name:
            case "mysql", "float":  # the server would send six digits of it
                return column.op("+")(sa.literal_column("0e0"))
            case "mysql", "bit":
                return column.op("+")(sa.literal_column("0"))
            case "postgresql", "money":
                return sa.cast(column, sa.Numeric())
            case "postgresql", "bpchar" | "daterange" | "tsrange" | "tstzrange":
                return sa.cast(column, sa.Text())  # drops the padding, and keeps `infinity`
            case "postgresql", "_date" | "_timestamp" | "_timestamptz":
                return sa.func.to_json(column)
        return column

    def bound(self, moment: datetime) -> Any:
        """Convert a local time in whole seconds, so that this column can be compared to it."""
        if self.kind == "date":
            return moment.date()
        if self.kind == "timestamp":  # it has no zone, so it is the site's wall clock
            return moment.replace(tzinfo=None)
        in_utc = moment.astimezone(UTC)  # MySQL takes no zone, and its sessions are set to UTC
        if literal := _INSTANT_LITERALS.get(self.dialect):
            return sa.literal_column(literal.format(f"{in_utc:%Y-%m-%d %H:%M:%S}"))
        return in_utc

    def is_dated(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        """Return a condition that is false for `infinity`, `0000-00-00` and other non-dates."""
        if self.dialect == "mysql":
            day = sa.func.dayofmonth
            return (sa.func.year(column) > 0) & day(column).between(
                1, day(sa.func.last_day(column))
            )
        if self.dialect != "postgresql":
            return column.is_not(None)
        first, last = "'0001-01-01 00:00+00'", "'9999-12-31 23:59:59.999999+00'"
        return column.between(sa.literal_column(first), sa.literal_column(last))

    def comparable(self, text: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        """Cast text from another column so that it compares as this column's values do."""
        if self.dialect == "mysql" and self.collation:
            charset = self.collation.partition("_")[0]
            return sa.cast(text, mysql.CHAR(charset=charset)).collate(self.collation)
        if self.dialect == "postgresql" and self.name in ("bpchar", "citext"):
            return sa.cast(text, _Named(self.sql))
        return text


class _Named(sa.types.UserDefinedType[str]):
    cache_ok = True

    def __init__(self, sql: str) -> None:
        self.sql = sql

    def get_col_spec(self, **_: Any) -> str:
        return self.sql


def column_types(
    connection: sa.Connection, schema: str | None, table: str
) -> dict[str, ColumnType]:
    """Return the type of each column, in the table's order."""
    place = {"schema": schema, "table": table}
    match connection.dialect.name:
        case "postgresql":
            rows = connection.execute(_POSTGRESQL_COLUMNS, place)
            return {name: _postgresql_type(*details) for name, *details in rows}
        case "mysql":
            rows = connection.execute(_MYSQL_COLUMNS, place)
            return {name: _mysql_type(*details) for name, *details in rows}
    dialect = connection.dialect
    return {
        stored_name(dialect, each["name"]): _reflected_type(dialect.name, each["type"])
        for each in sa.inspect(connection).get_columns(table, schema)
    }


def stored_name(dialect: sa.Dialect, name: str) -> str:
    """Return a name as it is written in quotes. Reflection lowercases Oracle's and Snowflake's."""
    return dialect.denormalize_name(name) if dialect.requires_name_normalize else name


def _postgresql_type(name: str, digits: int | None, scale: int | None, sql: str) -> ColumnType:
    kind = _POSTGRESQL_KINDS.get(name, "text")
    if name == "numeric":
        kind = decimal_kind(digits, scale)
    return ColumnType("postgresql", kind, name, sql)


def _mysql_type(
    name: str, digits: int | None, scale: int | None, sql: str, collation: str | None
) -> ColumnType:
    kind = _MYSQL_KINDS.get(name, "text")
    if name == "decimal":
        kind = decimal_kind(digits, scale)
    elif (name == "bigint" and "unsigned" in sql) or sql == "bit(64)":
        kind = "number"
    return ColumnType("mysql", kind, name, sql, collation)


def _reflected_type(dialect: str, declared: sa.types.TypeEngine[Any]) -> ColumnType:
    if named := _WAREHOUSE_KINDS.get(dialect, {}).get(type(declared).__name__):
        return ColumnType(dialect, named)
    kinds = (kind for family, kind in _REFLECTED_KINDS.items() if isinstance(declared, family))
    kind = next(kinds, "text")
    is_zoned = any(getattr(declared, flag, False) for flag in ("timezone", "local_timezone"))
    if kind == "timestamp" and is_zoned:
        kind = "instant"
    is_exact = isinstance(declared, sa.Numeric) and not isinstance(declared, sa.Float)
    if is_exact and dialect != "sqlite":
        kind = decimal_kind(getattr(declared, "precision", None), getattr(declared, "scale", None))
    return ColumnType(dialect, kind)


def decimal_kind(digits: int | None, scale: int | None) -> str:
    if digits is None or not scale:
        return "number"
    return "float" if digits <= _DIGITS_IN_A_FLOAT else "text"

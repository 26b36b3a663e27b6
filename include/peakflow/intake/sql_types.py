"""Mapping Arrow's types to the few that SQLite, PostgreSQL and MySQL all store alike."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

_SQL_TYPES: dict[pa.DataType, sa.types.TypeEngine[Any]] = {
    pa.int64(): sa.BigInteger(),
    pa.float64(): sa.Double(),
    pa.bool_(): sa.Boolean(),
    pa.date32(): sa.Date(),
    pa.timestamp("us"): sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb"),
    pa.string(): sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb"),
}
_TYPE_NAMES = ("integer", "number", "boolean", "date", "timestamp", "text")


def type_name(kind: pa.DataType) -> str:
    """Return the name that users see for the type in which such a column is stored."""
    return dict(zip(_SQL_TYPES, _TYPE_NAMES, strict=True))[_stored_type(kind)]


def _stored_type(kind: pa.DataType) -> pa.DataType:
    return _to_stored_type(pa.nulls(0, kind)).type


def sql_table(name: str, schema: pa.Schema) -> sa.Table:
    columns = [
        sa.Column(field.name, _SQL_TYPES[_stored_type(field.type)], quote=True) for field in schema
    ]
    # A binary collation keeps the ids `a` and `A` apart.
    text = {"charset": "utf8mb4", "collate": "utf8mb4_bin"}
    options: dict[str, Any] = {
        f"{dialect}_{key}": value for dialect in ("mysql", "mariadb") for key, value in text.items()
    }
    return sa.Table(name, sa.MetaData(), *columns, quote=True, **options)


def sql_rows(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    columns = [_to_stored_type(column) for column in batch.columns]
    # Every database reads a date from ISO text, and Arrow writes that far faster than Python.
    values = (c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in columns)
    return zip(*(column.to_pylist() for column in values), strict=True)


def _to_stored_type(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _to_stored_type(column.dictionary_decode())
    if pa.types.is_boolean(kind):
        return column
    if pa.types.is_integer(kind):
        return column.cast(pa.int64())
    if pa.types.is_floating(kind):
        # MySQL stores neither NaN nor infinity. The jobs treat both like NULL.
        column = column.cast(pa.float64())
        return pc.if_else(pc.is_finite(column), column, None)
    if pa.types.is_date(kind):
        return column.cast(pa.date32())
    if pa.types.is_timestamp(kind):
        moments = column.cast(pa.timestamp("us"), safe=False)
        # Only PostgreSQL has a type that remembers a zone. Text does so everywhere.
        in_utc = pc.binary_join_element_wise(moments.cast(pa.string()), "+00:00", "")
        return in_utc if kind.tz else moments
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return pc.replace_substring(column.cast(pa.string()), "\0", "")
    return pa.array(map(_as_text, column.to_pylist()), pa.string())


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value)

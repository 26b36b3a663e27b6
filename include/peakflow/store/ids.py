"""The kinds of row ids, and how each kind is written in the files and stored in a result."""

import re
import uuid
from contextlib import suppress
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.store.column_types import column_types
from peakflow.summaries import ExportSummary

ID_KINDS = ("integer", "number", "text", "uuid", "binary")
LONGEST_ID = 255  # characters; a binary id takes two a byte
MOST_DIGITS = 38  # in an id of the kind `number`, as in Spark's and Arrow's decimals

_INTEGERS = range(-(2**63), 2**63)
_NUMERAL = re.compile(r"\s*[-+]?[0-9]+(\.[0-9]*)?\s*")


def as_id(value: Any, kind: str) -> int | str | None:
    """Return a value as the files write an id of this kind, or None if it cannot be one."""
    if value is None:
        return None
    if kind in ("binary", "uuid"):
        raw = as_bytes(value)
        if raw is None or kind == "binary":
            return None if raw is None else raw.hex()
        return str(uuid.UUID(bytes=raw)) if len(raw) == 16 else None
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if kind == "integer":
        whole = value if type(value) is int else _whole(value)
        return whole if whole is not None and whole in _INTEGERS else None
    if kind == "text" and not isinstance(value, float):
        return str(value)
    whole = _whole(value)
    if whole is not None:
        return str(whole)
    return None if kind == "number" and isinstance(value, str) else str(value)


def _whole(value: Any) -> int | None:
    """Return a value as an integer, such as 7 for 7.0 or '007', or None if it is not whole."""
    if not isinstance(value, int | float | Decimal) and not _NUMERAL.fullmatch(str(value)):
        return None
    with suppress(OverflowError, ValueError):
        number = Decimal(value)
        return int(number) if number == int(number) else None
    return None


def as_bytes(value: Any) -> bytes | None:
    """Return the bytes of a value that is bytes, hexadecimal digits or a UUID, or else None."""
    if value is None or isinstance(value, bytes):
        return value
    with suppress(ValueError):
        digits = str(value).strip().strip("{}").lower().removeprefix("0x").replace("-", "")
        return bytes.fromhex(digits)
    return None


def check_id_kind(output: str, stored_kind: str, export: ExportSummary) -> None:
    """Refuse an export with an id that the output's tables can't hold.

    The values decide, not the column's type: integers fit an output of text ids, and so on.
    """
    if stored_kind in (export.id_kind, "text"):
        return
    # A summary without `odd_ids` is judged by its kind alone.
    if export.odd_ids is not None and stored_kind not in export.odd_ids:
        return
    odd_id = (export.odd_ids or {}).get(stored_kind)
    found = f"{export.id_kind} ids" if odd_id is None else f"the id {odd_id!r}"
    raise InputError(
        f"The output {output!r} holds {stored_kind} ids, and table {export.table} now has "
        f"{found}. Correct the table, or publish it with output=ANOTHER_NAME."
    )


def id_type(kind: str, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
    """Return the SQL type for a result's id column, chosen so that it joins to the source's."""
    if kind == "integer":
        return sa.BigInteger()
    if kind == "number" and dialect.name != "sqlite":
        return sa.Numeric(MOST_DIGITS, 0)
    if kind == "uuid" and dialect.name == "postgresql":
        return sa.Uuid(as_uuid=False)
    if kind == "binary":
        return BinaryId()
    return _MysqlTextId(LONGEST_ID) if dialect.name == "mysql" else sa.Text()


class BinaryId(sa.TypeDecorator[str]):
    """An id that is stored as bytes in the database, and is hexadecimal text everywhere else."""

    impl = sa.LargeBinary().with_variant(sa.VARBINARY(LONGEST_ID // 2), "mysql")
    cache_ok = True

    @property
    def python_type(self) -> type[str]:
        return str

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        return as_bytes(value)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else value.hex()


class _MysqlTextId(sa.String):
    """A text id on MySQL. The type marks the columns that `upgrade_id_columns` converts."""


def upgrade_id_columns(connection: sa.Connection, table: sa.Table) -> None:
    """Make a result table on MySQL or MariaDB tell the ids 'a' and 'a ' apart.

    Call it only for an export that has such ids. Both servers refuse to compare a NO PAD binary
    collation with `utf8mb4_bin`, so it would break joins to tables that have that collation.
    Rows, indexes, grants and views stay, and a second call changes nothing.
    """
    ids = [column for column in table.c if isinstance(column.type, _MysqlTextId)]
    if not ids:
        return
    is_mariadb = getattr(connection.dialect, "is_mariadb", False)
    no_pad = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"
    present = column_types(connection, None, table.name)
    names = connection.dialect.identifier_preparer
    changes = [
        f"MODIFY {names.format_column(column)} VARCHAR({LONGEST_ID}) COLLATE {no_pad}"
        + ("" if column.nullable else " NOT NULL")
        for column in ids
        if column.name in present and present[column.name].collation != no_pad
    ]
    if changes:
        connection.exec_driver_sql(f"ALTER TABLE {names.format_table(table)} {', '.join(changes)}")

"""Inserting many rows, as fast as each database's driver allows."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from peakflow.store.ids import BinaryId, as_bytes


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
    """Insert one batch of tuples, in the order of the table's columns, in the open transaction."""
    if any(isinstance(column.type, BinaryId) for column in table.c):
        rows = (list(map(_stored, table.c, row)) for row in rows)
    names = connection.dialect.identifier_preparer
    target = f"{names.format_table(table)} ({', '.join(map(names.format_column, table.c))})"
    if connection.dialect.name == "postgresql":
        cursor: Any = connection.connection.cursor()
        # SQLAlchemy doubles each % in a name for the driver, which here takes no parameters.
        with cursor.copy(f"COPY {target.replace('%%', '%')} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    elif batch := [tuple(row) for row in rows]:
        marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(table.c))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", batch)


def _stored(column: sa.Column[Any], value: Any) -> Any:
    """The drivers get the rows directly, so no column's type converts its own values."""
    return as_bytes(value) if isinstance(column.type, BinaryId) else value

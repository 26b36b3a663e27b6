"""Inserting many rows, as fast as each database's driver allows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from peakflow.store.ids import BinaryId, as_bytes

if TYPE_CHECKING:
    import pyarrow as pa

_SQLITE_VALUES = 999  # that one statement may bind, in every version


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
    """Insert one batch of tuples, in the order of the table's columns, in the open transaction."""
    if any(isinstance(column.type, BinaryId) for column in table.c):
        rows = (list(map(_stored, table.c, row)) for row in rows)
    if connection.dialect.name == "postgresql":
        with _copy(connection, table, "text") as copy:
            for row in rows:
                copy.write_row(row)
    elif batch := [tuple(row) for row in rows]:
        marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(table.c))
        connection.exec_driver_sql(
            f"INSERT INTO {_target(connection, table)} VALUES ({marks})", batch
        )


def insert_batch(connection: sa.Connection, table: sa.Table, batch: "pa.RecordBatch") -> None:
    """Insert an Arrow batch, without converting it to Python rows where the database allows."""
    has_bytes = any(isinstance(column.type, BinaryId) for column in table.c)
    if has_bytes or connection.dialect.name == "mysql" or not len(batch):
        insert_rows(connection, table, zip(*(c.to_pylist() for c in batch.columns), strict=True))
    elif connection.dialect.name == "postgresql":
        _copy_as_csv(connection, table, batch)
    else:
        _insert_into_sqlite(connection, table, batch)


def _copy_as_csv(connection: sa.Connection, table: sa.Table, batch: "pa.RecordBatch") -> None:
    """Copy a batch as CSV. Arrow quotes all text and leaves NULL empty, as PostgreSQL expects."""
    import pyarrow as pa
    from pyarrow import csv

    text = pa.BufferOutputStream()
    csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
    with _copy(connection, table, "csv") as copy:
        copy.write(text.getvalue().to_pybytes())


def _insert_into_sqlite(
    connection: sa.Connection, table: sa.Table, batch: "pa.RecordBatch"
) -> None:
    """Insert many rows per statement, and bind a constant column once, since binding is slow."""
    is_constant = tuple(column[1:].equals(column[:-1]) for column in batch.columns)
    kinds = list(zip(batch.columns, is_constant, strict=True))
    constants = [column[0].as_py() for column, constant in kinds if constant]
    varying = [column.to_pylist() for column, constant in kinds if not constant]
    insert = f"INSERT INTO {_target(connection, table)} VALUES "
    most = _SQLITE_VALUES // len(kinds)
    statements = defaultdict(list)  # their values, by their number of rows
    for start in range(0, len(batch), most):
        values = chain(constants, *(column[start : start + most] for column in varying))
        statements[min(most, len(batch) - start)].append(tuple(values))
    for rows, each in statements.items():
        connection.exec_driver_sql(insert + _placeholders(is_constant, rows), each)


@cache
def _placeholders(is_constant: tuple[bool, ...], rows: int) -> str:
    """Return numbered placeholders for the rows. Constants come first, then column by column."""
    constants, others = count(1), count(1 + sum(is_constant))
    columns = [
        [next(constants)] * rows if constant else [next(others) for _ in range(rows)]
        for constant in is_constant
    ]
    return ", ".join(f"({', '.join(f'?{at}' for at in row)})" for row in zip(*columns, strict=True))


def _copy(connection: sa.Connection, table: sa.Table, format: str) -> Any:
    # SQLAlchemy doubles each % in a name for the driver, which here takes no parameters.
    target = _target(connection, table).replace("%%", "%")
    cursor: Any = connection.connection.cursor()
    return cursor.copy(f"COPY {target} FROM STDIN (FORMAT {format})")


def _target(connection: sa.Connection, table: sa.Table) -> str:
    names = connection.dialect.identifier_preparer
    return f"{names.format_table(table)} ({', '.join(map(names.format_column, table.c))})"


def _stored(column: sa.Column[Any], value: Any) -> Any:
    """Convert a binary id to bytes. The rows go straight to the driver, past the column's type."""
    return as_bytes(value) if isinstance(column.type, BinaryId) else value

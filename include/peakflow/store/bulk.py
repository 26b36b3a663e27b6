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
    """The same for Arrow's columns, which mostly need not become Python's rows."""
    has_bytes = any(isinstance(column.type, BinaryId) for column in table.c)
    if has_bytes or connection.dialect.name == "mysql" or not len(batch):
        insert_rows(connection, table, zip(*(c.to_pylist() for c in batch.columns), strict=True))
    elif connection.dialect.name == "postgresql":
        _copy_as_csv(connection, table, batch)
    else:
        _insert_into_sqlite(connection, table, batch)


def _copy_as_csv(connection: sa.Connection, table: sa.Table, batch: "pa.RecordBatch") -> None:
    """Arrow quotes all text and leaves a NULL empty, which is just how PostgreSQL reads it."""
    import pyarrow as pa
    from pyarrow import csv

    text = pa.BufferOutputStream()
    csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
    with _copy(connection, table, "csv") as copy:
        copy.write(text.getvalue().to_pybytes())


def _insert_into_sqlite(
    connection: sa.Connection, table: sa.Table, batch: "pa.RecordBatch"
) -> None:
    """Binding values is most of the work, so a statement takes many rows and a constant once."""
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
        connection.exec_driver_sql(insert + _marks(is_constant, rows), each)


@cache
def _marks(is_constant: tuple[bool, ...], rows: int) -> str:
    """Numbered marks for so many rows: the constants first, and then each other column whole."""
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
    """The drivers get the rows directly, so no column's type converts its own values."""
    return as_bytes(value) if isinstance(column.type, BinaryId) else value

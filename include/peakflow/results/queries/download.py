"""Writing one day of a result view to a CSV or Parquet file."""

import codecs
import csv
import io
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
import sqlalchemy as sa

from peakflow.core.names import fold, match
from peakflow.errors import InputError, choices
from peakflow.results import ledger, outputs
from peakflow.results.tables import FindKind, Query
from peakflow.store.database import allow_long_statements

_BATCH_ROWS = 50_000
_LATEST = "_latest"
_ARROW_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    Decimal: pa.decimal128(38, 0),
    date: pa.date32(),
    str: pa.string(),
}
_FORMULA = r"^([\t\r\n]|[\s\p{Z}]*[-=+@－＝＋＠])"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?(e[-+]\d+)?$"


@dataclass(frozen=True)
class Download:
    view: str
    day: date
    rows: int


def download(
    engine: sa.Engine,
    view: str,
    path: Path,
    day: date | None = None,
    replace: bool = False,
    *,
    find_kind: FindKind,
) -> Download:
    """Write the view's rows for `day`, or for the latest day. No partial file is ever left."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if not write:
        raise InputError(f"Can't tell the format of {path.name}. End it in .csv or .parquet.")
    _check_place(path, replace)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    with engine.connect() as connection:
        output, source = _find_view(connection, view, find_kind)
        results = {result.day: result for result in ledger.published(connection, output)}
        days = list(results)
        day = _choose_day(source.name, days[:1] if view.endswith(_LATEST) else days, day)
        name = source.name.removeprefix(f"{output}_")
        if absence := outputs.tables_of(connection, output, find_kind).absence(results[day], name):
            raise InputError(absence)
        schema = pa.schema((c.name, _ARROW_TYPES[c.type.python_type]) for c in source.c)
        try:
            with draft.open("xb") as file:
                rows = write(file, schema, _batches(connection, source, day, schema))
            _check_place(path, replace)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return Download(source.name, day, rows)


def _check_place(path: Path, replace: bool) -> None:
    if not path.parent.is_dir():
        raise InputError(f"No such folder: {path.parent}")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Pass --replace, or choose another name.")


def has_view(connection: sa.Connection, view: str, find_kind: FindKind) -> bool:
    return fold(view.removesuffix(_LATEST)) in map(fold, _views(connection, find_kind))


def _find_view(
    connection: sa.Connection, wanted: str, find_kind: FindKind
) -> tuple[str, sa.TableClause]:
    """Return the output that a view belongs to, and the form of the view that has all days."""
    if not (views := _views(connection, find_kind)):
        raise InputError("Nothing is published yet. Run a pipeline first, with `peakflow run`.")
    name = match(wanted.removesuffix(_LATEST), sorted(views), "result view", "the database")
    output, query = views[name]
    return output, sa.table(name, *(sa.column(c.name, c.type) for c in query.subquery().c))


def _views(connection: sa.Connection, find_kind: FindKind) -> dict[str, tuple[str, Query]]:
    return {
        name: (output, query)
        for output in outputs.names(connection)
        for name, query in outputs.tables_of(connection, output, find_kind).views()
        if not name.endswith(_LATEST)
    }


def _choose_day(view: str, days: list[date], day: date | None) -> date:
    if not days:
        raise InputError(f"{view} has no published result. `peakflow runs` shows why.")
    if day and day not in days:
        raise InputError(f"That view has no result for {day}. Its days: {choices(days)}.")
    return day or days[0]


def _batches(
    connection: sa.Connection, source: sa.TableClause, day: date, schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    """Yield a day's rows from one query, so that a result published meanwhile cannot mix in."""
    allow_long_statements(connection)
    order = [source.c[1], *(column for column in source.c if column.name == "position")]
    query = source.select().where(source.c.day == day).order_by(*order)
    with connection.execution_options(yield_per=_BATCH_ROWS).execute(query) as result:
        for rows in result.partitions():
            columns: Iterator[Any] = zip(*rows, strict=True)
            yield pa.record_batch(list(map(pa.array, columns, schema.types)), schema)


def _write_parquet(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> int:
    rows = 0
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write(batch)
            rows += len(batch)
    return rows


def _write_csv(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> int:
    rows = 0

    def counted() -> Iterator[pa.RecordBatch]:
        nonlocal rows
        for batch in batches:
            rows += len(batch)
            yield batch

    file.writelines(csv_chunks(schema.names, counted()))
    return rows


def csv_chunks(names: list[str], batches: Iterator[pa.RecordBatch]) -> Iterator[bytes]:
    """Yield the bytes of a CSV file that is safe to open in a spreadsheet."""
    yield codecs.BOM_UTF8  # without it, Excel reads the local code page
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_escape_formulas(pa.array(names)).to_pylist())
    yield header.getvalue().encode()
    options = pyarrow.csv.WriteOptions(include_header=False)
    for batch in batches:
        chunk = io.BytesIO()
        escaped = pa.record_batch(
            [_escape_formulas(column) for column in batch.columns], batch.schema
        )
        pyarrow.csv.write_csv(escaped, chunk, options)
        yield chunk.getvalue()


def _escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.type != pa.string():
        return cells
    formulas = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NEGATIVE_NUMBER)
    )
    return pc.if_else(formulas, pc.binary_join_element_wise("'", cells, ""), cells)

"""Loading a file, or rows in memory, into a table.

A file is read once, into a temporary file, while each column's values are surveyed. Only then are
the types known, and the rows converted and written, a batch at a time.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.intake.columns import Column, Convert, tidy
from peakflow.intake.delimited import read_delimited
from peakflow.intake.parquet import read_parquet
from peakflow.intake.reading import BATCH_ROWS, Batch, Options, Progress, Reading, no_progress
from peakflow.intake.records import read_json_lines, read_titles, read_xml
from peakflow.intake.target import check_names, existing_table, write_table
from peakflow.intake.workbook import read_workbook
from peakflow.names import fold, match

Reader = Callable[[Reading], Iterator[Batch]]

_FORMATS: dict[str, tuple[Reader, tuple[str, ...]]] = {
    "csv": (read_delimited, (".csv", ".tsv", ".tab")),
    "excel": (read_workbook, (".xlsx", ".xlsm", ".xls")),
    "parquet": (read_parquet, (".parquet", ".pq")),
    "jsonl": (read_json_lines, (".jsonl", ".ndjson", ".json")),
    "text": (read_titles, (".txt",)),
    "xml": (read_xml, (".xml",)),
}


@dataclass(frozen=True)
class Loaded:
    table: str
    rows: int
    schema: pa.Schema
    notes: list[str]


def load_file(
    engine: sa.Engine,
    path: Path | str,
    table: str,
    replace: bool = False,
    options: Options | None = None,
    progress: Progress = no_progress,
) -> Loaded:
    reading = Reading(Path(path), options or Options(), progress)
    read = _reader(reading)
    with engine.connect() as connection:
        old = existing_table(connection, table, replace)
    with tempfile.TemporaryFile() as file:
        spool = _Spool(file)
        conversions = _survey(reading, read(reading), spool)
        if not spool.rows and (old or not spool.types):
            kept = f" Table {old!r} is as it was." if old else ""
            raise InputError(f"{reading.path.name} has no rows.{kept}")
        schema = _convert(pa.table({}), spool.types, conversions).schema
        batches = (_convert(cells, spool.types, conversions) for cells in spool)
        return _write(engine, table, schema, batches, spool.rows, replace, progress, reading.notes)


def load_rows(
    engine: sa.Engine,
    table: str,
    rows: pa.Table,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Loaded:
    batches = rows.to_batches(BATCH_ROWS)
    return _write(engine, table, rows.schema, batches, len(rows), replace, progress, [])


def _reader(reading: Reading) -> Reader:
    path, wanted = reading.path, reading.options.format
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"No such file: {path}")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    for name, (read, suffixes) in _FORMATS.items():
        if name == wanted or (not wanted and path.suffix.lower() in suffixes):
            return read
    raise InputError(
        f"Can't tell the format of {path.name}. Unpack it if it is compressed, or pass --format "
        f"with one of: {choices(_FORMATS)}."
    )


class _Spool:
    """Batches on disk. Each may have columns of its own."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.sizes: list[int] = []
        self.types: dict[str, pa.DataType] = {}
        self.rows = 0

    def add(self, cells: pa.Table) -> None:
        self.types |= {field.name: field.type for field in cells.schema}
        self.rows += len(cells)
        start = self.file.tell()
        with pa.ipc.new_stream(self.file, cells.schema) as stream:
            stream.write(cells)
        self.sizes.append(self.file.tell() - start)

    def __iter__(self) -> Iterator[pa.Table]:
        self.file.seek(0)
        return (pa.ipc.open_stream(self.file.read(size)).read_all() for size in self.sizes)


def _survey(reading: Reading, batches: Iterable[Batch], spool: _Spool) -> dict[str, Convert]:
    """Spool the batches, and decide how to convert each column whose type is open."""
    columns: dict[str, Column] = {}
    as_text = {"title", *map(fold, reading.options.text)}
    for batch in batches:
        names = batch.cells.column_names
        check_names(names + [name for name in spool.types if name not in names])
        arrays = {name: batch.cells[name].combine_chunks() for name in names}
        for name in arrays.keys() - reading.typed:
            arrays[name] = tidy(arrays[name])
        for name in names:
            if name not in reading.typed and fold(name) not in as_text:
                columns.setdefault(name, Column(name, reading)).see(arrays[name], batch.lines)
        spool.add(pa.table(arrays))
    for name in reading.options.text:
        match(name, list(spool.types), "column", reading.path.name)
    surveyed = list(columns.values()) if spool.rows else []
    return {column.name: column.decide(surveyed) for column in surveyed}


def _convert(
    cells: pa.Table, types: dict[str, pa.DataType], conversions: dict[str, Convert]
) -> pa.RecordBatch:
    arrays = {}
    for name, kind in types.items():
        present = name in cells.column_names
        array = cells[name].combine_chunks() if present else pa.nulls(len(cells), kind)
        arrays[name] = conversions[name](array) if name in conversions else array
    return pa.record_batch(arrays)


def _write(
    engine: sa.Engine,
    table: str,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    rows: int,
    replace: bool,
    progress: Progress,
    notes: list[str],
) -> Loaded:
    # Beside a friend_id, row numbers would pass for users.
    add_id = {"id", "friendid"}.isdisjoint(map(fold, schema.names))
    if add_id:
        schema = schema.insert(0, pa.field("id", pa.int64()))
        notes.append("Added the column 'id', which numbers the rows from 1.")

    def numbered() -> Iterator[pa.RecordBatch]:
        done = 0
        for batch in batches:
            ids = pa.array(np.arange(len(batch), dtype=np.int64) + done + 1)
            yield batch.add_column(0, "id", ids) if add_id else batch
            done += len(batch)
            progress("Writing", done, rows)

    return Loaded(write_table(engine, table, schema, numbered(), replace), rows, schema, notes)

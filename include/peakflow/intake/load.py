"""Loading a file, or rows in memory, into a table.

A column's type depends on all of its values, so a file takes two passes. The first profiles the
columns and spools the rows to a temporary file. The second converts and writes them.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from peakflow.core.names import fold, match
from peakflow.errors import InputError, choices
from peakflow.intake.columns import ColumnProfile
from peakflow.intake.formats import delimited, edges, parquet, records, workbook
from peakflow.intake.reading import BATCH_ROWS, MAX_LENGTH, Batch, InputFile, Options
from peakflow.intake.target import check_names, existing_table, write_table

Progress = Callable[[str, int, int], None]  # stage, done, total

_FORMATS: dict[str, tuple[Callable[[InputFile], Iterator[Batch]], tuple[str, ...]]] = {
    "csv": (delimited.read_delimited, (".csv", ".tsv", ".tab")),
    "excel": (workbook.read_workbook, (".xlsx", ".xlsm", ".xls")),
    "parquet": (parquet.read_parquet, (".parquet", ".pq")),
    "jsonl": (records.read_json, (".jsonl", ".ndjson", ".json")),
    "text": (records.read_titles, (".txt",)),
    "edges": (edges.read_edges, (".edges",)),
    "xml": (records.read_xml, (".xml",)),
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
    progress: Progress = lambda *_: None,
) -> Loaded:
    """Load a file into a table. If the load fails, the database stays as it was."""
    file = InputFile(Path(path), options or Options())
    batches = _read(file)
    with engine.connect() as connection:
        old = existing_table(connection, table, replace)
    profile = _TableProfile(file)
    with tempfile.TemporaryFile() as spool:
        sizes = []
        for batch in batches:
            pickle.dump(profile.add(batch), spool)
            sizes.append(len(batch.cells))
            progress("Reading", file.bytes_read(), file.size)
        rows = sum(sizes)
        if not rows and (old or not profile.types):
            kept = f" Table {old!r} is as it was." if old else ""
            raise InputError(f"{file.name} has no rows.{kept}")
        convert = profile.converter()
        spool.seek(0)
        converted = (convert(pickle.load(spool)) for _ in sizes)
        schema = convert({}).schema
        return _write(engine, table, schema, converted, rows, replace, progress, file.notes)


def load_rows(
    engine: sa.Engine,
    table: str,
    rows: pa.Table,
    replace: bool = False,
    progress: Progress = lambda *_: None,
) -> Loaded:
    """Load an Arrow table into a table. If the load fails, the database stays as it was."""
    batches = rows.to_batches(BATCH_ROWS)
    return _write(engine, table, rows.schema, batches, len(rows), replace, progress, [])


def _read(file: InputFile) -> Iterator[Batch]:
    suffix = Path(file.path.stem if file.compression else file.name).suffix.lower()
    by_suffix = next((name for name, (_, own) in _FORMATS.items() if suffix in own), None)
    name = file.options.format or by_suffix
    may_be_edges = name == "text" if name else file.name.startswith("out.")  # as KONECT's are
    if may_be_edges and not file.options.format and edges.is_edge_list(file):
        name = "edges"
    if name not in _FORMATS:
        raise InputError(
            f"Can't tell the format of {file.name}. Unpack it if it is an archive, or pass "
            f"--format with one of: {choices(_FORMATS)}."
        )
    if file.compression and name in ("excel", "parquet"):
        raise InputError(f"{file.name} is compressed, and is not text. Unpack it.")
    return _FORMATS[name][0](file)


class _TableProfile:
    """The columns of all batches so far. Each batch may bring new ones, or lack some."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.types: dict[str, pa.DataType] = {}
        self.columns: dict[str, ColumnProfile] = {}  # those whose type is to be inferred

    def add(self, batch: Batch) -> dict[str, pa.Array]:
        """Profile a batch, and return its cleaned columns."""
        names = batch.cells.column_names
        check_names(names + [name for name in self.types if name not in names])
        self.types |= zip(names, batch.cells.schema.types, strict=True)
        arrays = {name: batch.cells[name].combine_chunks() for name in names}
        for name in names:
            if name not in self.file.typed_columns and batch.lines:
                arrays[name] = self._clean(arrays[name], batch)
                if fold(name) not in {"title", *map(fold, self.file.options.text)}:
                    column = self.columns.setdefault(name, ColumnProfile(name, self.file))
                    column.add(arrays[name], batch.lines)
        return arrays

    def _clean(self, cells: pa.Array, batch: Batch) -> pa.Array:
        """Remove padding, and NULs, which PostgreSQL can't store. An empty cell becomes NULL."""
        overlong = pc.greater(pc.binary_length(cells), MAX_LENGTH)
        if overlong.true_count:
            raise self.file.too_long(batch.lines[pc.index(overlong, True).as_py()])
        cells = pc.utf8_trim(pc.replace_substring(cells, "\0", ""), " \xa0\u3000")
        return pc.if_else(pc.equal(cells, ""), None, cells)

    def converter(self) -> Callable[[dict[str, pa.Array]], pa.RecordBatch]:
        """Settle each column's type, and return the function that converts a spooled batch."""
        for name in self.file.options.text:
            match(name, list(self.types), "column", self.file.name)
        columns = list(self.columns.values())
        converters = {column.name: column.converter(columns) for column in columns}

        def convert(arrays: dict[str, pa.Array]) -> pa.RecordBatch:
            rows = max(map(len, arrays.values()), default=0)
            arrays = {name: pa.nulls(rows, kind) for name, kind in self.types.items()} | arrays
            arrays |= {name: each(arrays[name]) for name, each in converters.items() if each}
            return pa.record_batch(arrays)

        return convert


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
    # In a table of friendships, row numbers would be taken for user ids.
    add_id = {"id", "friendid"}.isdisjoint(map(fold, schema.names))
    if add_id:
        schema = schema.insert(0, pa.field("id", pa.int64()))
        notes.append("Added the column 'id', which numbers the rows from 1.")

    def numbered() -> Iterator[pa.RecordBatch]:
        done = 0
        for batch in batches:
            ids = range(done + 1, done + len(batch) + 1)
            yield batch.add_column(0, "id", pa.array(ids, pa.int64())) if add_id else batch
            done += len(batch)
            progress("Writing", done, rows)

    return Loaded(write_table(engine, table, schema, numbered(), replace), rows, schema, notes)

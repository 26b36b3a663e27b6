"""Parquet files that a task reads and writes by itself, in a folder that every machine has."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROWS_A_FILE = 250_000
_ROWS_A_BATCH = 65_536
_BYTES_A_GROUP = 32 * 2**20  # a reader holds a group of rows whole

Share = list[tuple[str, int, int]]  # files, each with the start and the stop of some of its rows


def even_shares(paths: Sequence[str], count: int) -> list[Share]:
    """Cut the files' rows, in their order, into so many runs."""
    starts = [0, *accumulate(pq.read_metadata(path).num_rows for path in paths)]
    cuts = [starts[-1] * at // count for at in range(count + 1)]
    return [
        [
            (path, max(low, start) - start, min(high, stop) - start)
            for path, (start, stop) in zip(paths, pairwise(starts), strict=True)
            if max(low, start) < min(high, stop)
        ]
        for low, high in pairwise(cuts)
    ]


def read_share(share: Share, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """A column that a file lacks is NULL."""
    for path, start, stop in share:
        for rows in _read(path, start, stop, schema.names):
            for field in (each for each in schema if each.name not in rows.column_names):
                rows = rows.append_column(field, pa.nulls(len(rows), field.type))
            yield _as(schema, rows)


def _read(path: str, start: int, stop: int, columns: list[str]) -> Iterator[pa.RecordBatch]:
    """Group by group, so that long texts make short batches."""
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        sizes = (file.metadata.row_group(each).num_rows for each in range(file.num_row_groups))
        for group, (low, high) in enumerate(pairwise([0, *accumulate(sizes)])):
            if (first := max(low, start)) < (last := min(high, stop)):
                rows = file.read_row_group(group, columns, use_threads=False)
                yield from rows[first - low : last - low].to_batches(_ROWS_A_BATCH)


def write_files(
    folder: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> dict[str, int]:
    """Write files with new names into a folder that exists. Returns each one's number of rows."""
    # A dictionary of ids or measurements takes a quarter of the time, and saves little space.
    repetitive = [each.name for each in schema if each.type not in (pa.int64(), pa.float64())]
    groups, written = _row_groups(_as(schema, batch) for batch in batches), {}
    for first in groups:
        path, rows = Path(folder, f"{uuid.uuid4().hex}.parquet"), 0
        with pq.ParquetWriter(path, schema, use_dictionary=repetitive) as writer:
            for group in chain([first], groups):
                writer.write_table(group)
                if (rows := rows + len(group)) >= ROWS_A_FILE:
                    break
        written[path.name] = rows
    return written


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        for start in range(0, len(batch), _ROWS_A_BATCH):
            held.append(piece := batch.slice(start, _ROWS_A_BATCH))
            rows, size = rows + len(piece), size + piece.nbytes
            if rows >= _ROWS_A_BATCH or size >= _BYTES_A_GROUP:
                yield pa.Table.from_batches(held)
                held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def _as(schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    names: Sequence[str] = batch.schema.names
    ordered = batch if names == schema.names else batch.select(schema.names)
    return ordered if ordered.schema == schema else ordered.cast(schema)

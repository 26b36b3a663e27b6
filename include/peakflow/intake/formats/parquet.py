"""Parquet files."""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from peakflow.core.names import ID_NAME
from peakflow.errors import InputError
from peakflow.intake.reading import BATCH_ROWS, Batch, InputFile

_BUFFER_BYTES = 1 << 20  # without a buffer, Arrow reads each column of a row group whole


def read_parquet(file: InputFile) -> Iterator[Batch]:
    try:
        with file.open() as stream:
            parquet = pq.ParquetFile(stream, pre_buffer=False, buffer_size=_BUFFER_BYTES)
            schema, done = parquet.schema_arrow, 0
            file.typed_columns = {field.name for field in schema if not _needs_inference(field)}
            for batch in chain([schema.empty_table()], parquet.iter_batches(BATCH_ROWS)):
                columns = [
                    column if name in file.typed_columns else _as_text(file, column)
                    for name, column in zip(schema.names, batch.columns, strict=True)
                ]
                yield Batch(pa.table(columns, schema.names), range(done + 1, done + len(batch) + 1))
                done += len(batch)
    except pa.ArrowException as error:
        raise InputError(f"{file.name} is not a whole Parquet file: {error}") from None


def _needs_inference(field: pa.Field) -> bool:
    """Return whether the column's values are needed to choose a database type for it."""
    float_id = pa.types.is_floating(field.type) and bool(ID_NAME.search(field.name))
    return float_id or pa.types.is_uint64(field.type) or pa.types.is_decimal(field.type)


def _as_text(file: InputFile, numbers: pa.Array) -> pa.Array:
    return pc.replace_substring(numbers.cast(pa.string()), ".", file.options.decimal or ".")

"""Parquet files."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from peakflow.errors import InputError
from peakflow.intake.columns import is_identifier
from peakflow.intake.reading import BATCH_ROWS, Batch, Reading


def read_parquet(reading: Reading) -> Iterator[Batch]:
    try:
        with reading.path.open("rb") as stream:
            file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
            reading.typed = {field.name for field in file.schema_arrow if not _may_not_fit(field)}
            yield Batch(_spell(reading, file.schema_arrow.empty_table()), [])
            done = 0
            for batch in file.iter_batches(BATCH_ROWS):
                yield Batch(_spell(reading, batch), range(done + 1, done + len(batch) + 1))
                done += len(batch)
                reading.progress("Reading", done, file.metadata.num_rows)
    except pa.ArrowException as error:
        raise InputError(f"{reading.path.name} is not a whole Parquet file: {error}") from None


def _may_not_fit(field: pa.Field) -> bool:
    """Whether only the values can tell which of a database's types holds this column."""
    return (
        pa.types.is_uint64(field.type)
        or pa.types.is_decimal(field.type)
        or (pa.types.is_floating(field.type) and is_identifier(field.name))
    )


def _spell(reading: Reading, batch: pa.RecordBatch | pa.Table) -> pa.Table:
    mark = reading.options.decimal or "."
    columns = [
        column
        if name in reading.typed
        else pc.replace_substring(column.cast(pa.string()), ".", mark)
        for name, column in zip(batch.column_names, batch.columns, strict=True)
    ]
    return pa.table(columns, batch.column_names)

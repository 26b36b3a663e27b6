"""Finding a Parquet folder's columns of nanoseconds, which Spark reads only as plain integers."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from peakflow.storage.files import Files

_TAIL = 8  # bytes that end a Parquet file: the footer's length, and `PAR1`


def nanosecond_columns(files: Files, locations: Sequence[str]) -> dict[str, bool]:
    """Return whether each nanosecond column has a time zone, by the column's lower-case name."""
    return {
        field.name.lower(): field.type.tz is not None
        for location in locations
        for field in _schema(files, location)
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns"
    }


def _schema(files: Files, location: str) -> pa.Schema:
    length = int.from_bytes(files.tail(location, _TAIL)[:4], "little")
    footer = files.tail(location, length + _TAIL)
    return pq.read_schema(pa.BufferReader(b"PAR1" + footer))

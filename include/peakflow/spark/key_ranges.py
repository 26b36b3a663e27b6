"""A Parquet table cut into ranges of its key, so that each can be sorted and inserted by itself.

Arrow reads the files and the rows travel in parcels, so the JVM never handles a single row.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from peakflow.spark.database_io import Parcels
from peakflow.spark.folder import Folder
from peakflow.spark.parcels import pack, parcel, parcels_by_task, unpack

_ROWS_A_RANGE = 500_000  # what a task sorts with ease; fewer would make many tiny parcels
_SHARE_ON_THE_DRIVER = 0.2  # of a range; it is written before two stages of tasks have started
_KEYS_A_RANGE = 200  # that are sampled; with these, ranges differ in size by about a tenth


def key_ranges(folder: Folder, name: str, columns: list[str], key: str) -> DataFrame | Parcels:
    """The table's parcels. Each range is whole in one partition, and is numbered by `task`.

    A small table is one range, which the driver reads.
    """
    if (
        folder.rows(name) <= _ROWS_A_RANGE * _SHARE_ON_THE_DRIVER
        and (folder.partitions() or 1) == 1
    ):
        whole = folder.read_small(name).select(columns)
        return iter([(0, parcel(name, whole)["content"][0].as_py())] * bool(len(whole)))
    bounds = _bounds(folder, name, key)

    def cut(files: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        rows = pa.concat_tables(_read(each.as_buffer(), columns) for each in files["content"])
        for batch in rows.combine_chunks().to_batches():
            ranges = bounds.searchsorted(batch[key].to_numpy(zero_copy_only=False))
            yield from parcels_by_task(name, batch, ranges.astype(np.min_scalar_type(len(bounds))))

    # A single range is shuffled too: Spark would drop a `coalesce(1)` that another one follows.
    return pack(folder.read_files(name), cut).repartitionById(len(bounds) + 1, "task")


def sorted_ranges(parcels: Iterable[tuple[int, bytes]], key: str) -> Iterator[tuple[int, pa.Table]]:
    """Each range's number and its rows in order, from the `task` and `content` of its parcels."""
    for number, own in groupby(parcels, itemgetter(0)):
        rows = pa.concat_tables(unpack(content) for _, content in own)
        yield number, rows.combine_chunks().sort_by(key)


def _read(content: pa.Buffer, columns: list[str]) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")
    return file.read(columns, use_threads=False).select(columns)


def _bounds(folder: Folder, name: str, key: str) -> np.ndarray:
    """The last key of each range but the last."""
    ranges = math.ceil(folder.rows(name) / _ROWS_A_RANGE)
    if ranges < 2:
        return np.empty(0, object)
    share = min(1.0, _KEYS_A_RANGE / _ROWS_A_RANGE)
    sample = folder.read(name).select(key).sample(fraction=share, seed=0)
    keys = sample.toArrow().sort_by(key)[key].to_numpy()
    return keys[np.arange(1, ranges) * len(keys) // ranges]

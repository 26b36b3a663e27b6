"""The `points` table: one row for each distinct title, as the space has encoded it."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from peakflow.titles.algorithm.text.distinct import SAMPLE_CAP, priorities
from peakflow.titles.algorithm.vectors.space import TitleBlock


def by_priority(titles: DataFrame) -> DataFrame:
    """Select the sample, which is the most distinct titles that the driver ever holds."""
    return titles.orderBy(*priority_order()).limit(SAMPLE_CAP)


def priority_order() -> list:
    return [F.expr("key div weight"), F.col("key")]


def first_of_each(titles: DataFrame, label: str, cap: int) -> DataFrame:
    """Select each label's `cap` titles of least priority, with their `rank`."""
    rank = F.row_number().over(Window.partitionBy(label).orderBy(*priority_order()))
    return titles.withColumn("rank", rank).where(F.col("rank") <= cap)


def to_arrow(points: np.ndarray) -> pa.Array:
    """Store each title's words as a string, or its vector as bytes."""
    if points.dtype == object:
        return pa.array(points, pa.string())
    offsets = np.arange(len(points) + 1, dtype=np.int32) * points.shape[1]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(points.tobytes())]
    return pa.Array.from_buffers(pa.binary(), len(points), buffers)


def from_arrow(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    values = column.to_numpy(zero_copy_only=False)
    if pa.types.is_string(column.type):
        return values
    width = len(values[0]) if len(values) else 0
    return np.frombuffer(b"".join(values), np.int8).reshape(len(values), width)


def to_block(rows: pa.RecordBatch | pa.Table) -> TitleBlock:
    weights = rows["weight"].to_numpy()
    return TitleBlock(
        from_arrow(rows["point"]), weights, priorities(rows["key"].to_numpy(), weights)
    )

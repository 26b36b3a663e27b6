"""Send Arrow tables from task to task.

A parcel is one Spark row that holds a whole table. Spark shuffles it as a block of bytes, many
times quicker than the millions of small rows in it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from peakflow.spark.arrow_rows import ArrowRows, Batches

PARCEL = StructType().add("task", "integer").add("name", "string").add("content", "binary")
_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
_BYTES_A_BATCH = 16 * 2**20
_ROWS_A_BATCH = 65_536  # that a task hands on at once; more would cost the JVM memory

Delivery = dict[str, list[pa.Table]]  # what one task was sent, by name, in no order


def parcel(name: str, rows: pa.Table | pa.RecordBatch, task: int = 0) -> pa.RecordBatch:
    content = pa.BufferOutputStream()
    with pa.ipc.new_stream(content, rows.schema) as writer:
        writer.write(rows)
    tasks, contents = pa.array([task], pa.int32()), [content.getvalue().to_pybytes()]
    return pa.record_batch({"task": tasks, "name": [name], "content": contents})


def unpack(content: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()


def parcels_by_task(name: str, rows: pa.RecordBatch, tasks: np.ndarray) -> Iterator[pa.RecordBatch]:
    """Pack each row for the task that `tasks` gives it."""
    order = np.argsort(tasks, kind="stable")
    rows, (found, starts) = rows.take(order), np.unique(tasks[order], return_index=True)
    for task, start, stop in zip(found, starts, [*starts[1:], len(rows)], strict=False):
        yield parcel(name, rows[start:stop], task)


def pack(frame: DataFrame, work: Callable[[pa.RecordBatch], Iterable[pa.RecordBatch]]) -> DataFrame:
    """Turn each batch of a frame's rows into parcels."""
    return frame.mapInArrow(lambda batches: (p for each in batches for p in work(each)), PARCEL)


def to_every_task(parcels: DataFrame, tasks: int) -> DataFrame:
    return parcels.withColumn("task", F.explode(F.sequence(F.lit(0), F.lit(tasks - 1))))


def deliver(
    parcels: list[DataFrame],
    tasks: int,
    work: Callable[[int, Delivery], Iterable[pa.RecordBatch]],
    schema: StructType | str,
) -> ArrowRows:
    """Call `work` in each of so many tasks, with its number and its parcels."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        delivery: Delivery = defaultdict(list)
        for batch in batches:
            for name, content in zip(batch["name"].to_pylist(), batch["content"], strict=True):
                delivery[name].append(unpack(content.as_buffer()))
        task = TaskContext.get()
        assert task is not None
        yield from work(task.partitionId(), delivery)

    addressed = reduce(DataFrame.unionByName, parcels).repartitionById(tasks, "task")
    return ArrowRows.of(addressed).map(run, schema)


def shuffle(
    rows: ArrowRows,
    tasks: int,
    address: Callable[[pa.RecordBatch], tuple[pa.RecordBatch, np.ndarray]],
    work: Callable[[pa.Table], pa.Table | pa.RecordBatch],
    schema: StructType,
) -> ArrowRows:
    """Call `work` once with all that a task is sent. `address` gives rows, and each one's task."""

    def send(batches: Batches) -> Batches:
        return (p for each in batches for p in parcels_by_task("rows", *address(each)))

    def receive(batches: Batches) -> Batches:
        received = defaultdict(list)
        for batch in batches:
            for task, content in zip(batch["task"].to_pylist(), batch["content"], strict=True):
                received[task].append(unpack(content.as_buffer()))
        for parts in received.values():
            yield from pa.table(work(pa.concat_tables(parts))).to_batches(_ROWS_A_BATCH)

    parcels = rows.map(send, PARCEL)
    if parcels.at_hand is None:
        parcels = ArrowRows(parcels.frame().repartitionById(tasks, "task"), iter, PARCEL)
    return parcels.map(receive, schema)


@contextmanager
def small_batches(spark: SparkSession) -> Iterator[None]:
    """Hand rows to Python by their size, or the JVM would buffer a task's parcels or long texts."""
    before = spark.conf.get(_BATCH_BYTES)
    spark.conf.set(_BATCH_BYTES, _BYTES_A_BATCH)
    try:
        yield
    finally:
        spark.conf.set(_BATCH_BYTES, str(before))

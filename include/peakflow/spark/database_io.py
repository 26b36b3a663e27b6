"""Move rows between a database and Spark, and never send its password in plain text.

A function that holds a database's URL runs on the executors only if Spark encrypts the way there.
Otherwise it runs on the driver, and the rows pass through Parquet files in the step's folder.
"""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark import SparkConf, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from peakflow.spark.step import Step, log

Batches = Iterator[pa.RecordBatch]

# Larger batches cost less for each row, but each is held whole, several times over, by the JVM.
_BYTES_A_BATCH = 8 * 2**20


def read_database(step: Step, read: Callable[[], Batches], schema: pa.Schema) -> DataFrame:
    """The rows that one call of `read` yields. Use them once, before the step is saved."""
    spark_schema = from_arrow_schema(schema, prefer_timestamp_ntz=True)
    if _stays_on_driver(step):
        return step.output.stage(evenly_sized(read()), spark_schema)
    one_task = step.spark.range(1, numPartitions=1)
    return one_task.mapInArrow(lambda _: evenly_sized(read()), spark_schema)


def write_database(step: Step, rows: DataFrame, write: Callable[[int, Batches], None]) -> None:
    """Call `write` with the number and the batches of each part. A part may come twice."""
    if _stays_on_driver(step):
        for number, batches in enumerate(step.output.fetch(rows)):
            write(number, batches)
        return

    def write_partition(batches: Batches) -> Batches:
        task = TaskContext.get()
        assert task is not None
        write(task.partitionId(), batches)
        yield from ()

    rows.mapInArrow(write_partition, "nothing int").collect()


def tasks_travel_safely(conf: SparkConf) -> bool:
    """Whether tasks stay inside the driver's JVM, or are encrypted on their way to executors."""

    def is_on(setting: str) -> bool:
        return conf.get(f"spark.{setting}", "").strip().lower() == "true"

    is_local = conf.get("spark.master", "").partition("[")[0] == "local"
    # Without authentication there is no key, and Spark ignores both of these.
    has_cipher = is_on("network.crypto.enabled") or is_on("authenticate.enableSaslEncryption")
    return is_local or is_on("ssl.rpc.enabled") or (is_on("authenticate") and has_cipher)


def evenly_sized(batches: Iterable[pa.RecordBatch]) -> Batches:
    """The same rows, joined and split into batches of about `_BYTES_A_BATCH`."""
    held: list[pa.RecordBatch] = []
    size = 0
    for piece in (piece for batch in batches for piece in _split(batch)):
        if held and size + piece.nbytes > _BYTES_A_BATCH:
            yield from pa.Table.from_batches(held).combine_chunks().to_batches()
            held, size = [], 0
        held.append(piece)
        size += piece.nbytes
    if held:
        yield from pa.Table.from_batches(held).combine_chunks().to_batches()


def _split(batch: pa.RecordBatch) -> Batches:
    if len(batch) > 1 and batch.nbytes > _BYTES_A_BATCH:
        yield from _split(batch[: len(batch) // 2])
        yield from _split(batch[len(batch) // 2 :])
    else:
        yield batch


def _stays_on_driver(step: Step) -> bool:
    if tasks_travel_safely(step.spark.sparkContext.getConf()):
        return False
    log.info("Spark's network is not encrypted, so only the driver talks to the database.")
    return True

"""Move rows between a database and Spark, and never send its password in plain text.

A function that holds a database's URL runs on the executors only if Spark encrypts the way there.
Otherwise it runs on the driver, and all the rows pass through there.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from peakflow.spark.arrow_rows import ArrowRows
from peakflow.spark.parcels import small_batches
from peakflow.spark.step import Step, log

Batches = Iterator[pa.RecordBatch]
Parcels = Iterator[tuple[int, bytes]]  # the `task` and the `content` of each

MOST_CONNECTIONS = 8  # more would crowd out the site's own work on its database

# Larger batches cost less for each row, but each is held whole, several times over, by the JVM.
_BYTES_A_BATCH = 8 * 2**20


def read_database(
    step: Step, reads: Sequence[Callable[[], Batches]], schema: pa.Schema, on_driver: bool = False
) -> ArrowRows:
    """The rows that these calls yield, each in a task. Use them once, before the step is saved."""
    spark_schema = from_arrow_schema(schema, prefer_timestamp_ntz=True)
    if on_driver or _stays_on_driver(step):
        batches = chain.from_iterable(read() for read in reads)
        return ArrowRows.of(step.output.stage(evenly_sized(batches), spark_schema))

    def read_share(numbers: Batches) -> Batches:
        (number,) = pa.Table.from_batches(numbers)["id"].to_pylist()
        return evenly_sized(reads[number]())

    return ArrowRows.in_tasks(step.spark, len(reads), read_share, spark_schema, is_light=True)


def most_connections(step: Step) -> int:
    """How many tasks may talk to one database at once."""
    if not step.tasks_keep_secrets:
        return 1
    return min(MOST_CONNECTIONS, step.cores)


def write_database(
    step: Step, parcels: DataFrame | Parcels, writers: int, write: Callable[[Parcels], None]
) -> None:
    """Call `write` with whole partitions, in so many tasks. A partition may come twice."""

    def write_partitions(batches: Batches) -> Batches:
        write(_pairs(batches))
        yield from ()

    if not isinstance(parcels, DataFrame):
        write(parcels)
        return
    parcels = parcels.select("task", "content")
    with small_batches(step.spark):
        if _stays_on_driver(step):
            write(_pairs(step.output.fetch(parcels)))
        else:
            parcels.coalesce(writers).mapInArrow(write_partitions, "nothing int").collect()


def _pairs(parcels: Iterable[pa.RecordBatch | pa.Table]) -> Parcels:
    return (pair for each in parcels for pair in zip(*each.to_pydict().values(), strict=True))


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
    if step.tasks_keep_secrets:
        return False
    log.info("Spark's network is not encrypted, so only the driver talks to the database.")
    return True

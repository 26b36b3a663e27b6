"""Bring rows that belong together into one task.

Spark shuffles one row for each slice of a batch, and that row holds the slice as bytes. This is
many times quicker than shuffling the rows in it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.rows.arrow_rows import (
    ROWS_A_BATCH,
    ArrowRows,
    Batches,
    SparkPlan,
    conform,
    deserialize,
    serialize,
)

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# A route gives each row a whole number, and the row's partition is that modulo their count.
Route = Callable[[pa.RecordBatch], np.ndarray]
Source = tuple[ArrowRows, Route | None]
Combine = Callable[..., Iterable[pa.Table | pa.RecordBatch]]
# A partition's number, the position of a source, and some of that source's rows.
_Slice = tuple[int, int, pa.RecordBatch]

TO_EVERY_PARTITION = None  # in place of a route

_SLICES = "partition int, source int, content binary"


def shuffle(
    partitions: int, combine: Combine, schema: pa.Schema, *sources: Source, at_once: int = 0
) -> ArrowRows:
    """Send each source's rows to partitions by its route, and call `combine` in each partition.

    `combine` is given one table for each source, with its rows in no particular order, and returns
    tables or batches. It is not called for a partition that was sent nothing. If all sources are
    local, it runs in this process. `at_once` limits how many of Spark's tasks run it.
    """
    receive = partial(_receive, combine, [rows.schema for rows, _ in sources], schema)

    def read() -> Batches:
        slices = defaultdict(list)
        for at, (rows, route) in enumerate(sources):
            for each in _slices(partitions, at, route, rows.batches()):
                slices[each[0]].append(each)
        return receive(each for number in sorted(slices) for each in slices.pop(number))

    def shuffled() -> DataFrame:
        frame = _all_slices(partitions, sources).repartitionById(partitions, "partition")
        return frame.coalesce(at_once) if at_once else frame

    is_local = all(rows.is_local for rows, _ in sources)
    plan = SparkPlan(shuffled, lambda batches: receive(_deserialized(batches)))
    has_plan = any(rows.plan for rows, _ in sources)
    return ArrowRows(schema, read if is_local else None, plan if has_plan else None, is_local)


def join(
    partitions: int, left: ArrowRows, right: ArrowRows, key: str, how: str = "inner"
) -> ArrowRows:
    """Join two tables on the column `key`. `how` is a join type of Arrow's, such as "left semi"."""

    def joined(one: pa.Table, other: pa.Table) -> list[pa.Table]:
        return [one.join(other, key, join_type=how, use_threads=False)]

    (empty,) = joined(left.schema.empty_table(), right.schema.empty_table())
    return shuffle(partitions, joined, empty.schema, (left, by_hash(key)), (right, by_hash(key)))


def aggregate(
    partitions: int, rows: ArrowRows, keys: Sequence[str], column: str, function: str
) -> ArrowRows:
    """Return the distinct `keys`, each with the "sum", "min" or "max" of `column` in its rows."""

    def grouped(table: pa.Table) -> list[pa.Table]:
        found = table.group_by(keys, use_threads=False).aggregate([(column, function)])
        return [found.rename_columns({f"{column}_{function}": column})]

    rows = rows.select(*keys, column)
    return shuffle(partitions, grouped, rows.schema, (rows, by_hash(keys[0])))


def by_number(column: str) -> Route:
    """Route each row to the partition whose number it holds in this column."""
    return lambda batch: batch[column].to_numpy()


def by_hash(column: str) -> Route:
    """Route the rows with equal values in this column to the same partition."""
    return lambda batch: hashes_of(batch[column])


def hashes_of(values: pa.Array) -> np.ndarray:
    """Hash whole numbers or texts, with the same result in every process."""
    from pandas.util import hash_array

    filled = pc.fill_null(values, pa.scalar(0).cast(values.type))
    return hash_array(filled.to_numpy(zero_copy_only=False), categorize=False)


def _slices(
    partitions: int, source: int, route: Route | None, batches: Batches
) -> Iterator[_Slice]:
    for batch in batches:
        if route is None or partitions == 1:
            yield from ((number, source, batch) for number in range(partitions))
            continue
        # NumPy sorts the smallest integer types by radix, which is much quicker.
        numbers = (route(batch) % partitions).astype(np.min_scalar_type(partitions))
        ordered, sizes = batch.take(numbers.argsort(kind="stable")), np.bincount(numbers)
        starts = sizes.cumsum() - sizes
        for number in np.flatnonzero(sizes).tolist():
            yield number, source, ordered.slice(starts[number], sizes[number])


def _all_slices(partitions: int, sources: Sequence[Source]) -> DataFrame:
    """Return the slices of all sources. Rows that only this process holds are sent in the plan."""
    frames: list[DataFrame] = []
    own: list[pa.RecordBatch] = []
    for at, (rows, route) in enumerate(sources):
        send = partial(_serialized, partial(_slices, partitions, at, route))
        if rows.plan:
            frames.append(rows.plan.then(send).frame(_SLICES))
        else:
            own += send(rows.batches())
    if own:
        frames.append(frames[0].sparkSession.createDataFrame(pa.Table.from_batches(own)))
    return reduce(lambda one, other: one.unionByName(other), frames)


def _serialized(slices: Callable[[Batches], Iterator[_Slice]], batches: Batches) -> Batches:
    for number, source, rows in slices(batches):
        numbers = (pa.array([each], pa.int32()) for each in (number, source))
        yield pa.record_batch([*numbers, serialize(rows)], ["partition", "source", "content"])


def _deserialized(batches: Batches) -> Iterator[_Slice]:
    for batch in batches:
        for number, source, content in zip(*batch.columns, strict=True):
            yield number.as_py(), source.as_py(), deserialize(content)


def _receive(
    combine: Combine, schemas: list[pa.Schema], schema: pa.Schema, slices: Iterable[_Slice]
) -> Batches:
    """Call `combine` on each partition in turn. A partition's slices must be consecutive."""
    for _, own in groupby(slices, itemgetter(0)):
        # No variable holds the tables, so their memory is freed once `combine` lets go of them.
        for rows in combine(*_tables(schemas, own)):
            batches = pa.table(rows).to_batches(ROWS_A_BATCH)
            yield from (conform(batch, schema) for batch in batches if len(batch))


def _tables(schemas: list[pa.Schema], slices: Iterable[_Slice]) -> list[pa.Table]:
    batches: list[list[pa.RecordBatch]] = [[] for _ in schemas]
    for _, source, rows in slices:
        batches[source].append(rows)
    return list(map(pa.Table.from_batches, batches, schemas))

"""Rows that stay in Arrow: a chain of functions on batches, which runs as one call in each task.

Spark turns each batch that it is handed into its own rows, and back again for the next function.
Here the JVM sees rows only where `frame` asks for them.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

T = TypeVar("T")

Batches = Iterator[pa.RecordBatch]
Work = Callable[[Batches], Iterable[pa.RecordBatch]]


def arrow_schema(schema: StructType) -> pa.Schema:
    return to_arrow_schema(schema, timezone="UTC")


@dataclass(frozen=True)
class ArrowRows:
    """What `work` yields in each partition of `source`. Nothing runs until the rows are used."""

    source: DataFrame
    work: Work
    schema: StructType
    # For rows that are too few to be worth a task: the source's batches, which the driver has.
    at_hand: list[pa.RecordBatch] | None = None

    @classmethod
    def of(cls, frame: DataFrame) -> "ArrowRows":
        names = frame.schema.names
        if all(name.isidentifier() for name in names):
            return cls(frame, iter, frame.schema)
        # Spark would take a dot in a name for a path, as it hands the column to Python.
        plain = frame.toDF(*(f"c{at}" for at in range(len(names))))
        return cls(plain, lambda rows: (each.rename_columns(names) for each in rows), frame.schema)

    @classmethod
    def in_tasks(
        cls, spark: SparkSession, tasks: int, read: Work, schema: StructType, is_light: bool
    ) -> "ArrowRows":
        """What `read` yields for each task's number, its `id`. One light task is the driver's."""
        at_hand = [pa.record_batch({"id": [0]})] if tasks == 1 and is_light else None
        return cls(spark.range(tasks, numPartitions=tasks), read, schema, at_hand)

    def table(self) -> pa.Table:
        """All the rows, on the driver."""
        batches = [batch for task in self.gather(list) for batch in task]
        return pa.Table.from_batches(batches, None if batches else arrow_schema(self.schema))

    def map(self, work: Work, schema: StructType | str) -> "ArrowRows":
        """Like `mapInArrow`: `work` is called once in each task, with all of its batches."""
        before = self.work
        if isinstance(schema, str):
            schema = self.source.sparkSession.createDataFrame([], schema).schema
        return replace(self, work=lambda batches: work(iter(before(batches))), schema=schema)

    def where(self, condition: pc.Expression) -> "ArrowRows":
        def kept(batches: Batches) -> Batches:
            return (b for each in batches for b in pa.table(each).filter(condition).to_batches())

        return self.map(kept, self.schema)

    def without(self, column: str) -> "ArrowRows":
        schema = StructType([each for each in self.schema if each.name != column])
        return self.map(lambda batches: (each.drop_columns(column) for each in batches), schema)

    def frame(self) -> DataFrame:
        work = self.work
        if work is iter:
            return self.source
        return self.source.mapInArrow(lambda batches: iter(work(batches)), self.schema)

    def gather(self, answer: Callable[[Batches], T]) -> list[T]:
        """What `answer` returns in each task, in the order of the tasks. It may get no batch."""
        work = self.work
        if self.at_hand is not None:
            return [answer(iter(work(iter(self.at_hand))))]

        def run(batches: Batches) -> Batches:
            yield pa.record_batch({"answer": [pickle.dumps(answer(iter(work(batches))))]})

        answers = self.source.mapInArrow(run, "answer binary").toArrow()["answer"]
        return [pickle.loads(each.as_buffer()) for each in answers]


class Shared(Generic[T]):
    """A value for tasks to use. It is pickled once, however many functions hold it."""

    def __init__(self, value: T) -> None:
        self._content = pickle.dumps(value)

    @cached_property
    def value(self) -> T:
        return pickle.loads(self._content)

    def __getstate__(self) -> dict[str, Any]:
        return {"_content": self._content}

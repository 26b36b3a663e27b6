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
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

T = TypeVar("T")

Batches = Iterator[pa.RecordBatch]
Work = Callable[[Batches], Iterable[pa.RecordBatch]]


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

    def map(self, work: Work, schema: StructType | str) -> "ArrowRows":
        """Like `mapInArrow`: `work` is called once in each task, with all of its batches."""
        before = self.work
        if isinstance(schema, str):
            schema = self.source.sparkSession.createDataFrame([], schema).schema
        return replace(self, work=lambda batches: work(iter(before(batches))), schema=schema)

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

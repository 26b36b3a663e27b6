"""A table whose rows are worked on as batches of Arrow, in this process or in Spark's tasks.

A job chains functions on batches, and does not know where they will run. Spark only carries whole
batches as bytes, so the JVM never turns them into rows of its own. PySpark is imported only when
Spark is needed.
"""

from __future__ import annotations

import gc
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructType

T = TypeVar("T")

Batches = Iterator[pa.RecordBatch]
Work = Callable[[Batches], Iterable[pa.RecordBatch]]

# The most rows that a function is given at once. More would save calls and cost memory.
ROWS_A_BATCH = 65_536


@dataclass(frozen=True)
class SparkPlan:
    """A recipe for Spark's tasks, each of which applies `work` to its partition of `source()`."""

    source: Callable[[], DataFrame]
    work: Work = iter

    def then(self, work: Work) -> SparkPlan:
        return SparkPlan(self.source, partial(_one_after_another, self.work, work))

    def frame(self, schema: Any) -> DataFrame:
        """Return the rows as a DataFrame with this Spark schema."""
        work = self.work

        def in_task(batches: Batches) -> Batches:
            _freeze_imports(len(sys.modules))
            return iter(work(batches))

        return self.source().mapInArrow(in_task, schema)


@dataclass(frozen=True)
class ArrowRows:
    """A lazy table: nothing is read or computed until it is used, and each use repeats that."""

    schema: pa.Schema
    read: Callable[[], Iterable[pa.RecordBatch]] | None  # None if only Spark can get the rows
    plan: SparkPlan | None = None  # None if only this process can get the rows
    is_local: bool = True  # whether they are worked on in this process

    @classmethod
    def of(cls, table: pa.Table) -> ArrowRows:
        """Wrap a table that this process holds."""
        return cls(table.schema, partial(table.to_batches, ROWS_A_BATCH))

    @classmethod
    def of_frame(cls, frame: DataFrame) -> ArrowRows:
        """Wrap a DataFrame."""
        from pyspark.sql.pandas.types import to_arrow_schema

        fields = to_arrow_schema(frame.schema, timezone="UTC")
        schema = pa.schema(each.with_nullable(True) for each in fields)
        # Spark would take a dot in a name for a path, as it hands the column to Python.
        plain = frame.toDF(*(f"c{at}" for at in range(len(schema))))
        rows = cls(schema, None, SparkPlan(lambda: plain), is_local=False)
        return rows.map_each(lambda batch: batch.rename_columns(schema.names), schema)

    def frame(self) -> DataFrame:
        """Return the rows as a DataFrame, which starts Spark."""
        from pyspark.sql.pandas.types import from_arrow_schema

        assert self.plan is not None
        return self.plan.frame(from_arrow_schema(self.schema, prefer_timestamp_ntz=True))

    def map(self, work: Work, schema: pa.Schema | StructType | str) -> ArrowRows:
        """Call `work` once in each task, with all of its batches. None of them is empty.

        The schema of what it yields may also be given as Spark writes one, which starts Spark.
        """
        if not isinstance(schema, pa.Schema):
            schema = self.of_frame(self.frame().sparkSession.createDataFrame([], schema)).schema
        read, checked = self.read, partial(_with_schema, work, schema)
        return ArrowRows(
            schema,
            (lambda: checked(iter(read()))) if read else None,
            self.plan.then(checked) if self.plan else None,
            self.is_local,
        )

    def map_each(
        self, change: Callable[[pa.RecordBatch], pa.RecordBatch], schema: pa.Schema
    ) -> ArrowRows:
        """Call `change` with each batch. Of the columns that it returns, the schema's are kept."""
        return self.map(partial(map, change), schema)

    def where(self, condition: pc.Expression) -> ArrowRows:
        def kept(batches: Batches) -> Batches:
            return (b for each in batches for b in pa.table(each).filter(condition).to_batches())

        return self.map(kept, self.schema)

    def select(self, /, *columns: str, **renamed: str) -> ArrowRows:
        """Keep these columns. `new="old"` keeps the column `old` under the name `new`."""
        sources = {name: name for name in columns} | renamed
        schema = pa.schema((new, self.schema.field(old).type) for new, old in sources.items())
        old = list(sources.values())
        return self.map_each(lambda b: pa.record_batch(b.select(old).columns, schema), schema)

    def without(self, *columns: str) -> ArrowRows:
        return self.select(*(name for name in self.schema.names if name not in columns))

    def gather(self, answer: Callable[[Batches], T]) -> list[T]:
        """Call `answer` on each task's batches, which may be none, and return all the answers."""
        if self.is_local:
            return [answer(self.batches())]

        def pickled(batches: Batches) -> Batches:
            yield pa.record_batch({"answer": [pickle.dumps(answer(batches))]})

        assert self.plan is not None
        answers = self.plan.then(pickled).frame("answer binary").toArrow()["answer"]
        return [pickle.loads(each.as_buffer()) for each in answers]

    def table(self) -> pa.Table:
        """Bring all the rows into this process."""
        batches = [batch for task in self.gather(list) for batch in task]
        return pa.Table.from_batches(batches, self.schema)

    def batches(self) -> Batches:
        """Compute the rows in this process, one batch at a time, however many there are."""
        assert self.read is not None
        return filter(len, self.read())

    @contextmanager
    def cached(self) -> Iterator[ArrowRows]:
        """Compute the rows once for several uses, and keep them in memory or on the executors."""

        @cache
        def stored() -> DataFrame:
            from pyspark import StorageLevel

            assert self.plan is not None
            frame = self.plan.then(_serialized).frame("content binary")
            releases.callback(frame.persist(StorageLevel.DISK_ONLY).unpersist)
            return frame

        with ExitStack() as releases:
            read = cache(lambda: list(self.batches())) if self.is_local else self.read
            plan = SparkPlan(stored, _deserialized) if self.plan else None
            yield replace(self, read=read, plan=plan)


class Shared(Generic[T]):
    """A large value for tasks to read as `.value`. It is pickled once, and only for Spark."""

    def __init__(self, value: T) -> None:
        self.value = value

    @cached_property
    def _content(self) -> bytes:
        return pickle.dumps(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._content,)


def with_columns(schema: pa.Schema, **types: pa.DataType) -> pa.Schema:
    """Return the schema with these columns added at its end."""
    return pa.schema([*schema, *types.items()])


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Give a batch the schema's columns, in its order and with its types."""
    ordered = batch if batch.schema.names == schema.names else batch.select(schema.names)
    return ordered if ordered.schema == schema else ordered.cast(schema)


def serialize(batch: pa.RecordBatch) -> pa.Array:
    """Return an array whose one value is the batch as bytes."""
    content = pa.BufferOutputStream()
    with pa.ipc.new_stream(content, batch.schema) as writer:
        writer.write(batch)
    return pa.array([content.getvalue().to_pybytes()])


def deserialize(content: pa.BinaryScalar) -> pa.RecordBatch:
    return pa.ipc.open_stream(content.as_buffer()).read_next_batch()


@cache
def _freeze_imports(modules: int) -> None:
    """Hide what a worker has imported from the garbage collector, once for each count of modules.

    PySpark collects garbage after every task. Going through the objects of pandas, SciPy and
    scikit-learn each time would take as long as all the tasks' own work.
    """
    gc.freeze()


def _serialized(batches: Batches) -> Batches:
    return (pa.record_batch({"content": serialize(batch)}) for batch in batches)


def _deserialized(stored: Batches) -> Batches:
    return (deserialize(content) for batch in stored for content in batch["content"])


def _unpickled(content: bytes) -> Shared[Any]:
    return Shared(pickle.loads(content))


def _one_after_another(first: Work, second: Work, batches: Batches) -> Iterable[pa.RecordBatch]:
    return second(filter(len, first(batches)))


def _with_schema(work: Work, schema: pa.Schema, batches: Batches) -> Batches:
    return (conform(batch, schema) for batch in work(filter(len, batches)) if len(batch))

"""The scaled space that the rows lie in, cut into blocks that one task each can search."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.neighbors.blocks import Blocks
from peakflow.friends.jobs.features import values_of
from peakflow.friends.jobs.survey import numbered
from peakflow.friends.summaries import CentersSummary
from peakflow.spark.arrow_rows import ArrowRows
from peakflow.spark.step import Step

Rows: TypeAlias = pa.Table | pa.RecordBatch

# Up to this many rows, one task finishes before several could exchange the rows near their borders.
# A higher limit needs more memory in that task.
_ROWS_WORTH_CUTTING = 250_000
# The rows that a task hands back at once. More would save calls and cost the JVM memory.
_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class PartitionedSpace:
    """The feature columns' names, their scaling, and the blocks of the scaled space."""

    names: list[str]
    scaling: Scaling
    blocks: Blocks
    chained: bool = True  # a row may join a group through other rows, and not only a landmark

    @classmethod
    def load(cls, step: Step) -> "PartitionedSpace":
        """Rebuild the space from what `find_centers` left in a step's input."""
        found = step.upstream(CentersSummary)
        names, scaling = numbered(len(found.columns)), Scaling(**found.scaling)
        landmarks = step.input.read_small("decision_graph")
        points, weights = scaling(values_of(landmarks, names)), landmarks["weight"].to_numpy()
        count = step.size_for(found.rows if found.rows > _ROWS_WORTH_CUTTING else 1)
        return cls(names, scaling, Blocks(points, weights, count), found.chained)

    def points(self, rows: Rows) -> np.ndarray:
        return self.scaling(values_of(rows, self.names))

    def address(self, rows: DataFrame) -> DataFrame:
        """Add each row's `block`."""

        def addressed(batch: pa.RecordBatch) -> pa.RecordBatch:
            copies, blocks = self.blocks.within_radius(self.points(batch), np.zeros(len(batch)))
            return batch.take(copies).append_column("block", pa.array(blocks))

        schema = StructType([*rows.schema]).add("block", "integer")
        return rows.mapInArrow(lambda batches: map(addressed, batches), schema)

    def in_blocks(
        self,
        frames: list[DataFrame],
        work: Callable[[pa.Table], Iterable[Rows]],
        schema: StructType | str,
        count: int | None = None,
    ) -> DataFrame:
        return self.by_block(frames, work, schema, count).frame()

    def by_block(
        self,
        frames: list[DataFrame],
        work: Callable[[pa.Table], Iterable[Rows]],
        schema: StructType | str,
        count: int | None = None,
    ) -> ArrowRows:
        """Call `work` on the rows of each `block` in the frames. Missing columns are NULL.

        With a `count`, the caller has numbered so many blocks of its own.
        """

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            if batches := list(batches):
                for rows in work(pa.Table.from_batches(batches).combine_chunks()):
                    yield from pa.table(rows).to_batches(max_chunksize=_BATCH_ROWS)

        rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
        count = count or self.blocks.count
        # By id, since hashing would put two blocks in one task and none in the next.
        rows = rows.repartitionById(count, "block") if count > 1 else rows.coalesce(1)
        return ArrowRows.of(rows).map(run, schema)

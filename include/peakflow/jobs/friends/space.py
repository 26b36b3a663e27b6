"""The scaled space that the rows lie in, cut into blocks that one task each can search."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import IntegerType, StructType

from peakflow.jobs.friends.features import feature_names, values_of
from peakflow.jobs.step import Step
from peakflow.kernels.friends.blocks import Blocks
from peakflow.kernels.friends.scaling import Scaling

Rows: TypeAlias = pa.Table | pa.RecordBatch


@dataclass(frozen=True)
class Space:
    names: list[str]
    scaling: Scaling
    blocks: Blocks

    @classmethod
    def load(cls, step: Step) -> "Space":
        """The space that `find_centers` left in a step's input."""
        found = step.upstream("find_centers")
        names, scaling = feature_names(len(found["columns"])), Scaling(**found["scaling"])
        landmarks = step.input.read_small("decision_graph")
        points, weights = scaling(values_of(landmarks, names)), landmarks["weight"].to_numpy()
        return cls(names, scaling, Blocks(points, weights, step.size_for(found["rows"])))

    def points(self, rows: Rows) -> np.ndarray:
        return self.scaling(values_of(rows, self.names))

    def address(self, rows: DataFrame, radius: str | None = None) -> DataFrame:
        """Add each row's `block`. Given a column, copy the row to every block within so much."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                radii = batch[radius].to_numpy() if radius else np.zeros(len(batch))
                copies, blocks = self.blocks.touched(self.points(batch), radii)
                yield batch.take(copies).append_column("block", pa.array(blocks))

        return rows.mapInArrow(run, StructType([*rows.schema]).add("block", IntegerType()))

    def in_blocks(
        self,
        frames: list[DataFrame],
        work: Callable[[pa.Table], Iterable[Rows]],
        schema: StructType | str,
    ) -> DataFrame:
        """Give `work` all the addressed rows of one block at a time. Missing columns are NULL."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            if batches := list(batches):
                for rows in work(pa.Table.from_batches(batches).combine_chunks()):
                    yield from pa.table(rows).to_batches(max_chunksize=100_000)

        rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
        count = self.blocks.count
        # By id, since hashing would put two blocks in one task and none in the next.
        rows = rows.repartitionById(count, "block") if count > 1 else rows.coalesce(1)
        return rows.mapInArrow(run, schema)

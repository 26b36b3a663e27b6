"""The scaled space that the rows lie in, cut into blocks that one task each can search."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.neighbors.blocks import Blocks
from peakflow.friends.jobs.features import values_of
from peakflow.friends.jobs.survey import numbered
from peakflow.friends.summaries import CentersSummary
from peakflow.spark.step import Step

Rows: TypeAlias = pa.Table | pa.RecordBatch

# A row of up to so many columns is the unit of work. A wider one costs in proportion.
_FEW_COLUMNS = 5


def size_for_users(step: Step, rows: int, columns: int) -> int:
    """Choose the number of partitions for a table of users."""
    return step.size_for(rows, max(1, columns / _FEW_COLUMNS))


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
        count = size_for_users(step, found.rows, len(names))
        return cls(names, scaling, Blocks(points, weights, count), found.chained)

    def points(self, rows: Rows) -> np.ndarray:
        return self.scaling(values_of(rows, self.names))

    def block_of(self, rows: Rows) -> np.ndarray:
        """Return the block that each row lies in."""
        positions, blocks = self.blocks.within_radius(self.points(rows), np.zeros(len(rows)))
        return blocks[positions.argsort()]

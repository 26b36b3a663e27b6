"""Cut the scaled space of the rows into blocks, each small enough for one task to search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from peakflow.friends.algorithm.neighbors.blocks import Blocks

Rows: TypeAlias = pa.Table | pa.RecordBatch


def numbered(width: int) -> list[str]:
    """Return the features' names in files: `x0`, `x1`, ... A source's own names may be unsafe."""
    return [f"x{at}" for at in range(width)]


def values_of(rows: Rows, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([rows[name].to_numpy(zero_copy_only=False) for name in names])


@dataclass(frozen=True)
class PartitionedSpace:
    """Holds the feature columns' names, their scaling, and the blocks of the scaled space."""

    names: list[str]
    scaling: Any  # a `Scaling`, or any function from values to points
    blocks: Blocks
    chained: bool = True  # whether a row may join a group through rows that are not landmarks

    def points(self, rows: Rows) -> np.ndarray:
        return self.scaling(values_of(rows, self.names))

    def block_of(self, rows: Rows) -> np.ndarray:
        """Return the block that each row lies in."""
        positions, blocks = self.blocks.within_radius(self.points(rows), np.zeros(len(rows)))
        return blocks[positions.argsort()]

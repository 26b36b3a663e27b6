"""The index behind every neighbour search: a k-d tree for few columns, brute force for many."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

# The most cells in one working array. More would save calls and cost memory.
WORKING_CELLS = 3_000_000
# The most queries in one matrix product. More would save calls and fit the CPU's cache less well.
QUERIES_AT_ONCE = 128
# Up to this many candidates, one pass for each is faster than a partial sort.
_FEW_CANDIDATES = 4
# Shrinks a squared length by more than rounding can add to it, to keep a lower bound safe.
_ROUNDING_SHRINK = 1 - 1e-12


@dataclass(frozen=True)
class IndexTuning:
    """Says how to build an index. With more than `tree_columns`, brute force beats a k-d tree."""

    tree_columns: int
    leaf_size: int
    balanced: bool


# The landmarks are few, so brute force pays off early and a balanced tree is cheap to build.
FOR_LANDMARKS = IndexTuning(tree_columns=12, leaf_size=10, balanced=True)
# A block's rows are many, so brute force costs more, and a quick build beats a perfect tree.
FOR_ROWS = IndexTuning(tree_columns=16, leaf_size=24, balanced=False)


class Candidates(NamedTuple):
    """Holds the points found for each query, nearest first. Ties are broken arbitrarily."""

    point: np.ndarray
    distance: np.ndarray
    bound: np.ndarray  # for each query, no point that was left out is nearer than this


class TreeIndex:
    """Finds the nearest points with a k-d tree."""

    def __init__(self, points: np.ndarray, tuning: IndexTuning) -> None:
        self._tree = KDTree(points, leafsize=tuning.leaf_size, balanced_tree=tuning.balanced)

    def query(self, queries: np.ndarray, count: int) -> Candidates:
        distance, point = (found.reshape(-1, count) for found in self._tree.query(queries, count))
        return Candidates(point, distance, distance[:, -1].copy())


class BruteForceIndex:
    """Ranks all points by a matrix product, and then measures the nearest ones directly."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = points
        # Products of coordinates that are centred lose fewer digits.
        self._origin = np.quantile(points, 0.5, axis=0, method="lower")
        centered = points - self._origin
        # |a - b|² / 2 = (a, 1)·(-b, |b|² / 2) + |a|² / 2, whose last term is the same for every b.
        self._factors = np.column_stack([-centered, np.einsum("ij,ij->i", centered, centered) / 2])

    def query(self, queries: np.ndarray, count: int) -> Candidates:
        cells_per_query = max(len(self._points), count * queries.shape[1])
        step = np.clip(WORKING_CELLS // cells_per_query, 1, QUERIES_AT_ONCE)
        chunks = [self._rank(queries[at : at + step], count) for at in range(0, len(queries), step)]
        return Candidates(*map(np.concatenate, zip(*chunks, strict=True)))

    def _rank(self, queries: np.ndarray, count: int) -> Candidates:
        centered = queries - self._origin
        scores = np.column_stack([centered, np.ones(len(queries))]) @ self._factors.T
        point, last = _least(scores, count)
        squared_bound = 2 * last + _ROUNDING_SHRINK * np.square(centered).sum(axis=1)
        distance = np.linalg.norm(self._points[point] - queries[:, None], axis=2)
        order = np.lexsort((point, distance))
        return Candidates(
            np.take_along_axis(point, order, axis=1),
            np.take_along_axis(distance, order, axis=1),
            np.sqrt(_ROUNDING_SHRINK * squared_bound.clip(0)),
        )


def _least(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of each row's `count` least scores, and the last. Alters `scores`."""
    rows = np.arange(len(scores))
    if count > _FEW_CANDIDATES:
        point = np.argpartition(scores, count - 1)[:, :count]
        return point, scores[rows, point[:, -1]]
    point = np.empty((len(scores), count), dtype=np.intp)
    for place in range(count):
        point[:, place] = least = scores.argmin(axis=1)
        last = scores[rows, least]
        scores[rows, least] = np.inf
    return point, last


def build_index(points: np.ndarray, tuning: IndexTuning) -> TreeIndex | BruteForceIndex:
    """Build the index that is faster for this number of columns."""
    if points.shape[1] <= tuning.tree_columns:
        return TreeIndex(points, tuning)
    return BruteForceIndex(points)

"""Exact nearest-neighbour search, whose answer does not depend on which other points are there."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

# Distances this close, relatively, may be misjudged by rounding, so searches look past them.
ROUNDING_SLACK = 1 + 1e-9
# Past this many columns a k-d tree visits most points, and matrix products are faster.
_TREE_COLUMNS = 16
_CELLS = 2_000_000  # the size of a working array

_Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Pairs:
    """Queries and the points found for them, ordered by query, then distance, then point."""

    query: np.ndarray
    point: np.ndarray
    distance: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        """Where each query's pairs begin."""
        return np.flatnonzero(np.diff(self.query, prepend=-1))


class NeighborSearch:
    """Searches among distinct points, each of which stands for `sizes` rows."""

    def __init__(self, points: np.ndarray, sizes: np.ndarray | None = None) -> None:
        self._sizes = np.ones(len(points), dtype=np.intp) if sizes is None else sizes
        self._index = _Tree(points) if points.shape[1] <= _TREE_COLUMNS else _Products(points)

    def nearest(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each query's nearest point, the first of them if several tie, and its distance."""
        pairs = self.nearest_with_ties(queries, np.ones(len(queries), dtype=np.intp))
        starts = pairs.starts
        return pairs.point[starts], pairs.distance[starts]

    def nearest_with_ties(self, queries: np.ndarray, needs: np.ndarray) -> Pairs:
        """The nearest points that hold the rows a query `needs`, and all that tie with the last."""
        found = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
        pending, count = np.arange(len(queries)), 0
        while len(pending):
            count = min(max(2 * count, needs[pending].min() + 1), len(self._sizes))
            unsettled = []
            for chunk in np.array_split(pending, -(-len(pending) * count // _CELLS)):
                point, distance, taken = self._try(queries[chunk], needs[chunk], count)
                found.append((np.repeat(chunk, taken.sum(axis=1)), point[taken], distance[taken]))
                unsettled.append(chunk[~taken[:, 0]])
            pending = np.concatenate(unsettled)
        query, point, distance = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(query, kind="stable")
        return Pairs(query[order], point[order], distance[order])

    def _try(self, queries: np.ndarray, needs: np.ndarray, count: int) -> _Candidates:
        """`count` candidates a query, and which to take: none, if more must be looked at."""
        point, distance, beyond = self._index.candidates(queries, count)
        mixed = (distance[:, 1:] <= distance[:, :-1]).any(axis=1)
        order = np.lexsort((point[mixed], distance[mixed]))
        point[mixed] = np.take_along_axis(point[mixed], order, axis=1)
        distance[mixed] = np.take_along_axis(distance[mixed], order, axis=1)
        enough = np.cumsum(self._sizes[point], axis=1) >= needs[:, None]
        reach = np.where(enough, distance, np.inf).min(axis=1)
        settled = (beyond > reach * ROUNDING_SLACK) | (count == len(self._sizes))
        return point, distance, (distance <= reach[:, None]) & settled[:, None]


class _Tree:
    def __init__(self, points: np.ndarray) -> None:
        self._tree = KDTree(points, leafsize=24, balanced_tree=False)

    def candidates(self, queries: np.ndarray, count: int) -> _Candidates:
        """Near points, their distances, and a distance that no other point is nearer than."""
        distance, point = (found.reshape(-1, count) for found in self._tree.query(queries, count))
        return point, distance, distance[:, -1].copy()


class _Products:
    # |a - b|² = |a|² + |b|² - 2 a·b. With the squares shrunk by more than rounding can
    # amount to, that is a lower bound, and the distances themselves are measured directly.
    _SHRINK = 1 - 1e-12

    def __init__(self, points: np.ndarray) -> None:
        self._points = points
        self._origin = np.median(points, axis=0)
        moved = points - self._origin
        self._terms = np.vstack([-2 * moved.T, self._SHRINK * np.square(moved).sum(axis=1)])

    def candidates(self, queries: np.ndarray, count: int) -> _Candidates:
        step = max(1, _CELLS // max(len(self._points), count * queries.shape[1]))
        chunks = [self._rank(queries[at : at + step], count) for at in range(0, len(queries), step)]
        point, distance, beyond = map(np.concatenate, zip(*chunks, strict=True))
        return point, distance, beyond

    def _rank(self, queries: np.ndarray, count: int) -> _Candidates:
        moved = queries - self._origin
        bounds = np.column_stack([moved, np.ones(len(moved))]) @ self._terms
        point = np.argpartition(bounds, count - 1)[:, :count].copy()
        last = bounds[np.arange(len(moved)), point[:, -1]]
        beyond = np.sqrt(np.maximum(last + self._SHRINK * np.square(moved).sum(axis=1), 0))
        distance = np.sqrt(np.square(self._points[point] - queries[:, None]).sum(axis=2))
        return point, distance, beyond

"""Exact nearest-neighbour search. It returns all ties, so partitioning cannot change a result."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.neighbors.index import FOR_ROWS, WORKING_CELLS, build_index

# Rounding can misorder distances within this ratio, so a search looks that much farther. A larger
# ratio would only cost time.
ROUNDING_SLACK = 1 + 1e-9


@dataclass(frozen=True)
class Pairs:
    """Queries and the points found for them, ordered by query, then distance, then point."""

    query: np.ndarray
    point: np.ndarray
    distance: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        """The index of each query's first pair."""
        return np.flatnonzero(np.diff(self.query, prepend=-1))


class NeighborSearch:
    """Searches among distinct points, each of which stands for `sizes` rows."""

    def __init__(self, points: np.ndarray, sizes: np.ndarray | None = None) -> None:
        self._sizes = np.ones(len(points), dtype=np.intp) if sizes is None else sizes
        self._index = build_index(points, FOR_ROWS)

    def nearest(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's nearest point and its distance. A tie goes to the first point."""
        pairs = self.nearest_with_ties(queries, np.ones(len(queries), dtype=np.intp))
        starts = pairs.starts
        return pairs.point[starts], pairs.distance[starts]

    def nearest_with_ties(self, queries: np.ndarray, needs: np.ndarray) -> Pairs:
        """Find the nearest points that hold `needs` rows, and all points that tie with the last."""
        found = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
        pending, count = np.arange(len(queries)), 0
        while len(pending):
            count = min(max(2 * count, needs[pending].min() + 1), len(self._sizes))
            unsettled = []
            for chunk in np.array_split(pending, -(-len(pending) * count // WORKING_CELLS)):
                point, distance, taken = self._try(queries[chunk], needs[chunk], count)
                found.append((np.repeat(chunk, taken.sum(axis=1)), point[taken], distance[taken]))
                unsettled.append(chunk[~taken[:, 0]])
            pending = np.concatenate(unsettled)
        query, point, distance = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(query, kind="stable")
        return Pairs(query[order], point[order], distance[order])

    def _try(self, queries: np.ndarray, needs: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
        """Fetch `count` candidates per query, and mark those to keep.

        No candidate is marked for a query whose answer may lie beyond its candidates.
        """
        point, distance, bound = self._index.query(queries, count)
        mixed = (distance[:, 1:] <= distance[:, :-1]).any(axis=1)
        order = np.lexsort((point[mixed], distance[mixed]))
        point[mixed] = np.take_along_axis(point[mixed], order, axis=1)
        distance[mixed] = np.take_along_axis(distance[mixed], order, axis=1)
        enough = np.cumsum(self._sizes[point], axis=1) >= needs[:, None]
        reach = np.where(enough, distance, np.inf).min(axis=1)
        settled = (bound > reach * ROUNDING_SLACK) | (count == len(self._sizes))
        return point, distance, (distance <= reach[:, None]) & settled[:, None]

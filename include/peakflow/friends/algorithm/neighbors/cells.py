"""Approximate search in many axes: a query looks only in the k-means cells nearest to it.

This is an inverted file (Sivic and Zisserman, 2003), arranged as one matrix product for each cell.
"""

import math
from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from peakflow.friends.algorithm.neighbors.graph import members_of
from peakflow.friends.algorithm.neighbors.search import Pairs

# k-means is fitted on this many points per cell, for this many steps. More barely improve it.
_POINTS_A_CELL, _STEPS = 100, 8
# The rows of one matrix product. More would save calls and fit the CPU's cache less well.
_ROWS_AT_ONCE = 256
# Coordinates are clipped here, in units of the usual spread, so that squares fit single precision.
_FARTHEST = 1e12


class CellSearch:
    """Searches among distinct points. The same calls give the same answers."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = points
        self.cells = math.isqrt(len(points)) // 2
        drawn = np.random.default_rng(0).permutation(len(points))[: _POINTS_A_CELL * self.cells]
        self._origin = np.median(points[drawn], axis=0)
        self._unit = np.median(np.abs(points[drawn] - self._origin).max(axis=1))
        self._single = np.vstack([self._to_single(points[rows]) for rows in _batches(len(points))])
        # One thread is used, because several would sum in a varying order and round differently.
        with threadpool_limits(1):
            means = KMeans(self.cells, init="random", n_init=1, max_iter=_STEPS, random_state=0)
            self._centers = means.fit(self._single[drawn].astype(float)).cluster_centers_
            self._members = members_of(self._nearest_cells(self._single, 1)[:, 0])
        self._centers = self._centers[: len(self._members)]
        self.cells = len(self._members)

    def nearest(self, asking: np.ndarray, needs: np.ndarray, probes: int) -> Pairs:
        """Find up to `needs` points near each of the points `asking`, searching `probes` cells."""
        queries, bounds = self._to_single(asking), np.full(len(asking), np.inf, np.float32)
        best: list[np.ndarray] = [np.empty(0, kind) for kind in (np.intp, np.intp, np.float32)]
        with threadpool_limits(1):
            cells, start = self._nearest_cells(queries, probes), 0
            # The nearest cells are searched first, so that their distances rule out most farther
            # points.
            while start < probes:
                stop = 4 * start + 1
                found = self._scan(queries, needs, bounds, cells[:, start:stop])
                query, point, square = map(np.concatenate, zip(best, *found, strict=True))
                # Non-negative floats sort in the same order as their bits do.
                order = np.argsort(query << 32 | square.view(np.uint32), kind="stable")
                place = np.arange(len(order)) - query[order].searchsorted(query[order])
                spare = needs[query[order]] - 1 - place
                last = order[spare == 0]
                bounds[query[last]] = square[last]
                best, start = [each[order[spare >= 0]] for each in (query, point, square)], stop
        return self._measured(asking, best[0], best[1])

    def _to_single(self, points: np.ndarray) -> np.ndarray:
        return ((points - self._origin) / self._unit).clip(-_FARTHEST, _FARTHEST).astype(np.float32)

    def _nearest_cells(self, queries: np.ndarray, count: int) -> np.ndarray:
        half_squares = np.square(self._centers).sum(axis=1) / 2
        cells = np.empty((len(queries), count), np.uint16)
        for rows in _batches(len(queries)):
            scores = half_squares - queries[rows] @ self._centers.T
            cells[rows] = scores.argsort()[:, :count] if count > 1 else scores.argmin(1)[:, None]
        return cells

    def _scan(
        self, queries: np.ndarray, needs: np.ndarray, bounds: np.ndarray, cells: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield (query, point, squared distance) for the points of `cells` within the bounds."""
        for cell, places in enumerate(members_of(cells.ravel())):
            if not len(places) or not len(members := self._members[cell]):
                continue
            # Offsets from the cell's centre are short, so that their products lose few digits.
            center = self._centers[cell].astype(np.float32)
            offsets = self._single[members] - center
            # |a - b|² - |a|² = (a, 1)·(-2b, |b|²)
            factors = np.vstack([-2 * offsets.T, np.einsum("ij,ij->i", offsets, offsets)])
            for batch in _batches(len(places)):
                asking = places[batch] // cells.shape[1]
                own = np.ones((len(asking), len(factors)), np.float32)
                np.subtract(queries[asking], center, out=own[:, :-1])
                squares = np.einsum("ij,ij->i", own[:, :-1], own[:, :-1])
                scores, limits = own @ factors, bounds[asking] - squares
                if len(fresh := np.flatnonzero(np.isinf(limits) & (needs[asking] < len(members)))):
                    limits[fresh] = np.sort(scores[fresh])[
                        range(len(fresh)), needs[asking[fresh]] - 1
                    ]
                row, column = np.divmod(np.flatnonzero(scores <= limits[:, None]), len(members))
                yield asking[row], members[column], np.abs(scores[row, column] + squares[row])

    def _measured(self, asking: np.ndarray, query: np.ndarray, point: np.ndarray) -> Pairs:
        """Measure the pairs in double precision."""
        distance = np.empty(len(query))
        for batch in _batches(len(query)):
            offsets = self._points[point[batch]] - asking[query[batch]]
            distance[batch] = np.linalg.norm(offsets, axis=1)
        order = np.lexsort((point, distance, query))
        return Pairs(query[order], point[order], distance[order])


def _batches(size: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, size, _ROWS_AT_ONCE))

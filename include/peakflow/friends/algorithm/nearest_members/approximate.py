"""Find the nearest members in many axes approximately, searching enough to reach a set recall."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.nearest_members.exact import Recommendations, TieBreakingNeighbors
from peakflow.friends.algorithm.neighbors.cells import CellSearch
from peakflow.friends.algorithm.neighbors.search import ROUNDING_SLACK, Pairs

# Up to this many distinct rows, comparing all pairs is as quick.
EXACT_ROWS = 5_000
# The true recall must be 0.95. Reaching this higher one on a sample of this size assures that.
_SAMPLE, _RECALL = 600, 0.965


class ApproximateNeighbors(TieBreakingNeighbors):
    """Searches one whole group for each member's `count` nearest, leaving out `known` pairs.

    `recall` is the share of a sample's offers that are as near as exact ones, or None if all are
    exact.
    """

    def __init__(
        self,
        points: np.ndarray,
        keys: np.ndarray,
        eligible: np.ndarray,
        count: int,
        known: np.ndarray,
    ) -> None:
        super().__init__(points, keys, eligible)
        self._count, self._known = count, known
        self._probes = 0  # the cells that a user searches; 0 for an exact search
        self.recall = self._calibrate() if len(self._offered_points) > EXACT_ROWS else None

    def share(self, number: int = 0, shares: int = 1) -> Iterator[Recommendations]:
        """Yield share `number` of the offers, which do not depend on the number of `shares`."""
        everyone = np.ones(len(self._keys), dtype=bool)
        return self.offers(everyone, self._count, self._known, slice(number, None, shares))

    def _calibrate(self) -> float | None:
        """Choose the fewest cells that reach the recall on a sample, or else an exact search."""
        firsts = self._equal.firsts
        sample = np.zeros(len(self._keys), dtype=bool)
        sample[firsts[np.argsort(self._keys[firsts])[:_SAMPLE]]] = True
        reach = np.zeros(len(sample))
        for offers in self.offers(sample, self._count, self._known):
            np.maximum.at(reach, offers.user, offers.distance * ROUNDING_SLACK)

        def recall(probes: int) -> float:
            self._probes = probes
            found = self.offers(sample, self._count, self._known)
            hits = [each.distance <= reach[each.user] for each in found]
            return float(np.concatenate(hits).mean())

        cells = self._cells.cells
        enough = bisect_left(range(cells), _RECALL, lo=1, key=recall)
        self._probes = enough if enough < cells else 0
        return recall(enough) if self._probes else None

    @cached_property
    def _cells(self) -> CellSearch:
        return CellSearch(self._points[self._offered_points])

    def _nearest(self, asking: np.ndarray, needs: np.ndarray) -> Pairs:
        if not self._probes:
            return super()._nearest(asking, needs)
        pairs = self._cells.nearest(self._points[asking], needs, self._probes)
        pairs = replace(pairs, point=self._offered_points[pairs.point])
        # Those whose cells hold too few rows, such as users with many friends, search exactly.
        short = np.bincount(pairs.query, self._eligible_counts[pairs.point], len(asking)) < needs
        exact, kept = super()._nearest(asking[short], needs[short]), ~short[pairs.query]
        query = np.append(pairs.query[kept], np.flatnonzero(short)[exact.query])
        order = np.argsort(query, kind="stable")
        point = np.append(pairs.point[kept], exact.point)
        return Pairs(
            query[order], point[order], np.append(pairs.distance[kept], exact.distance)[order]
        )


def mean_recall(groups: list[tuple[int, float | None]]) -> float | None:
    """Average the recall over the users of groups, given as (size, recall), that have one."""
    measured = sorted((size, recall) for size, recall in groups if recall is not None)
    if not measured:
        return None
    sizes, recalls = zip(*measured, strict=True)
    return round(float(np.average(recalls, weights=sizes)), 3)

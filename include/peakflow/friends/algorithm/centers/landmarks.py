"""The landmarks: a capped sample of distinct rows, on which the centres and cores are found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.centers.peaks import Peaks
from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.neighbors.search import NeighborSearch


@dataclass(frozen=True)
class Landmarks:
    """Holds the sampled distinct points, their weights, and the groups found among them."""

    scaling: Scaling
    points: np.ndarray
    weights: np.ndarray
    peaks: Peaks
    complete: bool  # every row of the table equals a landmark
    chained: bool  # whether a row may join a group through rows that are not landmarks

    def place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's group and its gap to the nearest core landmark, or 0 in a core.

        A point is in a core if its nearest landmark is in it, and within that landmark's `spacing`.
        """
        peaks = self.peaks
        landmark, distance = self._search.nearest(points)
        outside = ~peaks.core[landmark] | (distance > peaks.spacing[landmark])
        groups, gaps = peaks.labels[landmark], np.where(outside, distance, 0)
        fringe = ~peaks.core[landmark]
        nearest, gaps[fringe] = self._core_search.nearest(points[fringe])
        groups[fringe] = peaks.labels[self._core[nearest]]
        return groups, gaps

    @cached_property
    def _search(self) -> NeighborSearch:
        return NeighborSearch(self.points)

    @cached_property
    def _core(self) -> np.ndarray:
        """The core landmarks, sorted by group so that a tie goes to the lower group."""
        core = np.flatnonzero(self.peaks.core)
        return core[np.argsort(self.peaks.labels[core], kind="stable")]

    @cached_property
    def _core_search(self) -> NeighborSearch:
        return NeighborSearch(self.points[self._core])

"""The step that every round repeats: find a row's nearest clustered row."""

import numpy as np

from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.neighbors.search import NeighborSearch


class NearestClustered:
    """Searches one or more points that have a group. A tie goes to the lowest group."""

    def __init__(self, points: np.ndarray, groups: np.ndarray) -> None:
        distinct = EqualRows.of(points).firsts
        distinct = distinct[np.argsort(groups[distinct], kind="stable")]
        self._groups = groups[distinct]
        self._search = NeighborSearch(points[distinct])

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the group of each point's nearest clustered point, and the gap to it."""
        nearest, gaps = self._search.nearest(points)
        return self._groups[nearest], gaps

    def update(
        self, points: np.ndarray, groups: np.ndarray, gaps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Update the nearest groups and the gaps known so far, where these points are nearer."""
        new_groups, new_gaps = self.nearest(points)
        better = (new_gaps < gaps) | ((new_gaps == gaps) & (new_groups < groups))
        return np.where(better, new_groups, groups), np.minimum(new_gaps, gaps)

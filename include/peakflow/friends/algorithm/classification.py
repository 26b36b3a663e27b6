"""Classify the rows outside the cores, in rounds whose distance thresholds grow.

In each round, a row joins the group of its nearest clustered row if that is within the threshold.
"""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.peaks import Peaks
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.neighbors.search import NeighborSearch


@dataclass(frozen=True)
class DistanceScales:
    """Holds the distances in the data from which the thresholds are made."""

    spacing: float  # the median distance from a landmark to its 8th neighbour
    diagonal: float  # the diagonal of the cores' bounding box

    @classmethod
    def measure(cls, points: np.ndarray, peaks: Peaks) -> "DistanceScales":
        diagonal = np.linalg.norm(np.ptp(points[peaks.core], axis=0))
        return cls(float(np.median(peaks.spacing)), float(diagonal))

    def schedule(self, threshold: float | None, max_threshold: float | None) -> list[float]:
        """List the thresholds, which double from the first up to the ceiling."""
        ceiling = max(self.diagonal, threshold or 0) if max_threshold is None else max_threshold
        rising, value = [], threshold or self.spacing
        while 0 < value < ceiling:
            rising.append(value)
            value *= 2
        return [*rising, ceiling]


def next_threshold(schedule: list[float], last: float, least_gap: float) -> float:
    """Return the first threshold after `last` that reaches a row, or else the ceiling."""
    return next((value for value in schedule if value > last and value >= least_gap), schedule[-1])


class NearestClustered:
    """Finds the nearest of some points that have a group. A tie goes to the lowest group."""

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


def run_rounds(
    points: np.ndarray,
    sizes: np.ndarray,
    placed: tuple[np.ndarray, np.ndarray],
    schedule: list[float],
    chained: bool,
) -> tuple[np.ndarray, list[dict[str, float]]]:
    """Return each point's group or -1, and a record of each round.

    `placed` has the groups and the gaps that `Landmarks.place` gives, and `sizes` counts the rows.
    """
    groups, gaps = placed
    fresh, left = np.flatnonzero(gaps == 0), np.flatnonzero(gaps > 0)
    rounds: list[dict[str, float]] = []
    threshold = 0.0
    while len(fresh) and len(left):
        if chained:
            clustered = NearestClustered(points[fresh], groups[fresh])
            groups[left], gaps[left] = clustered.update(points[left], groups[left], gaps[left])
        threshold = next_threshold(schedule, threshold, gaps[left].min())
        fresh, left = left[gaps[left] <= threshold], left[gaps[left] > threshold]
        counts = {"clustered": int(sizes[fresh].sum()), "unclustered": int(sizes[left].sum())}
        rounds.append({"round": len(rounds) + 1, "threshold": threshold, **counts})
    groups[left] = -1
    return groups, rounds

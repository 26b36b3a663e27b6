"""The schedule of distance thresholds, one for each round of classification."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from peakflow.friends.algorithm.centers.peaks import Peaks

# A threshold is at least this many times the one before. Smaller steps let the groups grow more
# evenly, and take more rounds.
_LEAST_STEP = 1.5


@dataclass(frozen=True)
class DistanceScales:
    """The distances in the data that the thresholds are made from."""

    spacing: float  # the median distance from a landmark to its 8th neighbour
    halves: list[float]  # half the distances between centres, in rising order
    diagonal: float  # the diagonal of the cores' bounding box

    @classmethod
    def measure(cls, points: np.ndarray, peaks: Peaks) -> "DistanceScales":
        halves = _thin(np.sort(pdist(points[peaks.centers]) / 2).tolist())
        diagonal = np.linalg.norm(np.ptp(points[peaks.core], axis=0))
        return cls(float(np.median(peaks.spacing)), halves, float(diagonal))

    def schedule(self, threshold: float | None, max_threshold: float | None) -> list[float]:
        """List the thresholds in rising order.

        They double up to half the least distance between centres, run through the half distances,
        and double again up to the ceiling.
        """
        first = threshold or self.spacing
        ceiling = max(self.diagonal, threshold or 0) if max_threshold is None else max_threshold
        rising = _thin([*_doublings(first, min(self.halves, default=0)), *self.halves])
        rising += _doublings(rising[-1], ceiling)[1:]
        return [*(value for value in rising if 0 < value < ceiling), ceiling]


def next_threshold(schedule: list[float], last: float, least_gap: float) -> float:
    """Return the first threshold after `last` that reaches a row, or else the ceiling."""
    return next((value for value in schedule if value > last and value >= least_gap), schedule[-1])


def _doublings(start: float, stop: float) -> list[float]:
    values = [start]
    while 0 < values[-1] * 2 < stop:
        values.append(values[-1] * 2)
    return values


def _thin(values: list[float]) -> list[float]:
    kept, least = [], -math.inf
    for value in values:
        if value >= least:
            kept.append(value)
            least = value * _LEAST_STEP
    return kept

"""The rounds of classification, in one process."""

import numpy as np

from peakflow.friends.algorithm.classification.nearest_clustered import NearestClustered
from peakflow.friends.algorithm.classification.thresholds import next_threshold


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

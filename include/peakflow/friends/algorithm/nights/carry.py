"""Keep last night's groups, except where the rows have really changed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from peakflow.friends.algorithm.classification.nearest_clustered import NearestClustered
from peakflow.friends.algorithm.features.sampling import take_sample

# Space is cut into at most this many cells, of about so many landmarks or more, which are fitted
# on a sample of this size. More cells show smaller changes, and need more rows to be sure.
_MOST_CELLS, _LANDMARKS_A_CELL, _CELL_SAMPLE = 48, 20, 4000
# A cell has grown if its share of the rows is this many times what it was, by this many standard
# errors. Less would take a table's ordinary growth for change.
_GROWTH, _STANDARD_ERRORS = 3, 3
# A fresh group is taken up if this share of its rows is in grown cells, and those are this share
# of the table.
_GROWN_SHARE, _LEAST_CHANGE = 0.2, 0.01
# A group has ended when it is down to this part of both its rows and its share.
_REMNANT = 0.1


@dataclass(frozen=True)
class Night:
    """A night's landmarks in tonight's scaled space, and the rows that they stand for."""

    points: np.ndarray
    weights: np.ndarray
    rows: int

    def shares(self, labels: np.ndarray, count: int = 0) -> np.ndarray:
        return np.bincount(labels, self.weights, count) / self.weights.sum()


def carry_groups(
    earlier: Night, labels: np.ndarray, tonight: Night, fresh_groups: Callable[[], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return tonight's labels, and those that `earlier` and its `labels` alone would give.

    Earlier groups keep their numbers, and new ones get higher numbers. `fresh_groups` groups
    tonight's landmarks afresh, and is called only if they have changed.
    """
    count = labels.max() + 1
    carried = NearestClustered(earlier.points, labels).nearest(tonight.points)[0]
    groups, grown = carried.copy(), _in_grown_cells(earlier, tonight)
    if np.average(grown, weights=tonight.weights) >= _LEAST_CHANGE:
        fresh = fresh_groups()
        change = np.bincount(fresh, tonight.weights * grown) / tonight.weights.sum()
        taken = change >= np.maximum(_LEAST_CHANGE, _GROWN_SHARE * tonight.shares(fresh))
        groups = np.where(taken[fresh], count + fresh, carried)
    least = _REMNANT * earlier.shares(labels) * min(1, earlier.rows / tonight.rows)
    ended = np.isin(groups, np.flatnonzero(tonight.shares(groups, count)[:count] < least))
    if ended.any():
        others = NearestClustered(tonight.points[~ended], groups[~ended])
        groups[ended] = others.nearest(tonight.points[ended])[0]
    return groups, carried


def _in_grown_cells(earlier: Night, tonight: Night) -> np.ndarray:
    """Mark tonight's landmarks that lie where far fewer rows lay before."""
    rows, weights = take_sample(tonight.points, tonight.weights, _CELL_SAMPLE)
    count = int(np.clip(len(rows) // _LANDMARKS_A_CELL, min(2, len(rows)), _MOST_CELLS))
    cells = KMeans(count, n_init=1, random_state=0).fit(tonight.points[rows], None, weights)
    cell = cells.predict(tonight.points)
    now, before = tonight.shares(cell, count), earlier.shares(cells.predict(earlier.points), count)
    error = np.sqrt(now / tonight.weights.sum() + before / earlier.weights.sum())
    return ((now >= _GROWTH * before) & (now - before >= _STANDARD_ERRORS * error))[cell]

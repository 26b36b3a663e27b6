"""Keep last night's groups, except where the rows have really changed."""

from dataclasses import dataclass

import numpy as np

from peakflow.clusters.matching import match
from peakflow.friends.algorithm.classification import NearestClustered
from peakflow.friends.algorithm.segments.choice import Choice
from peakflow.friends.algorithm.segments.search import Search

# A natural group counts as new if its share of the rows has grown this many times over in a night,
# and a group as ended if it has shrunk as much. Less would take ordinary churn for change.
_SUDDEN = 5
# A new group needs this share of the rows. Less turns more clumps of outliers into groups.
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Night:
    """Holds one night's landmarks, scaled as tonight's rows are."""

    points: np.ndarray
    weights: np.ndarray

    def shares(self, labels: np.ndarray, count: int = 0) -> np.ndarray:
        """Return each group's share of the rows."""
        return np.bincount(labels, self.weights, count) / self.weights.sum()

    def transfer_labels(self, labels: np.ndarray, to: "Night") -> np.ndarray:
        """Give each landmark of the night `to` the label of the nearest landmark of this night."""
        return NearestClustered(self.points, labels).nearest(to.points)[0]


def update_groups(
    earlier: Night, groups: Choice, tonight: Night, search: Search, k: int | None, ages: bool
) -> Choice:
    """Carry the `earlier` landmarks' groups over to tonight's, or replace them by better ones.

    Earlier groups keep their numbers, and new ones get higher numbers. `ages` says that the table
    has dates, so that a row may cross a border as time passes, though its values stay the same.
    """
    count = groups.labels.max() + 1
    labels, gaps = NearestClustered(earlier.points, groups.labels).nearest(tonight.points)
    natural = search.natural()
    now = tonight.shares(natural)
    before = earlier.shares(tonight.transfer_labels(natural, earlier), len(now))
    is_new = (now >= _SUDDEN * before) & (now >= _LEAST_SHARE) & (not k)
    labels = np.where(is_new[natural], count + natural, labels)
    if not groups.natural:
        labels = np.where((gaps > 0) | ages, search.adjusted(labels), labels)
    fresh = _numbered_after(search.best(k), labels, count, tonight)
    ended = _SUDDEN * tonight.shares(labels, count)[:count] < earlier.shares(groups.labels)
    if (left := np.isin(labels, np.flatnonzero(ended))).any():
        others = NearestClustered(tonight.points[~left], labels[~left])
        labels[left] = others.nearest(tonight.points[left])[0]

    carried = Choice(labels, groups.natural)
    if k and len(np.unique(labels)) != k:
        return fresh
    return fresh if search.is_clearly_better(fresh, carried) else carried


def _numbered_after(fresh: Choice, labels: np.ndarray, count: int, tonight: Night) -> Choice:
    """Give each fresh group the label that most of its rows have, or one from `count` up."""
    overlap = np.zeros((max(count, labels.max() + 1), fresh.labels.max() + 1))
    np.add.at(overlap, (labels, fresh.labels), tonight.weights)
    sizes = np.outer(overlap.sum(axis=1), overlap.sum(axis=0))
    origins = match(overlap / np.sqrt(sizes.clip(1)))
    numbers = [len(overlap) + at if old is None else old for at, old in enumerate(origins)]
    return Choice(np.array(numbers)[fresh.labels], fresh.natural)

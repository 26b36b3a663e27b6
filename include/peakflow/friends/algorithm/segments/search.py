"""Look for groups among the landmarks, ignoring misleading columns and capping repeated rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from peakflow.friends.algorithm.centers.peaks import DensityModel, Peaks
from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.kinds import FEW_AXES, is_rounded
from peakflow.friends.algorithm.features.sampling import take_sample
from peakflow.friends.algorithm.segments.choice import Choice, Groupings
from peakflow.friends.algorithm.segments.relevance import repeated_columns, unrelated_columns
from peakflow.friends.algorithm.segments.sample import SegmentSample

# A set of equal rows weighs at most this share of the table, not counting the `_CROWDS` largest
# such sets. A crowd of empty accounts then cannot hide the other groups.
_CROWD_SHARE, _CROWDS = 0.2, 10
# More resamples give a steadier `stability`, and each costs a fit.
_RESAMPLES = 5
# The share of the rows that a resample keeps, and the most landmarks that it is drawn from.
_KEPT, _LANDMARKS = 0.8, 4000

UNRELATED = "unrelated to the other columns"
REPEATED = "set aside, as the groups would only repeat it"
ONE_BLOB = "set aside, as it shows no groups"


class Search:
    """Searches for groups among the landmarks. All labels have one entry for each landmark.

    `dithered` are the `points` with their whole numbers jittered, `owners` has the column of each
    axis, and `aside` says why a column is ignored. `is_activity` is as for `Groupings`.
    """

    def __init__(
        self,
        points: np.ndarray,
        dithered: np.ndarray,
        weights: np.ndarray,
        owners: np.ndarray,
        is_activity: bool,
        aside: dict[int, str],
    ) -> None:
        self.aside, self.is_activity = aside, is_activity
        self._given = points, dithered, weights, owners
        axes = ~np.isin(owners, list(aside))
        # Repeated values make valleys of their own. In many columns, density is measured poorly.
        reliable_columns = 1 if is_rounded(points[:, axes]) else FEW_AXES
        self._valley_weight = min(1, reliable_columns / len(set(owners[axes])))
        self._equal = EqualRows.of(dithered[:, axes])
        weights = np.bincount(self._equal.of_row, weights)
        rest = np.sort(weights)[:-_CROWDS].sum()
        self._points = dithered[self._equal.firsts][:, axes]
        self._weights = weights.clip(max=max(_CROWDS, _CROWD_SHARE * rest))
        self._best: dict[int | None, Choice] = {}

    @property
    def size(self) -> int:
        """The number of points that differ in the columns that are not ignored."""
        return len(self._points)

    def without_misleading_columns(self, columns: Sequence[Column], k: int | None) -> "Search":
        """Return a search that ignores the flags, codes and categories that would mislead it.

        A column to which the user gave a weight is never ignored.
        """
        points, _, weights, owners = self._given
        free = {at for at, column in enumerate(columns) if column.weight is None}
        unrelated = free.intersection(unrelated_columns(points, weights, owners))
        search = self
        if unrelated and len(unrelated) < len(columns):
            search = self._without(unrelated, UNRELATED)
            if not search.best(None).labels.any():
                search = self._without(set(owners.tolist()) - unrelated, ONE_BLOB)
        if k:
            return search if k <= search.size else self
        repeated = free.intersection(
            repeated_columns(points, weights, owners, search.best(None).labels)
        )
        if repeated and len(columns) - len(repeated.union(search.aside)) > FEW_AXES:
            rest = search._without(repeated, REPEATED)
            return rest if rest.best(None).labels.any() else search
        return search

    def best(self, k: int | None) -> Choice:
        """Find `k` groups, or as many as there are."""
        if k not in self._best:
            one = Choice(np.zeros(1, np.intp), True)
            self._best[k] = self._for_landmarks(self._candidates.best(k) if self.size > 1 else one)
        return self._best[k]

    def peaks(self, labels: np.ndarray) -> Peaks:
        """Find these groups' centres and cores, by all columns and without jitter."""
        points, _, weights, _ = self._given
        is_same = np.array_equal(points, self._points) and np.array_equal(weights, self._weights)
        return (self._density_model if is_same else DensityModel(points, weights)).peaks(labels)

    def natural(self) -> np.ndarray:
        """Return the labels of the groups that valleys separate."""
        return self._for_landmarks(self._candidates.natural).labels

    def is_clearly_better(self, new: Choice, old: Choice) -> bool:
        """Tell whether new groups are worth moving many users for."""
        new, old = (replace(each, labels=each.labels[self._equal.firsts]) for each in (new, old))
        return self._candidates.is_clearly_better(new, old)

    def adjusted(self, labels: np.ndarray) -> np.ndarray:
        """Move each landmark to another of these segments if that one is clearly more likely."""
        return self._candidates.sample.adjusted(labels[self._equal.firsts])[self._equal.of_row]

    def stability(self, choice: Choice, k: int | None) -> list[float]:
        """Return each group's mean Jaccard index with the group most like it in a resample's fit.

        This is the measure of Hennig (2007). Each fit is asked for as many groups, by the method
        that found these. `k` is the user's choice.
        """
        labels, count = choice.labels[self._equal.firsts], choice.labels.max() + 1
        if count == 1:
            return [1.0]
        rows, weights = take_sample(self._points, self._weights, _LANDMARKS)
        random, total = np.random.default_rng(0), np.zeros(count)
        for _ in range(_RESAMPLES):
            drawn = random.binomial(weights.round().astype(int), _KEPT).astype(float)
            kept, drawn = rows[drawn > 0], drawn[drawn > 0]
            if len(kept) < count:
                continue
            if choice.natural or len(kept) < 2 * count:
                again = DensityModel(self._points[kept], drawn).groups(count)
            elif self.is_activity and not k:
                again = SegmentSample(self._points[kept], drawn).compact_segments(count)
            else:
                again = SegmentSample(self._points[kept], drawn).segments(count)
            both = coo_array((drawn, (labels[kept], again)), (count, count)).toarray()
            either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
            total += (both / either.clip(1)).max(axis=1)
        return (total / _RESAMPLES).round(3).tolist()

    def _without(self, columns: Collection[int], reason: str) -> "Search":
        return Search(*self._given, self.is_activity, self.aside | dict.fromkeys(columns, reason))

    def _for_landmarks(self, choice: Choice) -> Choice:
        return replace(choice, labels=choice.labels[self._equal.of_row])

    @cached_property
    def _density_model(self) -> DensityModel:
        return DensityModel(self._points, self._weights)

    @cached_property
    def _candidates(self) -> Groupings:
        return Groupings(self._density_model, self._valley_weight, self.is_activity)

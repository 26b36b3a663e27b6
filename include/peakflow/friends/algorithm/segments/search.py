"""Look for groups among the landmarks, without the columns and crowds that would mislead."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.centers.peaks import DensityModel
from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.kinds import FEW_AXES, is_rounded
from peakflow.friends.algorithm.segments.choice import Choice, Groupings
from peakflow.friends.algorithm.segments.relevance import repeated_columns, unrelated_columns
from peakflow.friends.algorithm.segments.stability import group_stability

# Equal rows count as at most this share of the rest, which leaves out so many of the most repeated
# rows. A crowd of empty accounts then cannot hide the other groups.
_CROWD_SHARE, _CROWDS = 0.2, 10

UNRELATED = "unrelated to the other columns"
REPEATED = "set aside, as the groups would only repeat it"
ONE_BLOB = "set aside, as it shows no groups"


class Search:
    """The landmarks as groups are looked for in them. All labels have one entry a landmark.

    `dithered` are the `points` with their steps blurred, `owners` has the column of each axis, and
    `aside` says why a column takes no part. `is_activity` is as for `Groupings`.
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
        """The number of points that differ in the columns that take part."""
        return len(self._points)

    def focused(self, columns: Sequence[Column], k: int | None) -> "Search":
        """Set aside the flags, codes and categories that should not make the groups.

        A column with a weight always takes part.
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
            self._best[k] = self._spread(self._candidates.best(k) if self.size > 1 else one)
        return self._best[k]

    def natural(self) -> np.ndarray:
        return self._spread(self._candidates.natural).labels

    def score(self, choice: Choice) -> float:
        return self._candidates.score(replace(choice, labels=choice.labels[self._equal.firsts]))

    def adjusted(self, labels: np.ndarray) -> np.ndarray:
        """Move each landmark that another of these segments clearly suits better."""
        return self._candidates.sample.adjusted(labels[self._equal.firsts])[self._equal.of_row]

    def stability(self, choice: Choice, k: int | None) -> list[float]:
        """Return how well each group holds under resampling. `k` is the user's choice."""
        labels, count = choice.labels[self._equal.firsts], choice.labels.max() + 1
        return group_stability(
            self._points, self._weights, labels, count, choice.natural, self.is_activity and not k
        )

    def _without(self, columns: Collection[int], reason: str) -> "Search":
        return Search(*self._given, self.is_activity, self.aside | dict.fromkeys(columns, reason))

    def _spread(self, choice: Choice) -> Choice:
        return replace(choice, labels=choice.labels[self._equal.of_row])

    @cached_property
    def density_model(self) -> DensityModel:
        return DensityModel(self._points, self._weights)

    @cached_property
    def _candidates(self) -> Groupings:
        return Groupings(self.density_model, self._valley_weight, self.is_activity)

    @property
    def sees_all(self) -> bool:
        """Whether its points are the landmarks themselves."""
        points, _, weights, _ = self._given
        return np.array_equal(points, self._points) and np.array_equal(weights, self._weights)

"""Group a table's landmarks. The estimator and the `find_centers` job both start here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from peakflow.errors import InputError
from peakflow.friends.algorithm.centers.landmarks import Landmarks
from peakflow.friends.algorithm.centers.peaks import DensityModel, find_peaks, heaviest_first
from peakflow.friends.algorithm.description.names import name_groups
from peakflow.friends.algorithm.description.stability import group_stability
from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.kinds import FEW_AXES, is_rounded
from peakflow.friends.algorithm.features.sampling import dither, take_sample
from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.neighbors.index import FOR_ROWS
from peakflow.friends.algorithm.nights.baseline import Baseline
from peakflow.friends.algorithm.nights.carry import Night, carry_groups
from peakflow.friends.algorithm.nights.lineage import match_by_overlap
from peakflow.friends.algorithm.segments.choice import MOST_SEGMENTS, Choice, choose_groups
from peakflow.friends.algorithm.segments.relevance import repeated_columns, unrelated_columns

# The most distinct rows that are grouped on the driver. More would show smaller groups and take
# longer. A group of 0.5% has 100 of them.
LANDMARK_CAP = 20_000
# A larger table with too many axes for a k-d tree compares each row with every landmark, so it
# takes fewer.
WIDE_LANDMARK_CAP = 5_000
# In finding groups, equal rows count as at most this share of the rest, which leaves out so many
# of the most repeated rows. A crowd of empty accounts then cannot hide the other groups.
_CROWD_SHARE, _CROWDS = 0.2, 10
# Flags alone make the groups only if none holds more than this share.
_LARGEST_COMBINATION = 0.9
# A baseline is renewed after this many nights, and dropped once the table has grown this many
# times over, since more rows can show more groups.
_LONGEST_NIGHTS, _OUTGROWN = 90, 4


@dataclass(frozen=True)
class Table:
    """Distinct rows in their own units, with NaN for a missing value.

    Of a large table it is enough to give the `LANDMARK_CAP` + 1 rows of least priority.
    """

    columns: list[Column]
    values: np.ndarray
    counts: np.ndarray
    rows: int


class Grouping:
    """The groups of a table's landmarks.

    Attributes
    ----------
    landmarks : places the other rows.
    source : each landmark's row, among the `named` rows and then the table's `values`.
    natural : whether valleys part the groups. If not, they are segments.
    origins : for each group, the number of the `earlier` group that it continues, or None.
    warm : whether the groups were carried over from `earlier`.
    baseline : what the next night needs.
    """

    def __init__(
        self,
        table: Table,
        scale: str,
        k: int | None,
        named: np.ndarray,
        earlier: Baseline | None = None,
    ) -> None:
        """Find `k` groups, or one around each of the `named` rows, or as many as there are."""
        self._columns, self._k = table.columns, k
        self._repeated: list[int] = []
        axes = sum(len(each.levels) if len(each.levels) > 2 else 1 for each in table.columns)
        complete = len(table.values) <= LANDMARK_CAP
        chained = complete or axes <= FOR_ROWS.tree_columns
        kept, weights = take_sample(
            table.values, table.counts, LANDMARK_CAP if chained else WIDE_LANDMARK_CAP
        )
        self._scaling = Scaling.fit(scale, table.values[kept], weights, table.columns)
        values = np.vstack([named, table.values[kept]])
        points = self._scaling(values)
        # Scaling can make rows equal, and a named row may be in the sample already.
        equal = EqualRows.of(points)
        weights = np.bincount(equal.of_row[len(named) :], weights, len(equal.sizes)).clip(min=1)
        centers = equal.of_row[: len(named)]
        _check_centers(centers, k, len(weights))
        self.source = np.concatenate([np.arange(len(named)), len(named) + kept])[equal.firsts]
        self._values, self._points = values[equal.firsts], points[equal.firsts]
        self._weights = weights

        earlier = earlier.recoded(table.columns) if earlier else None
        lasting = None
        self.natural, self.warm = True, False
        if len(named) or len(weights) == 1:
            peaks = find_peaks(self._points, weights, k, centers if len(named) else None)
            self.origins: list[int | None] = [None] * len(peaks.centers)
        elif earlier and table.rows < _OUTGROWN * earlier.rows:
            self.warm = True
            labels, lasting = self._carry(earlier, table.rows)
            peaks = self._density_model.peaks(labels)
        else:
            peaks = self._density_model.peaks(heaviest_first(self._fresh.labels, weights))
            self.natural, self.origins = self._fresh.natural, [None] * len(peaks.centers)
        self.landmarks = Landmarks(self._scaling, self._points, weights, peaks, complete, chained)
        self.baseline = lasting or Baseline(
            table.columns, self._values, weights, peaks.labels, table.rows, self.natural
        )

    def names(self) -> list[str]:
        kept = [at for at in range(len(self._columns)) if at not in self._repeated]
        columns, labels = [self._columns[at] for at in kept], self.landmarks.peaks.labels
        return name_groups(columns, self._values[:, kept], self._weights, labels)

    def treatments(self) -> dict[str, str]:
        """Say how each column was used."""
        scales = [each.treatment for each in self._scaling.column_scales]
        texts = scales or [f"scale={self._scaling.scale}"] * len(self._columns)
        for at in set(self._owners[~self._grouped_axes]):
            texts[at] += "; unrelated to the other columns"
        for at in self._repeated:
            texts[at] += "; set aside, as the groups would only repeat it"
        return {column.name: text for column, text in zip(self._columns, texts, strict=True)}

    def stability(self) -> list[float]:
        """Return how well each group holds under resampling, from 0 to 1."""
        labels = self.landmarks.peaks.labels
        axes = self._grouped_axes & ~np.isin(self._owners, self._repeated)
        points, weights, equal = self._view(axes)
        return group_stability(
            points, weights, labels[equal.firsts], labels.max() + 1, self.natural
        )

    def _carry(self, earlier: Baseline, rows: int) -> tuple[np.ndarray, Baseline | None]:
        """Return the labels, and the baseline if it lasts another night."""
        before = Night(self._scaling(earlier.values), earlier.weights, earlier.rows)
        tonight, count = Night(self._points, self._weights, rows), earlier.labels.max() + 1
        groups, carried = carry_groups(before, earlier.labels, tonight, lambda: self._fresh.labels)
        if self._k and len(np.unique(groups)) != self._k:
            groups = count + self._fresh.labels
        labels = heaviest_first(groups, self._weights)
        slots = groups[np.unique(labels, return_index=True)[1]]
        overlap = np.zeros((count, len(slots)))
        np.add.at(overlap, (carried, labels), self._weights)
        self.origins = match_by_overlap(overlap, [int(s) if s < count else None for s in slots])
        kept = slots < count
        self.natural = (earlier.natural or not kept.any()) and (
            bool(kept.all()) or self._fresh.natural
        )
        if not kept.all() or len(slots) < count or earlier.nights >= _LONGEST_NIGHTS:
            return labels, None
        renumbered = np.argsort(slots)[earlier.labels]
        return labels, replace(earlier, labels=renumbered, nights=earlier.nights + 1)

    @cached_property
    def _density_model(self) -> DensityModel:
        return DensityModel(self._points, self._weights)

    @cached_property
    def _fresh(self) -> Choice:
        """Group by the telling columns. If those show one blob, the unrelated flags decide."""
        telling = self._informative_axes
        if telling.all() or not np.ptp(self._points[:, telling], axis=0).any():
            everything = np.ones_like(telling)
            return self._recluster_without_categoricals(
                self._choose(everything, self._k), everything
            )
        chosen = self._choose(telling, None)
        if chosen.labels.any():
            if self._k is None:
                return self._recluster_without_categoricals(chosen, telling)
            if self._k <= len(self._view(telling)[0]):
                return self._choose(telling, self._k)
        combinations = EqualRows.of(self._points[:, ~telling]).of_row
        shares = np.bincount(combinations, self._weights) / self._weights.sum()
        few = len(shares) <= MOST_SEGMENTS and shares.max() <= _LARGEST_COMBINATION
        if few and self._k in (None, len(shares)):
            return Choice(combinations, True)
        return chosen if self._k is None else self._choose(slice(None), self._k)

    def _recluster_without_categoricals(self, chosen: Choice, axes: np.ndarray) -> Choice:
        """Groups that only repeat a flag or code are no news, so try the many other columns."""
        if self._k or self._scaling.scale != "auto":
            return chosen
        codes = repeated_columns(self._points, self._weights, self._owners, chosen.labels)
        codes = [at for at in codes if self._columns[at].weight is None]
        others = axes & ~np.isin(self._owners, codes)
        if not codes or len(set(self._owners[others])) <= FEW_AXES:
            return chosen
        if not (again := self._choose(others, None)).labels.any():
            return chosen
        self._repeated = codes
        return again

    @cached_property
    def _grouped_axes(self) -> np.ndarray:
        """Mark the telling axes, or all of them if the unrelated flags have made the groups."""
        telling, labels = self._informative_axes, self.landmarks.peaks.labels
        if telling.all():
            return telling
        sets = EqualRows.of(self._points[:, ~telling])
        by_flags = labels.any() and (labels == labels[sets.firsts][sets.of_row]).all()
        return telling | by_flags | (not telling.any())

    @property
    def _owners(self) -> np.ndarray:
        """The column of each axis."""
        widths = [each.axes for each in self._scaling.column_scales] or 1
        return np.arange(len(self._columns)).repeat(widths)

    @cached_property
    def _informative_axes(self) -> np.ndarray:
        """Mark the axes but for those of unrelated flags. A column with a weight always tells."""
        owners = self._owners
        if self._scaling.scale == "none":
            return np.ones(len(owners), dtype=bool)
        unrelated = unrelated_columns(self._points, self._weights, owners)
        return ~np.isin(owners, [at for at in unrelated if self._columns[at].weight is None])

    def _choose(self, axes: np.ndarray | slice, k: int | None) -> Choice:
        points, weights, equal = self._view(axes)
        if len(points) == 1:
            return Choice(equal.of_row, True)
        same = np.array_equal(points, self._points) and np.array_equal(weights, self._weights)
        rounded = is_rounded(self._points[:, axes])
        chosen = choose_groups(
            self._density_model if same else DensityModel(points, weights), k, rounded
        )
        return replace(chosen, labels=chosen.labels[equal.of_row])

    def _view(self, axes: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray, EqualRows]:
        """Return the distinct points and the weights that groups are looked for in."""
        points = self._points
        if self._scaling.scale != "none":
            codes = [at for at, column in enumerate(self._columns) if column.levels]
            points = self._scaling(dither(self._values, self._weights, codes))
        equal = EqualRows.of(points[:, axes])
        weights = np.bincount(equal.of_row, self._weights)
        rest = np.sort(weights)[:-_CROWDS].sum()
        return (
            points[equal.firsts][:, axes],
            weights.clip(max=max(_CROWDS, _CROWD_SHARE * rest)),
            equal,
        )


def _check_centers(centers: np.ndarray, k: int | None, distinct: int) -> None:
    for place, center in enumerate(centers):
        if (first := np.argmax(centers == center)) < place:
            raise InputError(
                f"Entries {first + 1} and {place + 1} of centers name the same row, or rows with "
                "equal features, which cannot head two groups. Leave one of them out."
            )
    if k and k > distinct:
        raise InputError(
            f"k is {k}, but the number of distinct usable rows is {distinct}. "
            f"Choose a k from 1 to {distinct}, or leave it empty."
        )

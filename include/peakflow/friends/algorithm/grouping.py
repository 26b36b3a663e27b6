"""Group a table's landmarks. The estimator and the `find_centers` job both start here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from peakflow.errors import InputError
from peakflow.friends.algorithm.centers.landmarks import Landmarks
from peakflow.friends.algorithm.centers.peaks import find_peaks, heaviest_first
from peakflow.friends.algorithm.classification import run_rounds
from peakflow.friends.algorithm.features.columns import Column, calendar_offsets
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.kinds import MOST_LEVEL_AXES
from peakflow.friends.algorithm.features.sampling import dither, take_sample
from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.names import name_groups
from peakflow.friends.algorithm.neighbors.index import FOR_ROWS
from peakflow.friends.algorithm.nights.carry import Night, update_groups
from peakflow.friends.algorithm.nights.state import GroupState
from peakflow.friends.algorithm.segments.choice import Choice
from peakflow.friends.algorithm.segments.search import ONE_BLOB, REPEATED, Search
from peakflow.friends.summaries import BROKEN_SHARE, IMPUTED

# The most distinct rows that are grouped on the driver. More would show smaller groups and take
# longer. A group of 0.5% has 100 of them.
LANDMARK_CAP = 20_000
# A table over `LANDMARK_CAP` takes only this many landmarks if it has too many axes for a k-d tree,
# since each row is then compared with each. So does any with hundreds of axes, to save memory.
WIDE_LANDMARK_CAP = 5_000
# A run starts afresh once the table has grown this many times over, since more rows can show more.
_OUTGROWN = 4
# A table describes activity if this share of its columns are amounts or dates.
_ACTIVITY_SHARE = 2 / 3
# While a column is broken, the last good night's state is kept for up to this many nights. More
# would let a deleted row's values outlive its results by over a week.
_LONGEST_OUTAGE = 6


@dataclass(frozen=True)
class Table:
    """Holds a table's distinct rows, unscaled, as of one day. NaN marks a missing value.

    Of a large table it is enough to give the `LANDMARK_CAP` + 1 rows of least priority.
    """

    columns: list[Column]
    values: np.ndarray
    counts: np.ndarray
    rows: int
    day: date


class Grouping:
    """Samples a table's landmarks, and finds their groups.

    Attributes
    ----------
    landmarks : the landmarks and their groups, from which the other rows are classified.
    source : each landmark's row, among the `named` rows and then the table's `values`.
    natural : whether valleys of density separate the groups. If not, they are segments.
    origins : for each group, the number of the `earlier` group that it continues, or None.
    warm : whether the groups were carried over from `earlier`.
    """

    def __init__(
        self,
        table: Table,
        scale: str,
        k: int | None,
        named: np.ndarray,
        earlier: GroupState | None = None,
    ) -> None:
        """Find `k` groups, or one around each of the `named` rows, or as many as there are."""
        self._table, self._k, self._earlier = table, k, earlier
        axes = sum(len(each.levels) if len(each.levels) > 2 else 1 for each in table.columns)
        complete = len(table.values) <= (
            WIDE_LANDMARK_CAP if axes > MOST_LEVEL_AXES else LANDMARK_CAP
        )
        chained = complete or axes <= FOR_ROWS.tree_columns
        # Sample by the dates and not by their ages, so that a new day alone changes no landmark.
        self._calendar = calendar_offsets(table.columns, table.day)
        cap = LANDMARK_CAP if chained else WIDE_LANDMARK_CAP
        kept, weights = take_sample(table.values - self._calendar, table.counts, cap)
        self._scaling = Scaling.fit(scale, table.values[kept], weights, table.columns)
        values = np.vstack([named, table.values[kept]])
        points = self._scaling(values)
        # Scaling can make rows equal, and a named row may be in the sample already.
        equal = EqualRows.of(points)
        weights = np.bincount(equal.of_row[len(named) :], weights, len(equal.sizes)).clip(min=1)
        centers = equal.of_row[: len(named)]
        _check_centers(centers, k, len(weights))
        self.source = np.concatenate([np.arange(len(named)), len(named) + kept])[equal.firsts]
        self._values, self._weights = values[equal.firsts], weights
        self._points = points = points[equal.firsts]

        self.warm = self._keeps_earlier_state = False
        if len(named) or len(weights) == 1:
            self._search, self.natural = self._search_without({}), True
            peaks = find_peaks(points, weights, k, centers if len(named) else None)
            self.origins: list[int | None] = [None] * len(peaks.centers)
        else:
            groups = self._find_groups()
            self.natural = groups.natural
            peaks = self._search.peaks(heaviest_first(groups.labels, weights))
            known = earlier.labels.max() + 1 if earlier and self.warm else 0
            numbers = groups.labels[peaks.centers].tolist()
            self.origins = [number if number < known else None for number in numbers]
        self.landmarks = Landmarks(self._scaling, points, weights, peaks, complete, chained)

    def names(self) -> list[str]:
        """Return each group's name."""
        columns, peaks = self._table.columns, self.landmarks.peaks
        kept = [at for at in range(len(columns)) if self._search.aside.get(at) != REPEATED]
        return name_groups(
            [columns[at] for at in kept],
            self._values[:, kept],
            self._weights,
            peaks.labels,
            peaks.centers,
        )

    def treatments(self, gaps: Sequence[int]) -> dict[str, str]:
        """Say how each column was used. `gaps` counts its missing values in the usable rows."""
        columns, scales = self._table.columns, self._scaling.column_scales
        texts = [each.treatment for each in scales] or [f"scale={self._scaling.scale}"] * len(gaps)
        for at, column in enumerate(columns):
            if column.missing_codes:
                texts[at] += f", with {' and '.join(column.missing_codes)} as missing"
            if gaps[at]:
                fate = IMPUTED if scales[at].absent_at is None else 'read as "none"'
                texts[at] += f"; {gaps[at]:,} missing or unreadable, {fate}"
        for at, reason in self._search.aside.items():
            texts[at] += f"; {reason}"
        return {column.name: text for column, text in zip(columns, texts, strict=True)}

    def missing(self) -> dict[str, float]:
        """Return the share of the rows that lack each column."""
        shares = self._missing(self._values, self._weights).round(3).tolist()
        return {each.name: share for each, share in zip(self._table.columns, shares, strict=True)}

    def stability(self) -> list[float]:
        """Return how well each group holds under resampling, from 0 to 1."""
        return self._search.stability(Choice(self.landmarks.peaks.labels, self.natural), self._k)

    def state(self, schedule: list[float], settings: dict[str, Any]) -> GroupState:
        """Return what the next night and new rows need, given the thresholds of the rounds."""
        table, earlier, landmarks = self._table, self._earlier, self.landmarks
        if earlier and self._keeps_earlier_state:
            labels = np.append(np.argsort(np.array(self.origins)), -1)[earlier.labels]
            return replace(earlier, labels=labels, names=self.names(), nights=earlier.nights + 1)
        fringe = ~landmarks.peaks.core
        groups, gaps = landmarks.peaks.labels.copy(), np.zeros(len(fringe))
        groups[fringe], gaps[fringe] = landmarks.place(self._points[fringe])
        placed = groups, gaps
        labels, _ = run_rounds(self._points, self._weights, placed, schedule, landmarks.chained)
        return GroupState(
            table.columns,
            self._values,
            self._weights,
            labels,
            natural=self.natural,
            scaling=self._scaling,
            rows=earlier.rows if earlier and self.warm else table.rows,
            day=table.day,
            aside={table.columns[at].name: reason for at, reason in self._search.aside.items()},
            is_activity=self._search.is_activity,
            max_threshold=schedule[-1],
            names=self.names(),
            settings=settings,
        )

    def _find_groups(self) -> Choice:
        """Return the groups, numbered as the earlier ones if they are carried over."""
        table, k, earlier = self._table, self._k, self._earlier
        values = earlier.values_on(table.day, table.columns) if earlier else None
        if earlier is None or values is None or table.rows >= _OUTGROWN * earlier.rows:
            self._search = self._search_without(None)
            return self._search.best(k)
        self.warm = True
        self._search = self._search_without(earlier.aside)
        grouped = earlier.labels >= 0
        before = Night(self._scaling(values[grouped]), earlier.weights[grouped])
        tonight = Night(self._points, self._weights)
        groups = Choice(earlier.labels[grouped], earlier.natural)
        lost = self._missing(self._values, self._weights) - self._missing(values, earlier.weights)
        is_broken = lost.max() > BROKEN_SHARE and earlier.nights < _LONGEST_OUTAGE
        if is_broken or np.array_equal(values, self._values, equal_nan=True):
            labels = before.transfer_labels(groups.labels, tonight)
            if len(np.unique(labels)) == groups.labels.max() + 1:
                self._keeps_earlier_state = is_broken
                return Choice(labels, earlier.natural)
        return update_groups(before, groups, tonight, self._search, k, bool(self._calendar.any()))

    def _search_without(self, aside: dict[str, str] | None) -> Search:
        """Return a search that ignores the columns in `aside`, or if None, the misleading ones."""
        columns, scaling, dithered = self._table.columns, self._scaling, self._points
        widths = [each.axes for each in scaling.column_scales] or 1
        owners = np.arange(len(columns)).repeat(widths)
        if scaling.scale != "none":
            moves = dither(self._values - self._calendar, self._weights, columns)
            dithered = scaling(self._values + moves) if moves.any() else dithered
        kinds = Counter(each.kind for each in scaling.column_scales)
        share = (kinds["amount"] + kinds["date"]) / len(columns)
        is_activity = bool(kinds["amount"]) and share >= _ACTIVITY_SHARE
        if self._earlier and self.warm and self._earlier.is_activity is not None:
            is_activity = self._earlier.is_activity
        given = self._points, dithered, self._weights, owners, is_activity
        # Columns that showed no groups last night may show some tonight.
        if aside is None or ONE_BLOB in aside.values():
            search = Search(*given, {})
            if scaling.scale == "none":
                return search
            return search.without_misleading_columns(columns, self._k)
        places = {at: aside[each.name] for at, each in enumerate(columns) if each.name in aside}
        search = Search(*given, places)
        return search if search.size >= (self._k or 2) else Search(*given, {})

    def _missing(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.average(np.isnan(values), axis=0, weights=weights)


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

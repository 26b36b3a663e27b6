"""The friend groups' method as a scikit-learn estimator, on the same code as the Spark jobs."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from peakflow.core.parameters import python_values
from peakflow.errors import InputError
from peakflow.friends.algorithm.centers.landmarks import Landmarks
from peakflow.friends.algorithm.classification.nearest_clustered import NearestClustered
from peakflow.friends.algorithm.classification.thresholds import DistanceScales, next_threshold
from peakflow.friends.algorithm.features.columns import Column, choose_columns
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.frames import contents_of, read_column
from peakflow.friends.algorithm.features.scaling import largest_usable, no_usable_row, values_needed
from peakflow.friends.algorithm.grouping import Grouping, Table
from peakflow.friends.algorithm.nights.history import History
from peakflow.friends.settings import FRESH_START_SETTINGS, GroupSettings

log = logging.getLogger("peakflow")


class DensityPeaks(ClusterMixin, BaseEstimator):
    """Find centres by density peaks, and classify the other rows in rounds.

    It gives the same groups as the `friend_groups` DAG, whatever the order of the rows.

    Parameters
    ----------
    k : the number of groups. None: chosen from the data.
    scale : "auto" treats each column by its kind, and leaves out a data frame's unusable columns.
        For numbers only: "log" for counts, "standard" for different units, or "none".
    column_kinds, column_weights : by column name, in place of what "auto" finds and of 1.
    warm_start : if true, each later `fit` is the next night. A data frame's index is the rows' ids.
    day : the day on which dates are turned into ages. None: today.
    centers : the positions, from 0, of the rows to use as centres. None: found by density.
    threshold : how far the first round reaches, in scaled units. None: from the data.
    max_threshold : a row farther than this from every group is an outlier. None: from the data.

    Attributes
    ----------
    labels_ : each row's group; -1 for an outlier, and for a row that lacks too many values.
    stable_labels_ : the same as ids from 1, which with `warm_start` last from night to night.
    names_, stability_ : each group's name, and how well it holds under resampling, from 0 to 1.
    natural_ : whether valleys part the groups. If not, they are segments.
    treatments_, left_out_ : how each column was used, or why it was not.
    wide_ : whether the table had too many axes and rows for searches to compare all rows.
    n_clusters_ : the number of groups.
    center_indices_, cluster_centers_ : the position and the values of each group's centre.
    decision_graph_ : a DataFrame of the landmarks' `density` and `separation`, by row position.
    rounds_ : each round's threshold, and the rows that it clustered and left unclustered.
    max_threshold_ : the ceiling that was used.
    """

    def __init__(
        self,
        k: int | None = None,
        scale: str = "auto",
        *,
        centers: Sequence[int] | None = None,
        threshold: float | None = None,
        max_threshold: float | None = None,
        column_kinds: Mapping[str, str] | None = None,
        column_weights: Mapping[str, float] | None = None,
        warm_start: bool = False,
        day: date | None = None,
    ) -> None:
        self.k = k
        self.scale = scale
        self.centers = centers
        self.threshold = threshold
        self.max_threshold = max_threshold
        self.column_kinds = column_kinds
        self.column_weights = column_weights
        self.warm_start = warm_start
        self.day = day

    def fit(self, X: Any, y: None = None) -> Self:
        """Group the rows of an array or a DataFrame."""
        settings, centers = self._settings()
        frame = self._frame(X, reset=True)
        self._day = pd.Timestamp(self.day or date.today()).date()
        self._columns, self.left_out_ = _columns(frame, settings, isinstance(X, pd.DataFrame))
        values, is_usable = self._values(frame, settings.scale)
        if not len(usable := np.flatnonzero(is_usable)):
            counts = zip(self._columns, np.isfinite(values).sum(axis=0), strict=True)
            raise no_usable_row({column.name: count for column, count in counts}, settings.scale)
        named = _named_rows(centers, usable, len(values))
        equal = EqualRows.of(values[usable])
        distinct = usable[equal.firsts]

        history = getattr(self, "_history", History()) if self.warm_start else History()
        basis = settings.model_dump(include=set(FRESH_START_SETTINGS))
        table = Table(self._columns, values[distinct], equal.sizes, len(values))
        grouping = Grouping(table, settings.scale, settings.k, values[named], history.start(basis))
        landmarks = grouping.landmarks
        self._describe(grouping, np.concatenate([named, distinct])[grouping.source], values)
        scales = DistanceScales.measure(landmarks.points, landmarks.peaks)
        schedule = scales.schedule(settings.threshold, settings.max_threshold)
        points = landmarks.scaling(values[distinct])
        groups = self._classify(landmarks, points, equal.sizes, schedule)
        self.labels_ = np.full(len(values), -1)
        self.labels_[usable] = groups[equal.of_row]
        self._history = history.after(grouping, basis, frame.index, values, self.labels_)
        self.stable_labels_ = np.append(self._history.registry.ids, -1)[self.labels_]
        self.max_threshold_ = schedule[-1]
        self._grouping = grouping
        self._members = points[groups >= 0], groups[groups >= 0]
        return self

    @property
    def stability_(self) -> list[float]:
        """Measured when it is read, since it takes several more fits."""
        check_is_fitted(self, "labels_")
        return self._grouping.stability()

    def predict(self, X: Any) -> np.ndarray:
        """Give each row the group of its nearest grouped row, or -1 beyond `max_threshold_`."""
        points = self.scaled(X)
        usable = ~np.isnan(points).any(axis=1)
        groups, gaps = NearestClustered(*self._members).nearest(points[usable])
        labels = np.full(len(points), -1)
        labels[usable] = np.where(gaps <= self.max_threshold_, groups, -1)
        return labels

    def scaled(self, X: Any) -> np.ndarray:
        """Return the rows in the space where distances are measured, or NaN if unusable."""
        check_is_fitted(self, "labels_")
        scaling = self._grouping.landmarks.scaling
        values, usable = self._values(self._frame(X, reset=False), scaling.scale)
        return np.where(usable[:, None], scaling(values), np.nan)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _settings(self) -> tuple[GroupSettings, list[int]]:
        params = python_values(self.get_params())
        del params["warm_start"], params["day"]
        for name in ("column_kinds", "column_weights"):
            if isinstance(params[name], Mapping):
                params[name] = [f"{column}:{value}" for column, value in params[name].items()]
        centers = [] if params["centers"] is None else list(params["centers"])
        return GroupSettings.parse(params | {"centers": centers}), centers

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Check the input as scikit-learn does, and give its columns the names of the first fit."""
        if isinstance(X, pd.DataFrame) and X.size:
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            if (times := np.asarray(X)).dtype.kind in "mM":
                X = np.where(np.isnat(times), np.nan, times.astype(np.float64))
            X = pd.DataFrame(
                validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
            )
        if reset:
            self._names = list(map(str, X.columns))
        return X.set_axis(self._names, axis=1)

    def _values(self, frame: pd.DataFrame, scale: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers, with NaN for each unusable one, and mark the rows with enough."""
        values = np.column_stack([read_column(frame[c.name], c, self._day) for c in self._columns])
        present = np.abs(values) <= largest_usable(scale)
        enough = present.sum(axis=1) >= values_needed(scale, len(self._columns))
        return np.where(present, values, np.nan), enough

    def _describe(self, grouping: Grouping, rows: np.ndarray, values: np.ndarray) -> None:
        peaks = grouping.landmarks.peaks
        self.names_, self.natural_ = grouping.names(), grouping.natural
        self.treatments_, self.wide_ = grouping.treatments(), not grouping.landmarks.chained
        self.n_clusters_ = len(peaks.centers)
        self.center_indices_ = rows[peaks.centers]
        self.cluster_centers_ = values[self.center_indices_]
        graph = {"density": peaks.density, "separation": peaks.separation}
        self.decision_graph_ = pd.DataFrame(graph, index=rows).sort_index()

    def _classify(
        self, landmarks: Landmarks, points: np.ndarray, sizes: np.ndarray, schedule: list[float]
    ) -> np.ndarray:
        groups, gaps = landmarks.place(points)
        fresh, left = np.flatnonzero(gaps == 0), np.flatnonzero(gaps > 0)
        self.rounds_: list[dict[str, float]] = []
        threshold = 0.0
        while len(fresh) and len(left):
            if landmarks.chained:
                clustered = NearestClustered(points[fresh], groups[fresh])
                groups[left], gaps[left] = clustered.update(points[left], groups[left], gaps[left])
            threshold = next_threshold(schedule, threshold, gaps[left].min())
            fresh, left = left[gaps[left] <= threshold], left[gaps[left] > threshold]
            counts = {"clustered": int(sizes[fresh].sum()), "unclustered": int(sizes[left].sum())}
            self.rounds_.append({"round": len(self.rounds_) + 1, "threshold": threshold, **counts})
        groups[left] = -1
        return groups


def _columns(
    frame: pd.DataFrame, settings: GroupSettings, may_leave_out: bool
) -> tuple[list[Column], dict[str, str]]:
    if frame.columns.has_duplicates:
        raise InputError(f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}.")
    if settings.scale != "auto":
        return list(map(Column, frame.columns)), {}
    kinds, weights = settings.overrides(list(frame.columns))
    table = {name: contents_of(frame[name], kinds.get(name)) for name in frame.columns}
    columns, left_out = choose_columns(
        table, kinds, weights, None if may_leave_out else "the array"
    )
    for name, reason in left_out.items():
        log.warning("Left out: %r %s.", name, reason)
    return columns, left_out


def _named_rows(centers: list[int], usable: np.ndarray, rows: int) -> np.ndarray:
    for center in centers:
        if not isinstance(center, int) or not 0 <= center < rows:
            raise InputError(f"centers takes row positions from 0 to {rows - 1}, not {center!r}.")
        if center not in usable:
            raise InputError(f"Row {center} cannot be a centre: it has an unusable value.")
    return np.array(centers, dtype=np.intp)

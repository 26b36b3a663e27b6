"""The friend groups' method as a scikit-learn estimator, on the same code as the Spark jobs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from peakflow.errors import InputError
from peakflow.friends.algorithm.centers.landmarks import Landmarks
from peakflow.friends.algorithm.classification.nearest_clustered import NearestClustered
from peakflow.friends.algorithm.classification.thresholds import DistanceScales, next_threshold
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.scaling import largest_usable, no_usable_row
from peakflow.friends.settings import GroupSettings
from peakflow.parameters import python_values


class DensityPeaks(ClusterMixin, BaseEstimator):
    """Find centres by density peaks, and classify the other rows in rounds.

    It gives the same groups as the `friend_groups` DAG, whatever the order of the rows.

    Parameters
    ----------
    k : the number of groups. None: chosen from the data.
    scale : "log" for counts, "standard" for columns in different units, or "none".
    centers : the positions, from 0, of the rows to use as centres. None: found by density.
    threshold : how far the first round reaches, in scaled units. None: from the data.
    max_threshold : a row farther than this from every group is an outlier. None: from the data.

    Attributes
    ----------
    labels_ : each row's group; -1 for an outlier, and for a row with a value that is missing,
        infinite or not a number.
    n_clusters_ : the number of groups.
    center_indices_, cluster_centers_ : the position and the values of each group's centre.
    decision_graph_ : a DataFrame of the landmarks' `density` and `separation`, by row position.
    rounds_ : each round's threshold, and the rows that it clustered and left unclustered.
    max_threshold_ : the ceiling that was used.
    """

    def __init__(
        self,
        k: int | None = None,
        scale: str = "log",
        *,
        centers: Sequence[int] | None = None,
        threshold: float | None = None,
        max_threshold: float | None = None,
    ) -> None:
        self.k = k
        self.scale = scale
        self.centers = centers
        self.threshold = threshold
        self.max_threshold = max_threshold

    def fit(self, X: Any, y: None = None) -> Self:
        """Group the rows of an array or a DataFrame."""
        params = python_values(self.get_params())
        centers = [] if params["centers"] is None else list(params["centers"])
        settings = GroupSettings.parse(params | {"centers": centers})
        values = self._numbers(X, reset=True)
        usable = self._usable_rows(values, settings.scale)
        named = _named_rows(centers, usable, len(values))
        equal = EqualRows.of(values[usable])
        distinct = usable[equal.firsts]
        landmarks = Landmarks.fit(
            values[distinct], equal.sizes, values[named], settings.scale, settings.k
        )
        self._describe(landmarks, np.concatenate([named, distinct])[landmarks.source], values)
        scales = DistanceScales.measure(landmarks.points, landmarks.peaks)
        schedule = scales.schedule(settings.threshold, settings.max_threshold)
        points = landmarks.scaling(values[distinct])
        groups = self._classify(landmarks, points, equal.sizes, schedule)
        self.labels_ = np.full(len(values), -1)
        self.labels_[usable] = groups[equal.of_row]
        self.max_threshold_ = schedule[-1]
        self._scaling = landmarks.scaling
        self._members = points[groups >= 0], groups[groups >= 0]
        return self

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
        values = self._numbers(X, reset=False)
        usable = (np.abs(values) <= largest_usable(self._scaling.scale)).all(axis=1)
        return np.where(usable[:, None], self._scaling(values), np.nan)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _numbers(self, X: Any, reset: bool) -> np.ndarray:
        if isinstance(X, pd.DataFrame):
            X = X.apply(_column_as_floats)
        elif (times := np.asarray(X)).dtype.kind in "mM":
            X = np.where(np.isnat(times), np.nan, times.astype(np.float64))
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)

    def _usable_rows(self, values: np.ndarray, scale: str) -> np.ndarray:
        usable = np.abs(values) <= largest_usable(scale)
        if not usable.all(axis=1).any():
            names = getattr(self, "feature_names_in_", range(values.shape[1]))
            raise no_usable_row(dict(zip(names, usable.sum(axis=0), strict=True)))
        return np.flatnonzero(usable.all(axis=1))

    def _describe(self, landmarks: Landmarks, rows: np.ndarray, values: np.ndarray) -> None:
        peaks = landmarks.peaks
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
            clustered = NearestClustered(points[fresh], groups[fresh])
            groups[left], gaps[left] = clustered.update(points[left], groups[left], gaps[left])
            threshold = next_threshold(schedule, threshold, gaps[left].min())
            fresh, left = left[gaps[left] <= threshold], left[gaps[left] > threshold]
            counts = {"clustered": int(sizes[fresh].sum()), "unclustered": int(sizes[left].sum())}
            self.rounds_.append({"round": len(self.rounds_) + 1, "threshold": threshold, **counts})
        groups[left] = -1
        return groups


def _column_as_floats(column: pd.Series) -> pd.Series:
    """Convert a column to floats, with NaN for what is missing or not a number."""
    # `to_numeric` reads dates only as NumPy's types, and turns NaT into the least 64-bit integer.
    column = pd.Series(column.to_numpy(), column.index)
    return pd.to_numeric(column, errors="coerce").astype(float).mask(column.isna())


def _named_rows(centers: list[int], usable: np.ndarray, rows: int) -> np.ndarray:
    for center in centers:
        if not isinstance(center, int) or not 0 <= center < rows:
            raise InputError(f"centers takes row positions from 0 to {rows - 1}, not {center!r}.")
        if center not in usable:
            raise InputError(f"Row {center} cannot be a centre: it has an unusable value.")
    return np.array(centers, dtype=np.intp)

"""The friend groups' method as a scikit-learn estimator, on the same code as the Spark jobs."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from peakflow.clusters.ids import IdRegistry
from peakflow.core.estimator_input import as_pandas, python_values
from peakflow.core.names import match
from peakflow.errors import InputError
from peakflow.friends.algorithm.classification import DistanceScales, NearestClustered, run_rounds
from peakflow.friends.algorithm.features.columns import (
    Column,
    check_count,
    choose_columns,
    plain_numbers,
)
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.frames import declared_order, read_columns, usable_values
from peakflow.friends.algorithm.features.scaling import no_usable_row
from peakflow.friends.algorithm.features.tally import contents_of
from peakflow.friends.algorithm.grouping import Grouping, Table
from peakflow.friends.algorithm.matching import (
    DROPPED_KEY_BITS,
    signature,
    similarity,
    trace_lineage,
)
from peakflow.friends.algorithm.nights.state import GroupState
from peakflow.friends.settings import GroupSettings

log = logging.getLogger("peakflow")


class DensityPeaks(ClusterMixin, BaseEstimator):
    """Find centres by density peaks, and classify the other rows in rounds.

    It gives the same groups as the `friend_groups` DAG, whatever the order of the rows.

    Parameters
    ----------
    k : the number of groups. None: chosen from the data.
    scale : "auto" treats each column by its kind, and leaves out a data frame's unusable columns.
        For numbers only: "log" for counts, "standard" for different units, or "none".
    column_kinds, column_weights : by column name, a kind to use, and a weight other than 1.
    missing_values : by column name, a value or a list of values that mean "unknown".
    warm_start : if true, each later `fit` is the next night. A data frame's index is the rows' ids.
    day : the day on which dates are turned into ages. None: today.
    centers : the positions, from 0, of the rows to use as centres. None: found by density.
    threshold : how far the first round reaches, in scaled units. None: from the data.
    max_threshold : a row farther than this from every group is an outlier. None: from the data.

    Attributes
    ----------
    labels_ : each row's group; -1 for an outlier, and for a row that lacks too many values.
    stable_labels_ : each row's group id, from 1, which `warm_start` keeps from night to night.
    names_, stability_ : each group's name, and how well it holds under resampling, from 0 to 1.
    natural_ : whether valleys of density separate the groups. If not, they are segments.
    treatments_, left_out_ : how each column was used, or why it was not.
    wide_ : whether the table had too many axes and rows for searches to compare all rows.
    n_clusters_ : the number of groups.
    center_indices_, cluster_centers_ : the position and the values of each group's centre.
    decision_graph_ : a DataFrame of the landmarks' `density` and `separation`, by row position.
    rounds_ : each round's threshold, and the rows that it clustered and left unclustered.
    max_threshold_ : the ceiling that was used.

    A loaded model has `names_`, `natural_`, `n_clusters_` and `max_threshold_`.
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
        missing_values: Mapping[str, Any] | None = None,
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
        self.missing_values = missing_values
        self.warm_start = warm_start
        self.day = day

    def fit(self, X: Any, y: None = None) -> Self:
        """Group the rows of an array, or of a pandas, Arrow or polars table."""
        settings, centers = self._settings()
        frame = self._frame(X := as_pandas(X), reset=True)
        day = pd.Timestamp(self.day or date.today()).date()
        columns, self.left_out_ = _columns(frame, settings, isinstance(X, pd.DataFrame))
        check_count(columns, self.left_out_)
        values, is_usable = _values(frame, columns, settings.scale, day)
        if not len(usable := np.flatnonzero(is_usable)):
            counts = zip(columns, np.isfinite(values).sum(axis=0), strict=True)
            raise no_usable_row({column.name: count for column, count in counts}, settings.scale)
        named = _named_rows(centers, usable, len(values))
        equal = EqualRows.of(values[usable])
        distinct = usable[equal.firsts]

        earlier = getattr(self, "_state", None) if self.warm_start else None
        start = earlier if earlier and earlier.settings in ({}, settings.shaping()) else None
        table = Table(columns, values[distinct], equal.sizes, len(values), day)
        self._grouping = grouping = Grouping(
            table, settings.scale, settings.k, values[named], start
        )
        landmarks = grouping.landmarks
        self.treatments_ = grouping.treatments(np.isnan(values[usable]).sum(axis=0).tolist())
        self._describe(grouping, np.concatenate([named, distinct])[grouping.source], values)
        scales = DistanceScales.measure(landmarks.points, landmarks.peaks)
        schedule = scales.schedule(settings.threshold, settings.max_threshold)
        points = landmarks.scaling(values[distinct])
        groups, self.rounds_ = run_rounds(
            points, equal.sizes, landmarks.place(points), schedule, landmarks.chained
        )
        self.labels_ = np.full(len(values), -1)
        self.labels_[usable] = groups[equal.of_row]
        state = grouping.state(schedule, settings.shaping())
        self._registry = self._with_tonight(earlier, frame.index, values, state)
        self.stable_labels_ = np.append(self._registry.ids, -1)[self.labels_]
        return self._keep(state.with_ids(self._registry.ids, self._registry.next_id))

    @property
    def stability_(self) -> list[float]:
        """Each group's stability, which is measured on demand because it takes several fits."""
        check_is_fitted(self, "labels_")
        return self._grouping.stability()

    def predict(self, X: Any) -> np.ndarray:
        """Give each row the group of the nearest landmark, or -1 beyond `max_threshold_`."""
        points = self.scaled(X)
        usable = ~np.isnan(points).any(axis=1)
        groups, gaps = self._nearest.nearest(points[usable])
        labels = np.full(len(points), -1)
        labels[usable] = np.where(gaps <= self.max_threshold_, groups, -1)
        return labels

    def predict_ids(self, X: Any) -> np.ndarray:
        """Return the stable id of each row's group, or -1."""
        labels = self.predict(X)
        if not self._state.stable_ids:
            raise InputError("This model holds no stable ids. That of the next published run will.")
        return np.append(self._state.stable_ids, -1)[labels]

    def scaled(self, X: Any) -> np.ndarray:
        """Return the rows in the space where distances are measured, or NaN if unusable."""
        check_is_fitted(self, "n_clusters_")
        state, frame = self._state, self._frame(as_pandas(X), reset=False)
        values, usable = _values(
            frame, state.columns, state.scaling.scale, state.day or date.today()
        )
        return np.where(usable[:, None], state.scaling(values), np.nan)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, in the format that the DAG saves with each result."""
        check_is_fitted(self, "n_clusters_")
        Path(path).write_bytes(self._state.to_bytes())

    @classmethod
    def load(cls, source: bytes | str | PathLike[str]) -> Self:
        """Load an estimator that is ready to predict, from a saved model's path or contents."""
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        state = GroupState.from_bytes(content)
        model = cls(**state.settings)
        model._registry = IdRegistry([], state.next_id)
        return model._keep(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _settings(self) -> tuple[GroupSettings, list[int]]:
        params = python_values(self.get_params())
        del params["warm_start"], params["day"]
        for name in ("column_kinds", "column_weights", "missing_values"):
            if isinstance(params[name], Mapping):
                params[name] = [
                    f"{column}:{value.date() if isinstance(value, datetime) else value}"
                    for column, values in params[name].items()
                    for value in (values if is_list_like(values) else [values])
                ]
        centers = [] if params["centers"] is None else list(params["centers"])
        return GroupSettings.parse(params | {"centers": centers}), centers

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Check the input as scikit-learn does, and name its columns as the model does."""
        if not reset and not hasattr(self, "_names"):
            return _by_name(X, [column.name for column in self._state.columns])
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

    def _keep(self, state: GroupState) -> Self:
        self._state, self.names_, self.natural_ = state, state.names, state.natural
        self.n_clusters_, self.max_threshold_ = int(state.labels.max()) + 1, state.max_threshold
        grouped = state.labels >= 0
        self._nearest = NearestClustered(
            state.scaling(state.values[grouped]), state.labels[grouped]
        )
        return self

    def _with_tonight(
        self, earlier: GroupState | None, ids: pd.Index, values: np.ndarray, state: GroupState
    ) -> IdRegistry:
        """Give the groups their stable ids, as publishing does."""
        registry, origins = self._registry if earlier else IdRegistry(), self._grouping.origins
        keys = pd.util.hash_pandas_object(ids.to_flat_index()).to_numpy() >> 1
        columns, logs = [column.name for column in state.columns], state.scaling.takes_logs
        members = [self.labels_ == group for group in range(len(origins))]
        signatures = [signature(int(m.sum()), keys[m], values[m], columns, logs) for m in members]
        if registry.nights:
            last, keys = registry.nights[0].signatures, keys >> DROPPED_KEY_BITS
            followed = np.array([key for each in last for key in each["sketch"]], np.uint64)
            known = np.isin(keys, followed) & (self.labels_ >= 0)
            now_in = dict(zip(keys[known].tolist(), self.labels_[known].tolist(), strict=True))
            sizes = [each["size"] for each in signatures]
            origins = [each.continues for each in trace_lineage(last, now_in, sizes, origins)]
        earlier_ids = dict(enumerate(earlier.stable_ids if earlier else ()))
        continues = [None if old is None else earlier_ids.get(old) for old in origins]
        return registry.after(continues, signatures, similarity)

    def _describe(self, grouping: Grouping, rows: np.ndarray, values: np.ndarray) -> None:
        peaks = grouping.landmarks.peaks
        self.wide_ = not grouping.landmarks.chained
        self.center_indices_ = rows[peaks.centers]
        self.cluster_centers_ = values[self.center_indices_]
        graph = {"density": peaks.density, "separation": peaks.separation}
        self.decision_graph_ = pd.DataFrame(graph, index=rows).sort_index()


def _by_name(X: Any, names: list[str]) -> pd.DataFrame:
    """Pick a loaded model's columns from a table, or take those of an array in its order."""
    frame = pd.DataFrame(X)
    if not (isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] == len(names)):
        frame = frame.rename(columns=str)
        frame = frame[[match(name, list(frame), "column", "the rows") for name in names]]
    return frame.set_axis(names, axis=1)


def _values(
    frame: pd.DataFrame, columns: list[Column], scale: str, day: date
) -> tuple[np.ndarray, np.ndarray]:
    return usable_values(read_columns([frame[each.name] for each in columns], columns, day), scale)


def _columns(
    frame: pd.DataFrame, settings: GroupSettings, may_leave_out: bool
) -> tuple[list[Column], dict[str, str]]:
    if frame.columns.has_duplicates:
        raise InputError(f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}.")
    codes = settings.missing_codes(list(frame.columns))
    if settings.scale != "auto":
        return plain_numbers(list(frame.columns), codes), {}
    kinds, weights = settings.overrides(list(frame.columns))
    orders = {name: order for name in frame.columns if (order := declared_order(frame[name]))}
    kinds = orders | kinds
    table = {name: contents_of(frame[name], kinds.get(name)) for name in frame.columns}
    columns, left_out = choose_columns(
        table, kinds, weights, codes, None if may_leave_out else "the array"
    )
    for name, reason in left_out.items():
        log.warning("Left out of the groups: %r %s.", name, reason)
    return columns, left_out


def _named_rows(centers: list[int], usable: np.ndarray, rows: int) -> np.ndarray:
    for center in centers:
        if not isinstance(center, int) or not 0 <= center < rows:
            raise InputError(f"centers takes row positions from 0 to {rows - 1}, not {center!r}.")
        if center not in usable:
            raise InputError(f"Row {center} cannot be a centre: it has an unusable value.")
    return np.array(centers, dtype=np.intp)

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from peakflow import DensityPeaks
from peakflow.errors import InputError
from peakflow.friends.algorithm import grouping
from peakflow.friends.algorithm.classification import DistanceScales
from peakflow.friends.algorithm.features.columns import Column
from tests.friends.algorithm import oracle
from tests.friends.algorithm.oracle import blobs, counts


@pytest.fixture(params=["every row a landmark", "above the cap"])
def either_cap(request, monkeypatch):
    if request.param == "above the cap":
        monkeypatch.setattr(grouping, "LANDMARK_CAP", 200)


def test_it_follows_scikit_learns_conventions():
    check_estimator(DensityPeaks(), on_skip=None)


@pytest.mark.parametrize("values", [counts(1500), blobs(900, 16)[0]], ids=["counts", "wide"])
def test_the_loop_is_that_of_comparing_all_pairs(either_cap, values):
    columns = [Column(str(at)) for at in range(values.shape[1])]
    distinct = np.unique(values, axis=0, return_counts=True)
    table = grouping.Table(columns, *distinct, len(values), date(2026, 1, 1))
    found = grouping.Grouping(table, "none", 5, values[:0]).landmarks
    groups, gaps = found.place(values)
    schedule = DistanceScales.measure(found.points, found.peaks).schedule(None, None)
    labels, thresholds = oracle.classify(values, np.where(gaps == 0, groups, -1), schedule)

    model = DensityPeaks(5, "none").fit(values)
    assert model.labels_.tolist() == labels.tolist()
    assert [each["threshold"] for each in model.rounds_] == thresholds


@pytest.mark.parametrize("scale", ["auto", "log", "standard", "none"])
def test_the_order_of_the_rows_does_not_matter(either_cap, scale):
    values, order = counts(2000), np.random.default_rng(0).permutation(2000)
    model = DensityPeaks(scale=scale)
    assert model.fit_predict(values)[order].tolist() == model.fit_predict(values[order]).tolist()


def test_three_blobs_and_a_far_row(either_cap):
    values, truth = blobs(900)
    values = np.vstack([values, [[1e5, 1e5]]])
    model = DensityPeaks(scale="none").fit(values)

    assert adjusted_rand_score(truth, model.labels_[:-1]) == 1
    assert model.labels_[-1] == -1
    assert model.labels_[model.center_indices_].tolist() == [0, 1, 2]
    assert model.predict(values).tolist() == model.labels_.tolist()
    new = model.predict([values[0] + 0.1, [-500, 0], [np.nan, 0]])
    assert new.tolist() == [model.labels_[0], -1, -1]


def test_named_centres_head_the_groups(either_cap):
    values, truth = blobs(900)
    named = [np.flatnonzero(truth == group)[0] for group in range(3)]
    model = DensityPeaks(scale="none", centers=np.array(named)).fit(values)
    assert sorted(model.center_indices_) == sorted(named)
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_a_data_frames_unusable_rows_get_no_group():
    frame = pd.DataFrame(
        {"a": ["1", "2", "many", "1", "2"], "b": pd.array([1, 1, 1, None, 1], dtype="Int64")}
    ).assign(c=[0, -0.0, 0, 0, np.inf])
    assert DensityPeaks(1, "log", max_threshold=1).fit_predict(frame).tolist() == [0, 0, -1, -1, -1]


@pytest.mark.parametrize("scale", ["auto", "log", "standard", "none"])
@pytest.mark.parametrize(
    "values",
    [[[3, 4]], [[3, 4]] * 50, [[1, 5], [2, 5]], [[1e-200, 0], [2e-200, 0]], [[1e150], [-1e150]]],
    ids=["one row", "all equal", "constant column", "tiny", "huge"],
)
def test_the_smallest_tables(scale, values):
    assert DensityPeaks(scale=scale).fit_predict(values).min() == 0
    assert set(DensityPeaks(1, scale).fit_predict(values)) == {0}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": 3}, "number of distinct usable rows is 2"),
        ({"k": 0}, "k must be at least 1"),
        ({"scale": "cubic"}, "must be 'auto', 'log', 'standard' or 'none'"),
        ({"centers": [4]}, "positions from 0 to 3"),
        ({"centers": [3]}, "Row 3 cannot be a centre"),
        ({"centers": [0, 1]}, "equal features"),
        ({"threshold": 2, "max_threshold": 1}, "above max_threshold"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DensityPeaks(**settings).fit([[1], [1], [5], [np.nan]])


def test_a_column_without_numbers_is_named():
    with pytest.raises(InputError, match="no usable number at all: name"):
        DensityPeaks(scale="log").fit(pd.DataFrame({"views": [1, 2], "name": ["Ann", "Bo"]}))


@pytest.mark.parametrize(
    "params",
    [
        {"k": np.int64(2), "scale": np.str_("none")},
        {"k": np.array(2), "threshold": np.float32(0.1), "max_threshold": np.uint8(3)},
        {"centers": np.array([0, 1], np.int32), "max_threshold": np.float64(0)},
    ],
)
def test_numpy_parameters_count_as_pythons_own(params):
    values = blobs(200)[0]
    expected = DensityPeaks(**{name: value.tolist() for name, value in params.items()}).fit(values)
    found = DensityPeaks(**params).fit(values)
    assert (found.labels_.tolist(), found.rounds_) == (expected.labels_.tolist(), expected.rounds_)


def test_a_numpy_boolean_is_refused_as_pythons_is():
    with pytest.raises(InputError, match="k must be a whole number, not True"):
        DensityPeaks(np.True_).fit([[1], [2]])


def test_a_grid_search_over_a_numpy_range_finds_k():
    grid = {"k": np.arange(2, 5), "scale": np.array(["none"])}
    search = GridSearchCV(DensityPeaks(), grid, scoring="adjusted_rand_score", cv=2)
    assert search.set_params(error_score="raise").fit(*blobs(300)).best_params_["k"] == 3


DAYS = pd.Series(pd.to_datetime(["2026-01-01", "2026-01-02", None, "2026-06-01", "2026-06-02"]))
NUMBERS = pd.Series([0, 1, None, 151, 152])
WITH_A_GAP = {
    "dates": DAYS,
    "time zone": DAYS.dt.tz_localize("Asia/Shanghai"),
    "durations": DAYS - DAYS[0],
    "categories of dates": DAYS.astype("category"),
    "Arrow dates": DAYS.astype("timestamp[us][pyarrow]"),
    "Arrow time zone": DAYS.dt.tz_localize("UTC").astype("timestamp[us, tz=UTC][pyarrow]"),
    "Arrow durations": (DAYS - DAYS[0]).astype("duration[us][pyarrow]"),
    "Int64": NUMBERS.astype("Int64"),
    "Float64": NUMBERS.astype("Float64"),
    "Arrow integers": NUMBERS.astype("int64[pyarrow]"),
    "string": NUMBERS.astype("string"),
    "boolean": pd.Series([False, False, None, True, True], dtype="boolean"),
    "objects": pd.Series([0, 1, pd.NaT, 151, 152], dtype=object),
}
TABLES = {name: column.to_frame("joined") for name, column in WITH_A_GAP.items()} | {
    "array of dates": DAYS.to_numpy()[:, None],
    "list of dates": [[day] for day in DAYS.to_numpy()],
    "array of durations": (DAYS - DAYS[0]).to_numpy()[:, None],
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("scale", ["auto", "standard"])
def test_a_missing_value_of_any_type_leaves_its_row_out(table, scale):
    model = DensityPeaks(2, scale).fit(table)
    assert model.labels_.tolist() == model.predict(table).tolist()
    assert model.labels_.tolist() in ([0, 0, -1, 1, 1], [1, 1, -1, 0, 0])
    assert 2 not in model.decision_graph_.index  # as a huge number, it would be a far outlier

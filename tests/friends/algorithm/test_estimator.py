import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from peakflow import DensityPeaks
from peakflow.errors import InputError
from peakflow.friends.algorithm import landmarks
from peakflow.friends.algorithm.thresholds import Spans
from tests.friends.algorithm import oracle
from tests.friends.algorithm.oracle import blobs, counts


@pytest.fixture(params=["every row a landmark", "above the cap"])
def either_cap(request, monkeypatch):
    if request.param == "above the cap":
        monkeypatch.setattr(landmarks, "LANDMARK_CAP", 200)


def test_it_follows_scikit_learns_conventions():
    check_estimator(DensityPeaks(), on_skip=None)


@pytest.mark.parametrize("values", [counts(1500), blobs(900, 20)[0]], ids=["counts", "wide"])
def test_the_loop_is_that_of_comparing_all_pairs(either_cap, values):
    found = landmarks.Landmarks.survey(
        *np.unique(values, axis=0, return_counts=True), values[:0], "none", 5
    )
    groups, gaps = found.place(values)
    schedule = Spans.measure(found.points, found.peaks).schedule(None, None)
    labels, thresholds = oracle.classify(values, np.where(gaps == 0, groups, -1), schedule)

    model = DensityPeaks(5, "none").fit(values)
    assert model.labels_.tolist() == labels.tolist()
    assert [each["threshold"] for each in model.rounds_] == thresholds


@pytest.mark.parametrize("scale", ["log", "standard", "none"])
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
    assert DensityPeaks(1, max_threshold=1).fit_predict(frame).tolist() == [0, 0, -1, -1, -1]


@pytest.mark.parametrize("scale", ["log", "standard", "none"])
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
        ({"scale": "cubic"}, "Choose from: log, standard, none"),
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
        DensityPeaks().fit(pd.DataFrame({"views": [1, 2], "name": ["Ann", "Bo"]}))

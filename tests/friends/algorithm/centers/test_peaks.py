import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from peakflow.friends.algorithm.centers.peaks import find_peaks
from peakflow.friends.algorithm.grouping import LANDMARK_CAP
from tests.friends.algorithm.oracle import blobs

pytestmark = pytest.mark.filterwarnings("error")


def peaks_of(points, k=None, centers=None):
    points = np.asarray(points, dtype=float)
    return find_peaks(points, np.ones(len(points)), k, centers)


def check_shape(peaks, weights):
    sizes = np.bincount(peaks.labels, weights)
    assert peaks.labels[peaks.centers].tolist() == list(range(len(sizes)))
    assert (np.diff(sizes) <= 0).all()
    assert peaks.core[peaks.centers].all()
    assert np.isfinite([peaks.density, peaks.separation, peaks.spacing]).all()


def test_a_case_worked_by_hand():
    # Two neighbours each, at mean distances 2, 1.5 and 2.5. The last two points are a clump, so
    # they take the 2.5 of the neighbour across the gap. The last point is two rows.
    points = np.array([[0.0], [1], [3], [100], [102]])
    peaks = find_peaks(points, np.array([1.0, 1, 1, 1, 2]))
    assert peaks.labels.tolist() == [0, 0, 0, 1, 1]
    assert peaks.centers.tolist() == [1, 4]
    np.testing.assert_allclose(peaks.density, [1 / 2, 1 / 1.5, 1 / 2.5, 1 / 2.5, 2 / 2.5])
    assert peaks.separation.tolist() == [1, 101, 2, 2, 102]
    assert peaks.spacing.tolist() == [102, 101, 99, 100, 102]


def test_the_decision_graph_matches_all_pairs():
    random = np.random.default_rng(0)
    points, weights = random.normal(size=(400, 3)), random.integers(1, 5, 400).astype(float)
    distance = cdist(points, points)
    nearest = np.sort(distance, axis=1)[:, 1:17]
    density = np.cbrt(weights) / nearest.mean(axis=1)
    separation = np.where(density > density[:, None], distance, np.inf).min(axis=1)
    separation[density.argmax()] = distance[density.argmax()].max()
    peaks = find_peaks(points, weights)
    np.testing.assert_allclose(peaks.density, density)
    np.testing.assert_allclose(peaks.separation, separation)
    np.testing.assert_allclose(peaks.spacing, nearest[:, 7])


def test_one_point():
    peaks = peaks_of([[3, 4]])
    assert (peaks.labels[0], peaks.core[0], peaks.centers[0], peaks.spacing[0]) == (0, True, 0, 0)


@pytest.mark.parametrize(("k", "labels"), [(None, [0, 0]), (1, [0, 0]), (2, [0, 1])])
def test_two_points(k, labels):
    peaks = peaks_of([[0, 0], [3, 4]], k)
    assert peaks.labels.tolist() == labels
    assert peaks.core.all()
    assert peaks.spacing.tolist() == [5, 5]


@pytest.mark.parametrize("k", [1, 2, 3, 4, 30, 119, 120])
def test_k_groups_for_any_k(k):
    peaks = peaks_of(blobs(120)[0], k)
    assert len(peaks.centers) == k
    check_shape(peaks, np.ones(120))


@pytest.mark.parametrize("columns", [1, 2, 4, 30])
@pytest.mark.parametrize("k", [None, 3])
def test_blobs(columns, k):
    points, groups = blobs(600, columns)
    peaks = peaks_of(points, k)
    assert adjusted_rand_score(groups, peaks.labels) == 1
    assert 0.85 < peaks.core.mean() < 0.95


@pytest.mark.parametrize("sizes", [(3, 2), (3, 3, 3), (2, 2, 2), (5, 5), (4, 8, 12), (3, 27)])
def test_tiny_tables(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    points = np.random.default_rng(0).normal(size=(len(groups), 2)) + 40 * groups[:, None]
    assert adjusted_rand_score(groups, peaks_of(points).labels) == 1


def test_a_handful_of_repeated_rows_are_each_a_group():
    peaks = find_peaks(np.array([[0.0, 0], [10, 10], [20, 0]]), np.array([10.0, 30, 20]))
    assert peaks.labels.tolist() == [2, 0, 1]


@pytest.mark.parametrize("draw", ["normal", "uniform"])
@pytest.mark.parametrize("shape", [(3000, 1), (2000, 2), (1000, 20), (LANDMARK_CAP, 3)])
def test_one_group_only(draw, shape):
    points = getattr(np.random.default_rng(0), draw)(size=shape)
    assert len(peaks_of(points).centers) == 1


@pytest.mark.parametrize("draw", ["normal", "uniform"])
@pytest.mark.parametrize("rows", [14, 300])
def test_chance_seldom_splits_a_small_sample(draw, rows):
    samples = getattr(np.random.default_rng(0), draw)(size=(30, rows, 2))
    assert sum(len(peaks_of(points).centers) > 1 for points in samples) <= 3


def test_rings_of_even_density():
    random = np.random.default_rng(0)
    radius, angle = np.repeat([1, 2, 3], 500), random.uniform(0, 2 * np.pi, 1500)
    points = random.normal(radius * [np.cos(angle), np.sin(angle)], 0.05).T
    assert adjusted_rand_score(radius, peaks_of(points).labels) == 1


def test_a_distinct_group_of_half_a_percent_is_found():
    points = np.random.default_rng(0).normal(size=(LANDMARK_CAP, 4))
    points[:100] += 6
    assert np.bincount(peaks_of(points).labels).tolist() == [LANDMARK_CAP - 100, 100]


def test_weights_alone_shape_the_basins_of_a_lattice():
    points = np.array(list(np.ndindex(30, 15)), dtype=float)
    weights = 1 + 500 * np.exp(-(cdist(points, [[7, 7], [22, 7]]).min(axis=1) ** 2) / 18)
    assert sorted(points[find_peaks(points, weights).centers].tolist()) == [[7, 7], [22, 7]]


@pytest.mark.parametrize("rows", [15, 300])
@pytest.mark.parametrize("far", [1e3, 1e300])
@pytest.mark.parametrize("k", [None, 3])
def test_a_far_row_is_in_no_core(rows, far, k):
    points, groups = blobs(rows)
    peaks = peaks_of(np.vstack([points, [far, far]]), k)
    assert len(peaks.centers) == 3
    assert adjusted_rand_score(groups, peaks.labels[:-1]) == 1
    assert not peaks.core[-1]


def test_named_centers_need_not_be_peaks():
    points, groups = blobs(300)
    named = np.array([np.flatnonzero(groups == group)[0] for group in (2, 0, 1)])
    peaks = peaks_of(points, centers=named)
    assert set(peaks.centers) == set(named)
    assert adjusted_rand_score(groups, peaks.labels) == 1
    check_shape(peaks, np.ones(300))


def test_two_named_centers_in_one_blob_are_two_groups():
    points, groups = blobs(300)
    named = np.flatnonzero(groups == 0)[:2]
    peaks = peaks_of(points, centers=named)
    assert set(peaks.centers) == set(named)
    check_shape(peaks, np.ones(300))


def test_a_constant_column_changes_nothing():
    points, weights = blobs(200)[0], np.arange(1.0, 201)
    plain = find_peaks(points, weights)
    padded = find_peaks(np.insert(points, 1, 1e12, axis=1), weights)
    np.testing.assert_equal(vars(padded), vars(plain))


@pytest.mark.parametrize("factor", [1e-300, 1e-7, 3, 1e300])
def test_the_unit_does_not_matter(factor):
    points = blobs(300)[0]
    plain, scaled = peaks_of(points, 5), peaks_of(points * factor, 5)
    np.testing.assert_array_equal(scaled.labels, plain.labels)
    np.testing.assert_array_equal(scaled.core, plain.core)
    np.testing.assert_allclose(scaled.separation / factor, plain.separation)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_any_finite_points_get_a_whole_answer(data):
    values = st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 5).map(float)
    shape = st.tuples(st.integers(1, 60), st.sampled_from([1, 2, 3, 14]))
    rows = data.draw(arrays(float, shape, elements=values))
    points, counts = np.unique(rows, axis=0, return_counts=True)
    k = data.draw(st.none() | st.integers(1, len(points)))
    peaks = find_peaks(points, counts.astype(float), k)
    assert k in (None, len(peaks.centers))
    check_shape(peaks, counts)

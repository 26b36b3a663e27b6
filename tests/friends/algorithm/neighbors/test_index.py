import numpy as np
import pytest
from scipy.spatial.distance import cdist

from peakflow.friends.algorithm.neighbors.index import FOR_ROWS, build_index


@pytest.mark.parametrize("columns", [3, 40], ids=["tree", "brute force"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_no_point_left_out_is_nearer_than_the_bound(columns, offset):
    rows = np.random.default_rng(0).normal(size=(500, columns))
    rows[::3] += offset  # so far off that a matrix product loses the digits that rank them
    queries, points = rows[:200], rows[200:]
    point, distance, bound = build_index(points, FOR_ROWS).query(queries, 5)

    exact = cdist(queries, points)
    np.testing.assert_allclose(distance, np.take_along_axis(exact, point, axis=1))
    assert (np.diff(distance) >= 0).all()
    np.put_along_axis(exact, point, np.inf, axis=1)
    assert (bound <= exact.min(axis=1)).all()
    np.testing.assert_allclose(bound[1::3], distance[1::3, -1])

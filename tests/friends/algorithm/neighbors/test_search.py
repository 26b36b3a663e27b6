import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from peakflow.friends.algorithm.neighbors.search import NeighborSearch


@pytest.mark.parametrize("columns", [1, 3, 20])
@given(seed=st.integers(0, 999), rows=st.integers(1, 300), offset=st.sampled_from([0, 1e9]))
def test_the_search_finds_all_that_ties_as_brute_force_does(columns, seed, rows, offset):
    random = np.random.default_rng(seed)
    lattice = random.integers(4, size=(rows + 30, columns)) + 0.0
    lattice[::2] += offset
    queries, points = lattice[:30], np.unique(lattice[30:], axis=0)
    sizes, needs = random.integers(1, 5, len(points)), random.integers(1, 60, len(queries))
    pairs = NeighborSearch(points, sizes).nearest_with_ties(queries, needs)

    for query, distance in enumerate(cdist(queries, points)):
        reach = np.sort(np.repeat(distance, sizes))[: needs[query]][-1]
        found = pairs.query == query
        np.testing.assert_allclose(pairs.distance[found], distance[pairs.point[found]], rtol=1e-14)
        assert pairs.distance[found][-1] == pytest.approx(reach, rel=1e-14)
        if reach < 1e8:  # whole squares, free of rounding
            order = np.argsort(distance, kind="stable")
            assert pairs.point[found].tolist() == order[distance[order] <= reach].tolist()


def test_of_several_nearest_the_first_counts():
    points = np.array([[5.0, 5], [0, 1], [1, 0], [0, -1], [-1, 0]])
    nearest, distance = NeighborSearch(points).nearest(np.zeros((1, 2)))
    assert (nearest.tolist(), distance.tolist()) == ([1], [1])

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from peakflow.friends.algorithm.neighbors.graph import (
    components,
    distance_to_denser,
    find_bridges,
    find_neighbors,
    shared_fraction,
)


def clumps(count, size):
    random = np.random.default_rng(0)
    places = np.repeat(random.uniform(0, 100, (count, 2)), size, axis=0)
    return random.normal(places, 0.1)


@pytest.mark.parametrize("columns", [1, 3, 40])
def test_neighbors_match_a_full_sort(columns):
    points = np.random.default_rng(0).normal(size=(300, columns))
    distance = cdist(points, points)
    found = find_neighbors(points, 5)
    np.testing.assert_array_equal(found.index, distance.argsort(axis=1)[:, 1:6])
    np.testing.assert_allclose(found.distance, np.sort(distance, axis=1)[:, 1:6])


def test_a_point_is_not_its_own_neighbor_when_distances_underflow():
    found = find_neighbors(np.arange(9.0)[:, None] * 1e-200, 3)
    assert found.index.shape == (9, 3)
    assert (found.index != np.arange(9)[:, None]).all()


def test_edges_list_each_pair_once():
    neighbors = find_neighbors(np.array([[0.0], [1], [3]]), 1)
    assert neighbors.edges().T.tolist() == [[0, 1], [1, 2]]


def test_shared_fraction_matches_set_intersection():
    neighbors = find_neighbors(np.random.default_rng(0).random((50, 2)), 6)
    around = [{point, *near} for point, near in enumerate(neighbors.index)]
    edges = neighbors.edges()
    expected = [(len(around[one] & around[other]) + 1) / 8 for one, other in edges.T]
    np.testing.assert_allclose(shared_fraction(neighbors, edges), expected)


@pytest.mark.parametrize(("count", "size", "slack"), [(1, 30, 0), (20, 10, 1e-9), (30, 80, 0.01)])
def test_bridges_are_the_spanning_tree_of_the_components(count, size, slack):
    points = clumps(count, size)
    edges = find_neighbors(points, 6).edges()
    component, bridges = components(len(points), edges), find_bridges(points, edges)
    members = [points[component == number] for number in range(component.max() + 1)]
    gaps = np.array([[cdist(one, other).min() for other in members] for one in members])
    length = np.linalg.norm(points[bridges[0]] - points[bridges[1]], axis=1).sum()
    assert not components(len(points), np.hstack([edges, bridges])).any()
    assert length == pytest.approx(minimum_spanning_tree(gaps).sum(), rel=slack)


def test_distance_to_denser_matches_all_pairs():
    random = np.random.default_rng(0)
    points, rank = random.normal(size=(900, 3)), random.permutation(900)
    distance = cdist(points, points)
    expected = np.where(rank < rank[:, None], distance, np.inf).min(axis=1)
    expected[rank == 0] = distance[rank == 0].max()
    found = distance_to_denser(points, find_neighbors(points, 3), rank)
    np.testing.assert_allclose(found, expected)

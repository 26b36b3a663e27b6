from itertools import permutations

import numpy as np
import pytest

from peakflow.friends.algorithm.centers.density import build_density_graph
from peakflow.friends.algorithm.centers.merge_tree import (
    apply_merges,
    build_merge_tree,
    denser_parents,
    distinctness,
    find_basins,
)
from peakflow.friends.algorithm.neighbors.graph import find_neighbors


def merge_slowly(graph, weights, basin, named):
    """Score every pair of basins afresh at each step. Gives the scores and the last basins."""
    basin, scores = basin.copy(), []
    while True:
        ends, options = basin[graph.edges], []
        for one, other in permutations(np.unique(basin), 2):
            flow = graph.flow[(ends == one).any(axis=0) & (ends == other).any(axis=0)].sum()
            if flow and not {one, other} <= set(basin[named]):
                level = np.average(graph.level, weights=weights * (basin == one))
                score = distinctness(weights[basin == one].sum(), np.log(level / flow))
                options.append((score, one, other))
        if not options:
            return scores, basin
        score, one, other = min(options)
        scores.append(score)
        basin[basin == one] = other


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("named", [[], [3, 50, 120]])
def test_merges_match_scoring_every_pair_at_each_step(seed, named):
    random = np.random.default_rng(seed)
    points, weights = random.random((200, 2)), random.uniform(1, 2, 200)
    named = np.array(named, dtype=int)
    graph = build_density_graph(points, weights, find_neighbors(points, 16))
    basin = find_basins(denser_parents(graph), named)
    merges = build_merge_tree(graph, weights, basin, set(basin[named].tolist()))
    scores, expected = merge_slowly(graph, weights, basin, named)
    labels = apply_merges(basin, merges)
    assert len(scores) > 5
    np.testing.assert_allclose([merge.score for merge in merges], scores)
    np.testing.assert_array_equal(labels[:, None] == labels, expected[:, None] == expected)


def test_a_named_mode_takes_the_points_below_it():
    parents = np.array([0, 0, 1, 2, 4])
    assert find_basins(parents, np.array([], dtype=int)).tolist() == [0, 0, 0, 0, 1]
    assert find_basins(parents, np.array([2])).tolist() == [0, 0, 1, 1, 2]


def test_depth_counts_only_up_to_a_limit():
    assert distinctness(100, 5) > distinctness(100, 1) > distinctness(100, -3) > 0
    assert distinctness(500, 3) > distinctness(5, 300)

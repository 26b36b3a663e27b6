from itertools import permutations

import numpy as np
import pytest

from peakflow.friends.algorithm.density import survey
from peakflow.friends.algorithm.hills import climb, distinctness, hills_below, join, merge_hills
from peakflow.friends.algorithm.neighbor_graph import find_neighbors


def merge_slowly(landscape, weights, hill, named):
    """Score every pair of hills afresh at each step. Gives the scores and the last hills."""
    hill, scores = hill.copy(), []
    while True:
        ends, options = hill[landscape.edges], []
        for one, other in permutations(np.unique(hill), 2):
            flow = landscape.flow[(ends == one).any(axis=0) & (ends == other).any(axis=0)].sum()
            if flow and not {one, other} <= set(hill[named]):
                level = np.average(landscape.level, weights=weights * (hill == one))
                score = distinctness(weights[hill == one].sum(), np.log(level / flow))
                options.append((score, one, other))
        if not options:
            return scores, hill
        score, one, other = min(options)
        scores.append(score)
        hill[hill == one] = other


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("named", [[], [3, 50, 120]])
def test_merges_match_scoring_every_pair_at_each_step(seed, named):
    random = np.random.default_rng(seed)
    points, weights = random.random((200, 2)), random.uniform(1, 2, 200)
    named = np.array(named, dtype=int)
    landscape = survey(points, weights, find_neighbors(points, 16))
    hill = hills_below(climb(landscape), named)
    merges = merge_hills(landscape, weights, hill, set(hill[named].tolist()))
    scores, expected = merge_slowly(landscape, weights, hill, named)
    labels = join(hill, merges)
    assert len(scores) > 5
    np.testing.assert_allclose([merge.score for merge in merges], scores)
    np.testing.assert_array_equal(labels[:, None] == labels, expected[:, None] == expected)


def test_a_named_summit_takes_the_points_below_it():
    uphill = np.array([0, 0, 1, 2, 4])
    assert hills_below(uphill, np.array([], dtype=int)).tolist() == [0, 0, 0, 0, 1]
    assert hills_below(uphill, np.array([2])).tolist() == [0, 0, 1, 1, 2]


def test_depth_counts_only_up_to_a_limit():
    assert distinctness(100, 5) > distinctness(100, 1) > distinctness(100, -3) > 0
    assert distinctness(500, 3) > distinctness(5, 300)

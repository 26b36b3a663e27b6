import numpy as np
import pytest

from peakflow.friends.algorithm.centers.group_count import merges_to_keep
from peakflow.friends.algorithm.centers.merge_tree import Merge


def undone(merges, k=None, rows=800):
    kept = merges_to_keep(merges, np.ones(rows), columns=2, k=k)
    return [index for index, merge in enumerate(merges) if merge not in kept]


def four_basins(first, second, last):
    """Basins 0 and 1 merge, then 2 and 3, then the two pairs, at these scores."""
    return [
        Merge(0, 1, 200, 200, depth=0, score=first),
        Merge(2, 3, 200, 200, depth=0, score=second),
        Merge(1, 3, 400, 400, depth=0, score=last),
    ]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ((0.3, 0.4, 0.5), []),
        ((0.3, 0.4, 9), [2]),
        ((0.3, 8, 9), [1, 2]),
        ((7, 8, 9), [0, 1, 2]),
    ],
)
def test_the_longest_lived_basins_are_the_groups(scores, expected):
    assert undone(four_basins(*scores)) == expected


@pytest.mark.parametrize(("k", "expected"), [(1, []), (2, [2]), (3, [1, 2]), (4, [0, 1, 2])])
def test_k_undoes_the_last_merges(k, expected):
    assert undone(four_basins(0.3, 0.4, 9), k) == expected


def test_a_far_outlier_cluster_is_a_group_only_after_the_real_ones():
    merges = [
        Merge(0, 1, 5, 195, depth=20, score=2),
        Merge(1, 2, 200, 200, depth=0, score=2.5),
        Merge(2, 3, 400, 400, depth=5, score=20),
    ]
    assert undone(merges, k=2) == [2]
    assert undone(merges, k=3) == [0, 2]


def test_an_outlier_cluster_taken_in_last_does_not_hide_the_groups():
    merges = [Merge(0, 1, 398, 400, depth=0, score=2), Merge(2, 1, 2, 798, depth=20, score=2.1)]
    assert undone(merges) == [0]


def test_k_prefers_a_weak_valley_to_an_outlier_cluster_unless_the_data_shows_k_groups():
    merges = [
        Merge(0, 1, 395, 395, depth=0, score=1.1),
        Merge(2, 1, 5, 790, depth=20, score=2.5),
        Merge(3, 1, 5, 795, depth=20, score=2.6),
    ]
    assert undone(merges, k=2) == [0]
    assert undone(merges, k=3) == undone(merges) == [1, 2]

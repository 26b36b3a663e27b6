import numpy as np

from peakflow.friends.algorithm.classification import NearestClustered


def test_a_nearer_row_wins_and_a_tie_goes_to_the_lower_group():
    clustered = NearestClustered(np.array([[0.0], [4.0], [4.0]]), np.array([2, 1, 1]))
    points = np.array([[2.0], [-1.0], [-1.0], [9.0]])
    groups, gaps = clustered.update(points, np.array([0, 0, 3, 3]), np.array([3.0, 1, 1, 2]))
    assert (groups.tolist(), gaps.tolist()) == ([1, 0, 2, 3], [2, 1, 1, 2])

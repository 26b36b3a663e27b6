import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from peakflow.friends.algorithm.nearest_members.exact import TieBreakingNeighbors
from tests.friends.algorithm.oracle import check_recommendations, counts


def offers(points, count, known=(), keys=None, eligible=None):
    if keys is None:
        keys = np.random.default_rng(0).integers(2**63, size=len(points))
    pairs = np.array(known, dtype=np.intp).reshape(-1, 2).T
    everyone = np.ones(len(points), dtype=bool)
    chunks = TieBreakingNeighbors(points, keys, everyone if eligible is None else eligible).offers(
        everyone, count, np.hstack([pairs, pairs[::-1]])
    )
    table = pd.concat(pd.DataFrame(vars(chunk)) for chunk in chunks)
    return table.rename(columns={"user": "id", "friend": "friend_id"})


def test_a_case_worked_by_hand():
    # Rows 0 to 2 are equal, and stand in the ring 1, 2, 0. Row 3 enters it at 7 % 3.
    points, keys = np.array([[0.0], [0], [0], [2], [9]]), np.array([30, 10, 20, 7, 0])
    friends = offers(points, 3, known=[(4, 3)], keys=keys).groupby("id")["friend_id"].agg(list)
    assert friends.tolist() == [[1, 2, 3], [2, 0, 3], [0, 1, 3], [2, 0, 1], [1, 2, 0]]


@given(seed=st.integers(0, 999), rows=st.integers(1, 200), count=st.integers(1, 15))
def test_offers_are_the_nearest_as_by_brute_force(seed, rows, count):
    points = counts(rows, seed=seed)
    known = np.random.default_rng(seed).integers(rows, size=(rows, 2)).tolist()
    known += [(0, other) for other in range(rows - 3)]
    check_recommendations(offers(points, count, known), points, np.zeros(rows), count, known)


@given(seed=st.integers(0, 999), rows=st.integers(1, 200), share=st.sampled_from([0.05, 0.6]))
def test_everyone_gets_the_nearest_of_the_eligible(seed, rows, share):
    points, eligible = counts(rows, seed=seed), np.random.default_rng(seed).random(rows) < share
    eligible[0] = True
    distances = np.where(eligible & ~np.eye(rows, dtype=bool), cdist(points, points), np.inf)
    found = offers(points, 5, eligible=eligible).sort_values(["id", "position"])
    nearest = np.sort(distances)[:, :5]
    np.testing.assert_allclose(
        distances[found["id"], found["friend_id"]], nearest[nearest < np.inf]
    )
    assert not found.duplicated(["id", "friend_id"]).any()


def test_equal_users_are_offered_equally_often():
    offered = offers(np.zeros((60_000, 2)), 10)["friend_id"].value_counts()
    assert (len(offered), offered.min(), offered.max()) == (60_000, 10, 10)


def test_users_around_a_crowd_enter_it_at_different_places():
    points = np.vstack([np.zeros((2000, 200)), np.eye(200)])
    assert offers(points, 10)["friend_id"].value_counts().max() < 20

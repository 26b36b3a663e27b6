import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peakflow.friends.algorithm.ranking.candidates import CandidateTable, candidates_needed
from peakflow.friends.algorithm.ranking.graph import FRIEND_CAP
from tests.friends.algorithm.ranking.graphs import community, dense, random_pairs

SUMS = ("common", "adamic_adar", "allocation", "embedded", "three_steps")


def sums_of(candidates, row):
    valid = candidates.valid[row]
    values = zip(*(candidates.sums[name][row, valid] for name in SUMS), strict=True)
    return dict(zip(candidates.others[row, valid].tolist(), values, strict=True))


def test_a_case_worked_by_hand():
    # 0 - 1 - 3 - 4    5
    #  \  |  /
    #   - 2 -          Degrees: 2, 3, 3, 3, 1, 0.
    site = community(6, [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (3, 4)])
    found = sums_of(CandidateTable.find(site, np.array([0]), 10), 0)
    assert set(found) == {3, 4, 5}
    # Through 1 and 2, who each share one friend with 0; and by 0-1-2-3 and 0-2-1-3.
    assert found[3] == pytest.approx((2, 2 / np.log(3), 2 / 3, 2 / np.sqrt(2 * 3), 2 / 3))
    assert found[4] == pytest.approx((0, 0, 0, 0, 2 / 3))  # by 0-1-3-4 and 0-2-3-4
    assert found[5] == (0, 0, 0, 0, 0)


@given(st.integers(1, 30), st.integers(0, 150), st.integers(0, 99))
def test_sums_over_paths_equal_those_of_dense_matrices(size, count, seed):
    pairs = random_pairs(size, count, seed)
    friends = dense(size, pairs)
    degrees = np.maximum(friends.sum(axis=1), 1)
    common, roots = friends @ friends, np.sqrt(degrees)
    true = [
        common,
        friends / np.log(np.maximum(degrees, 2)) @ friends,
        friends / degrees @ friends,
        friends * common / np.outer(roots, roots) @ friends,
        (friends / roots @ friends) * (1 - np.eye(size)) / roots @ friends,
    ]
    candidates = CandidateTable.find(community(size, pairs), np.arange(size), 30)
    for user in range(size):
        found = sums_of(candidates, user)
        assert sorted(found) == [at for at in range(size) if at != user and not friends[user, at]]
        assert len(found) == candidates.valid[user].sum()
        for other, sums in found.items():
            assert sums == pytest.approx([each[user, other] for each in true], rel=1e-5)


def test_candidates_come_from_the_nearest_members_and_from_two_and_three_steps_away():
    crowd = [(100 + one, 100 + other) for one in range(60) for other in range(one)]
    site = community(160, [(0, 1), (1, 2), (2, 3), (3, 4), *crowd], nearest=[(0, 1), (0, 50)])
    candidates = CandidateTable.find(site, np.array([0]), 10)
    assert candidates.others[candidates.is_nearest].tolist() == [50]
    assert {other for other in sums_of(candidates, 0) if other < 100} == {2, 3, 50}


def test_recent_steps_count_for_more():
    # 0 met 1 long ago and 2 just now. Each of those has an old friend and a new one.
    old, new = [(0, 1), (1, 3), (2, 5)], [(0, 2), (1, 4), (2, 6)]
    between = [(10 + at, 11 + at) for at in range(200)]
    site = community(211, [*old, *between, *new], times=np.arange(206.0))
    candidates = CandidateTable.find(site, np.array([0]), 10)

    def recent(name):
        return set(candidates.others[candidates.sums[name] > 0.1].tolist())

    assert (recent("first_step"), recent("last_step"), recent("both_steps")) == (
        {5, 6},
        {4, 6},
        {6},
    )


def test_no_cap_lets_a_hubs_friend_through():
    size = 4 * FRIEND_CAP
    pairs = [*((0, at) for at in range(1, size - 3)), *random_pairs(size - 3, 3000)]
    candidates = CandidateTable.find(community(size, pairs), np.array([0]), 10)
    assert candidates.others.shape == (1, candidates_needed(10))
    assert set(sums_of(candidates, 0)) == {size - 3, size - 2, size - 1}


def test_a_new_third_step_counts_for_more():
    # 0 - 1 - 2, and 2 met 3 long ago and 4 just now.
    between = [(10 + at, 11 + at) for at in range(200)]
    site = community(211, [(0, 1), (1, 2), (2, 3), *between, (2, 4)], times=np.arange(204.0))
    candidates = CandidateTable.find(site, np.array([0]), 10)
    old, new = (candidates.others == other for other in (3, 4))
    plain, recent = candidates.sums["three_steps"], candidates.sums["third_step"]

    assert plain[old] == plain[new] == pytest.approx(1 / np.sqrt(2 * 3))
    assert recent[old] < 0.001 * plain[old] < 0.9 * plain[new] < recent[new]

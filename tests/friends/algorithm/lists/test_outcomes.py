from datetime import date

import numpy as np
import pytest

from peakflow.friends.algorithm.lists import outcomes
from peakflow.friends.algorithm.lists.outcomes import ListState
from peakflow.friends.algorithm.ranking.learning import Evaluation
from tests.friends.algorithm.ranking.graphs import community, keys

DAY, KEYS = date(2026, 1, 1), keys(12)
OLD = [(at, at + 1) for at in range(9)]
# 0 was offered 5, and as the eleventh 7. 10 and 11 had no friend yet.
LISTS = np.array([(0, 5, 1), (0, 7, 11), (2, 9, 1)]).T
NEW = [(5, 0), (0, 7), (1, 8), (0, 10)]


def outcome(hold_out, new=NEW):
    claims = Evaluation(hold_out, 0, 0, {"learnt": 0.3}, {"no friend": 0.1})
    state = ListState.before_lists(community(12, OLD), KEYS, "pairs", claims, "learnt")
    state = ListState.from_bytes(state.with_lists(*KEYS[LISTS[:2]], LISTS[2]).to_bytes())
    pairs = [*OLD, *new]
    return state.outcome(community(12, pairs, times=np.arange(len(pairs), dtype=float)), KEYS, DAY)


def test_a_case_worked_by_hand():
    found = outcome("random")
    assert (found.day, found.users, found.offered, found.claimed) == (DAY, 6, 0.5, 0.3)
    assert found.recall == pytest.approx(1 / 3 / 5)
    assert found.recall_by_friends == {"no friend": 0, "1 to 3 friends": found.recall}
    assert found.claimed_by_friends == {"no friend": 0.1}


def test_after_a_claim_in_time_the_recall_is_among_the_users_seen_by_then():
    found = outcome("latest")
    assert (found.offered, found.recall) == (0.5, pytest.approx(1 / 2 / 5))


def test_without_a_new_pair_there_is_nothing_to_measure():
    assert outcome("latest", new=[]) is None


def test_a_sample_knows_the_lists_that_its_users_were_in(monkeypatch):
    monkeypatch.setattr(outcomes, "SAMPLED_USERS", 6)
    found = outcome("random", new=[(5, 0), (8, 10), (3, 9)])
    assert (found.users, found.offered) == (3, pytest.approx(2 / 3))

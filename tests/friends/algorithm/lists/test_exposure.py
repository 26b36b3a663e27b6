import numpy as np
import pytest

from peakflow.friends.algorithm.lists import offers
from peakflow.friends.algorithm.lists.exposure import admit
from peakflow.friends.algorithm.ranking.methods import Method
from tests.friends.algorithm.ranking.graphs import check_lists, community, lists_of, site

PAIRS = site(400)[1].to_numpy()
POPULAR = Method("most popular")


def test_a_place_goes_to_the_best_offer_and_the_loser_takes_its_next():
    rows, others = np.array([(1, 7), (0, 7), (1, 8), (0, 8), (0, 9)]).T
    wanted, room = np.array([1, 1]), np.ones(10, int)
    assert admit(rows, others, wanted, room).tolist() == [True, False, False, True, False]
    assert (wanted.tolist(), room[7:].tolist()) == ([0, 0], [0, 0, 1])


@pytest.mark.parametrize(("cap", "waves"), [(11, 1), (11, 7), (40, 7)])
def test_the_cap_holds_and_lists_are_full_though_all_want_the_same_users(cap, waves, monkeypatch):
    monkeypatch.setattr(offers, "_CANDIDATES_A_WAVE", 400 * 130 // waves)
    found = lists_of(community(400, PAIRS), POPULAR, max_exposure=cap)
    check_lists(found, 400, PAIRS, 10)
    assert found["friend_id"].value_counts().max() == cap


def test_the_first_wave_leaves_a_popular_users_places_to_the_last(monkeypatch):
    monkeypatch.setattr(offers, "_CANDIDATES_A_WAVE", 400 * 130 // 4)
    found = lists_of(whole := community(400, PAIRS), POPULAR, max_exposure=20)
    offered_to = found["id"][found["friend_id"] == whole.by_popularity[0]]
    assert np.bincount(offered_to // 100).tolist() == [5] * 4


def test_a_cap_that_nobody_reaches_changes_nothing():
    whole = community(400, PAIRS)
    assert lists_of(whole, POPULAR, max_exposure=400).equals(lists_of(whole, POPULAR))


def test_a_cap_under_the_length_of_a_list_shortens_every_list():
    found = lists_of(community(400, PAIRS), POPULAR, max_exposure=4)
    assert found["friend_id"].value_counts().max() == found["position"].max() == 4
    assert len(found) > 0.99 * 1600

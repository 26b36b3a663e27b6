import numpy as np
import pyarrow as pa
import pytest

from peakflow import FriendRecommender
from peakflow.errors import InputError
from peakflow.friends.algorithm.lists.input_values import value_hashes
from peakflow.friends.algorithm.ranking.categories import Category, FriendsByValue
from peakflow.friends.algorithm.ranking.pairs import NOBODY
from tests.friends.algorithm.ranking.graphs import check_lists, community, schools

USERS, PAIRS, NEW = schools()


@pytest.fixture(scope="module")
def model():
    return FriendRecommender().fit(USERS, PAIRS)


def same_school(lists):
    return USERS["high_school"].to_numpy()[lists[["id", "friend_id"]].T].T


def test_a_column_with_too_many_values_for_the_groups_serves_the_newcomers(model):
    assert "high_school" in model.grouping_.left_out_
    assert model.shared_columns_ == ["high_school"]  # half the users share a plan, by chance
    own, theirs = same_school(model.recommendations_.query("id in @NEW and position <= 3")).T
    assert (own == theirs).mean() > 0.9
    assert model.recall_by_friends_.keys() == {"no friend", "1 to 3 friends"}
    assert model.recall_by_friends_["no friend"] > 0.5


def test_by_default_no_reason_names_a_column(model):
    check_lists(model.recommendations_, len(USERS), PAIRS.to_numpy(), 10)


def test_newcomers_are_offered_to_others(model):
    offers = model.recommendations_.query("friend_id in @NEW and id not in @NEW")
    assert set(offers["friend_id"]) == set(NEW)


def test_a_newcomer_is_not_offered_against_a_block_a_flag_or_the_cap(model):
    blocks = model.recommendations_.query("friend_id in @NEW")[["id", "friend_id"]]
    eligible = ~USERS.index.isin(NEW[::2])
    lists = FriendRecommender(max_exposure=14).fit(USERS, PAIRS, blocks, eligible).recommendations_
    check_lists(lists, len(USERS), PAIRS.to_numpy(), 10, blocks.to_numpy(), eligible)
    assert lists["friend_id"].value_counts().max() <= 14


@pytest.mark.parametrize("pairs", [PAIRS[:300], None])
def test_a_reason_names_only_a_listed_column_and_is_true(pairs):
    lists = FriendRecommender(reason_columns=["High_School"]).fit(USERS, pairs).recommendations_
    own, theirs = same_school(lists).T
    expected = (own == theirs) & (lists["mutual_friends"] == 0)
    assert expected.any() and (expected == (lists["reason"] == "Same high school")).all()
    assert not lists["reason"].str.contains("plan").any()


def test_rare_values_tell_though_half_the_users_share_one_and_no_column_makes_groups():
    school = USERS["high_school"].where(USERS.index % 20 >= 10, "the big one")
    assert FriendRecommender().fit(school.to_frame(), PAIRS[:400]).shared_columns_ == [school.name]
    only_schools = FriendRecommender().fit(USERS[["high_school"]], PAIRS[:400])
    assert only_schools.grouping_ is None and only_schools.shared_columns_ == ["high_school"]


def test_an_unknown_reason_column_is_refused():
    with pytest.raises(InputError, match="dorm"):
        FriendRecommender(reason_columns=["dorm"]).fit(USERS, PAIRS)


def test_values_are_compared_as_a_reader_would_and_missing_ones_are_not_shared():
    texts = pa.array(["Oak", " oak ", "Elm", None, "", "N/A", "unknown", "999"])
    hashes = value_hashes(texts, ["999"])
    assert hashes[0] == hashes[1] != hashes[2] and (hashes[3:] == NOBODY).all()
    whole, floats = (value_hashes(pa.array(each), []) for each in ([7, None], [7.0, 0.5]))
    assert whole.tolist() == floats.tolist()
    assert value_hashes(pa.array([[1], [1]]), []).tolist() == [NOBODY, NOBODY]


def test_the_friends_of_those_who_share_a_value_in_a_case_worked_by_hand():
    # 0 is new, and shares a value with 1 and 2. Both know 3, and only 2 knows 4.
    graph = community(5, [(1, 3), (2, 3), (2, 4)]).graph
    counted = FriendsByValue(Category.of("dorm", np.array([9, 9, 9, 5, NOBODY])), graph)
    assert counted.most_befriended(np.array([0]), 5)[1].tolist() == [3, 4]
    friends, peers = counted.counts(np.array([[0]]), np.array([[1, 3, 4]]))
    assert (friends.tolist(), peers.tolist()) == ([[0, 2, 1]], [[2]])

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from peakflow import DensityPeaks, FriendRecommender
from peakflow.errors import InputError
from peakflow.friends.algorithm.ranking import community
from tests.friends.algorithm.oracle import blobs, check_recommendations, counts
from tests.friends.algorithm.ranking.graphs import check_lists, random_pairs, site

COLUMNS = ["id", "friend_id", "position", "distance", "score", "mutual_friends", "reason"]


def frame(pairs):
    return pd.DataFrame(list(pairs), columns=COLUMNS[:2])


@pytest.fixture(scope="module")
def fitted():
    """User 3 has no usable feature, user 4 no friend, and user 5 is a hub."""
    users, pairs = site(900)
    users.loc[3] = np.nan
    pairs = pd.concat([pairs, frame((5, at) for at in range(6, 600))], ignore_index=True)
    pairs = pairs[(pairs != 4).all(axis=1)]
    return users, pairs, FriendRecommender().fit(users, pairs)


def test_lists_are_full_and_their_reasons_true(fitted):
    users, pairs, model = fitted
    lists = model.recommendations_
    assert list(lists) == COLUMNS
    check_lists(lists, len(users), pairs.to_numpy(), 10)
    assert model.coverage_ == lists["friend_id"].nunique() / len(users)

    points, groups = model.grouping_.scaled(users), model.grouping_.labels_
    true = np.linalg.norm(points[lists["id"]] - points[lists["friend_id"]], axis=1)
    np.testing.assert_allclose(lists["distance"], true)
    assert lists["distance"][lists["id"] == 3].isna().all()
    assert (groups[lists["id"]] != groups[lists["friend_id"]]).any()


def test_the_learnt_ranker_beats_the_baselines(fitted):
    model = fitted[2]
    assert model.method_ == "learnt"
    # Graphs of about this size give 1.19 to 1.35, and processors differ in the second decimal.
    assert model.recall_["learnt"] > 1.1 * model.recall_["common friends"]
    assert model.recall_["learnt"] > 1.2 * model.recall_["most popular"]


def test_order_direction_noise_and_batches_change_nothing(fitted, monkeypatch):
    users, pairs, model = fitted
    monkeypatch.setattr(community, "_PATHS_A_BATCH", 17_000)
    mirrored = pairs.rename(columns={"id": "friend_id", "friend_id": "id"})
    noise = frame([(7, 7), (7, 9999), (None, 8), ("x", 8)])
    messy = pd.concat([pairs[:50], mirrored, mirrored[:20], noise]).sample(frac=1, random_state=0)
    again = clone(model).fit(users.sample(frac=1, random_state=0), messy)

    pd.testing.assert_frame_equal(again.recommendations_, model.recommendations_, check_exact=True)
    assert again.recall_ == model.recall_
    passed_over = {"self_pairs": 1, "unknown": 3}
    assert again.pair_counts_.items() >= passed_over.items()
    assert sum(again.pair_counts_.values()) == len(messy)


def test_without_friendships_users_get_their_nearest_members():
    users = pd.DataFrame(counts(400))
    model = FriendRecommender(5).fit(users)
    lists, grouping = model.recommendations_, model.grouping_
    assert list(lists) == COLUMNS
    check_recommendations(lists, grouping.scaled(users), grouping.labels_, 5)
    assert (lists["score"] == 1 / (1 + lists["distance"])).all()
    assert set(zip(lists["mutual_friends"], lists["reason"], strict=True)) == {
        (0, "Similar profile")
    }


def test_a_small_graph_goes_by_common_friends_and_then_by_nearest_members():
    users, pairs = pd.DataFrame(blobs(90)[0]), [(0, 1), (0, 2), (1, 3), (2, 3), (2, 4)]
    model = FriendRecommender(grouping=DensityPeaks(scale="none"))
    nearest = clone(model).fit(users).recommendations_
    lists = model.fit(users, frame(pairs)).recommendations_

    assert (model.method_, model.recall_) == ("common friends", {})
    check_lists(lists, 90, pairs, 10)
    assert lists["friend_id"][:2].tolist() == [3, 4]
    reasons = ["2 friends in common", "1 friend in common", *["Similar profile"] * 8]
    assert lists["reason"][:10].tolist() == reasons
    pd.testing.assert_frame_equal(lists[lists["id"] > 4], nearest[nearest["id"] > 4])


@pytest.mark.parametrize(
    ("size", "pairs", "count"), [(1, 0, 10), (2, 9, 10), (12, 0, 10), (12, 999, 3), (150, 200, 100)]
)
def test_tiny_empty_and_complete_graphs_and_long_lists(size, pairs, count):
    pairs = random_pairs(size, pairs)
    model = FriendRecommender(count).fit(pd.DataFrame(counts(size)), frame(pairs))
    check_lists(model.recommendations_, size, pairs, count)


@pytest.mark.parametrize(
    ("ids", "listed"),
    [
        ([1, 2, 3], [1.0, "2", 3]),
        ([2**60 + 1, 2**60 + 2, 2**60 + 3], [2**60 + 1, 2**60 + 2, 2**60 + 3]),
        (["1", "2", "3"], [1, 2, 3]),
        ([b"\xff", b"a", b"b"], [b"\xff", b"a", b"b"]),
        (["李", "b", "B"], ["李", "b", "B"]),
    ],
)
def test_ids_of_any_kind_find_their_users(ids, listed):
    pairs = pd.DataFrame([listed[:2], listed[1:], [None, listed[0]]], None, COLUMNS[:2], object)
    lists = FriendRecommender().fit(pd.DataFrame(counts(3), ids), pairs).recommendations_
    assert sorted(lists["id"]) == sorted(lists["friend_id"]) == sorted(ids[::2])


@pytest.mark.parametrize(
    ("count", "ids", "columns", "message"),
    [
        (101, [1, 2], COLUMNS[:2], "recommendations"),
        (10, [1, 1], COLUMNS[:2], "the id 1 is repeated"),
        (10, [1, None], COLUMNS[:2], "one id for every row"),
        (10, [1, 2], ["a", "b"], "needs the columns id and friend_id"),
    ],
)
def test_bad_input_is_refused(count, ids, columns, message):
    with pytest.raises(InputError, match=message):
        FriendRecommender(count).fit(pd.DataFrame(counts(2), ids), pd.DataFrame(columns=columns))


def test_ids_left_in_a_column_are_not_taken_for_a_feature():
    with pytest.raises(InputError, match="set_index"):
        FriendRecommender().fit(pd.DataFrame({"id": [7, 8], "views": [1, 2]}), frame([(7, 8)]))

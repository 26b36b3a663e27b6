from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from peakflow import DensityPeaks, FriendRecommender
from peakflow.errors import InputError
from peakflow.friends import reasons
from peakflow.friends.algorithm.ranking import community
from tests.friends.algorithm.oracle import blobs, check_recommendations, counts
from tests.friends.algorithm.ranking.graphs import check_lists, dense, random_pairs, site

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


class WithoutTargets(FriendRecommender):
    """scikit-learn's checks pass targets in the place of the friendships."""

    def fit(self, X, y=None):
        return super().fit(X)


def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(WithoutTargets(), on_skip=None)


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


@pytest.mark.parametrize("column", ["id", "user_id", "MemberID"])
def test_ids_left_in_a_column_are_not_taken_for_a_feature(column):
    with pytest.raises(InputError, match=rf'set_index\("{column}"\)'):
        FriendRecommender().fit(pd.DataFrame({column: [1, 0], "views": [1, 2]}), frame([(0, 1)]))


LONG = [1_234_567_890_123_456_001 + at for at in range(4)]


@pytest.mark.parametrize("spell", [int, str])
@pytest.mark.parametrize("blank", [None, "", np.nan])
def test_long_ids_as_text_stay_apart_beside_a_blank(spell, blank):
    pairs = frame([map(str, LONG[:2]), map(str, LONG[1:3]), [blank, str(LONG[3])]])
    model = FriendRecommender().fit(pd.DataFrame(index=map(spell, LONG)), pairs)
    assert (model.pair_counts_["pairs"], model.pair_counts_["unknown"]) == (2, 1)
    assert len(model.recommendations_) == 4 * 3 - 2 * 2


@pytest.mark.parametrize(
    ("ids", "given", "message"),
    [
        (LONG, {"friendships": frame([LONG[:2], [None, LONG[3]]])}, "holds floats, which have"),
        (
            ["00007", "10000", "10001"],
            {"friendships": frame([(7, 10000), (10000, 10001)])},
            "7 in friendships.*'00007'",
        ),
        (["00007", "00008"], {"friendships": frame([("7", "8")])}, "No pair of.*'7'.*'0000"),
        ([0, 1], {"friendships": frame([(7, 8)])}, "Index the users by id"),
        (["007", "008"], {"exclude": frame([("7", "8")])}, "No pair of exclude"),
        ([1, 2], {"exclude": frame([(1, "u2")])}, "No pair of exclude"),
        (
            [1, 2],
            {"friendships": frame([(1, 2), (2, 1)]).assign(status=["accepted", "blocked"])},
            "column 'status'.*drop that column",
        ),
        ([1, 2], {"exclude": pd.DataFrame({"a": [1]})}, "exclude needs the columns"),
        ([1, 2], {"eligible": ["yes", "banned"]}, "'banned', which is neither"),
        ([1, 2], {"eligible": [True]}, "1 flags, for 2 users"),
        ([1, 2], {"eligible": pd.Series([True], ["x"])}, "indexed by id"),
        (
            [1, 2],
            {"friendships": frame([(1, 2)]).assign(created_at="soon")},
            "'soon', which is not",
        ),
    ],
)
def test_ids_flags_and_dates_that_cannot_be_meant_are_refused(ids, given, message):
    with pytest.raises(InputError, match=message):
        FriendRecommender().fit(pd.DataFrame(counts(len(ids)), ids), **given)


@pytest.mark.parametrize("convert", [pa.table, lambda table: pl.from_arrow(pa.table(table))])
def test_arrow_and_polars_tables_give_the_lists_of_pandas(convert):
    users = {"id": LONG, "views": [1, 5, 9, 2], "plan": ["a", "b", "a", "b"]}
    pairs = {"id": [LONG[0], None], "friend_id": LONG[1:3], "created_at": [date(2026, 1, 1), None]}
    blocks, flags = {"id": LONG[:1], "friend_id": LONG[2:3]}, {"open": [True, True, True, None]}
    model = FriendRecommender().fit(*map(convert, (users, pairs, blocks)), convert(flags)["open"])
    tables = (pd.DataFrame(each, dtype=object) for each in (pairs, blocks))
    same = FriendRecommender().fit(pd.DataFrame(users).set_index("id"), *tables, flags["open"])
    pd.testing.assert_frame_equal(model.recommendations_, same.recommendations_)
    assert len(model.recommendations_) == 5


def test_users_need_no_column_but_for_want_of_friendships():
    users, pairs = site(700)
    model = FriendRecommender().fit(users[[]], pairs)
    check_lists(lists := model.recommendations_, 700, pairs.to_numpy(), 10)
    assert model.method_ == "learnt" and lists["distance"].isna().all()
    with pytest.raises(InputError, match="a column if there are no friendships"):
        FriendRecommender().fit(users[[]])


@pytest.mark.parametrize("pairs_known", [None, 50, 5000])
def test_exclusions_and_flags_hold_in_every_method_and_lists_stay_full(pairs_known):
    users, pairs = site(700)
    pairs = None if pairs_known is None else pairs[:pairs_known]
    free = FriendRecommender().fit(users, pairs)
    # Block all that was offered, one way. Ban a whole group, and the most offered.
    blocks = free.recommendations_[["friend_id", "id"]].to_numpy()
    eligible = free.grouping_.labels_ != 0
    eligible[free.recommendations_["friend_id"].value_counts().index[:60]] = False
    model = FriendRecommender().fit(users, pairs, frame(blocks), pd.Series(eligible)[::-1])
    known = [] if pairs is None else pairs.to_numpy()
    check_lists(model.recommendations_, 700, known, 10, blocks, eligible)


@pytest.mark.parametrize(
    "change", [lambda t: t, lambda t: t[t["views"] > 1], lambda t: t.sort_values("views")]
)
def test_row_labels_of_the_flags_are_never_taken_for_ids(change):
    columns = {"id": [1, 0, 3, 2], "views": [4, 1, 3, 2], "is_adult": [True, False, False, True]}
    table = change(pd.DataFrame(columns))
    users = table.set_index("id")
    with pytest.raises(InputError, match="ids or row labels"):
        FriendRecommender().fit(users[["views"]], eligible=table["is_adult"])
    for flags in (users["is_adult"][::-1], table["is_adult"].to_numpy()):
        model = FriendRecommender().fit(users[["views"]], eligible=flags)
        assert set(model.recommendations_["friend_id"]) == {1, 2}


def test_a_column_of_flags_is_no_feature_and_null_is_false():
    users = pd.DataFrame({"views": [1, 2, 3, 4], "open": ["Yes", None, "0", " true"]})
    model = FriendRecommender().fit(users, eligible="open")
    assert list(model.grouping_.feature_names_in_) == ["views"]
    assert set(model.recommendations_["friend_id"]) == {0, 3}
    for cap in (None, 2):
        nobody = FriendRecommender(max_exposure=cap).fit(users[["views"]], eligible=[False] * 4)
        assert nobody.recommendations_.empty


@pytest.mark.parametrize("known", [40, 4000])
def test_followers_are_offered_and_the_reasons_for_follows_are_true(known):
    pairs = site(600)[1].to_numpy()[np.random.default_rng(0).permutation(3600)][:known]
    pairs = np.vstack([pairs, pairs[::3, ::-1]])
    model = FriendRecommender(directed=True).fit(site(600)[0], frame(pairs))
    lists, follows = model.recommendations_, np.zeros((600, 600), int)
    follows[*pairs.T] = 1
    user, other, said = (lists[name].to_numpy() for name in ("id", "friend_id", "reason"))
    mutual, follower = (follows @ follows)[user, other], follows[other, user] == 1

    assert len(lists) == 6000 and not follows[user, other].any()
    assert follower.sum() > 0.7 * (follows > follows.T).sum()
    assert (follower == (said == "Follows you")).all()
    assert lists["mutual_friends"].tolist() == mutual.tolist()
    through = (mutual > 0) & ~follower
    assert list(said[through]) == list(map(reasons.followed_by, mutual[through]))
    assert set(said[~through & ~follower]) <= {reasons.SIMILAR, reasons.POPULAR, reasons.SUGGESTED}


def test_a_cap_spreads_the_lists(fitted):
    users, pairs, free = fitted
    model = FriendRecommender(max_exposure=15).fit(users, pairs)
    check_lists(model.recommendations_, len(users), pairs.to_numpy(), 10)
    assert model.recommendations_["friend_id"].value_counts().max() == 15
    assert model.top_share_ == 25 * 15 / 9000 < free.top_share_ / 2


def test_past_the_limit_a_part_is_learnt_from_and_all_pairs_exclude(fitted, monkeypatch):
    users, pairs, whole = fitted
    monkeypatch.setattr("peakflow.friends.algorithm.ranking.pairs.MOST_PAIRS", len(pairs) // 2)
    model = FriendRecommender().fit(users, pairs)
    lists, friends = model.recommendations_, dense(900, pairs.to_numpy())
    assert model.pair_counts_ == whole.pair_counts_ and len(lists) == 9000
    assert not friends[lists["id"], lists["friend_id"]].any()
    assert (lists["mutual_friends"] <= (friends @ friends)[lists["id"], lists["friend_id"]]).all()
    assert model.recall_[model.method_] > 8 * 10 / 900  # times chance

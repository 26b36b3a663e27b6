import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from peakflow import DensityPeaks, FriendRecommender
from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results.warm_start import previous_result
from peakflow.storage.files import LocalFiles
from peakflow.storage.summary_files import write_summary
from tests.friends.algorithm.oracle import counts
from tests.friends.algorithm.ranking import graphs
from tests.friends.jobs.tables import JOBS, load


def assert_lists_equal(site, request, model):
    lists = site.table(request, "recommendations").sort_values(["id", "position"])
    pd.testing.assert_frame_equal(
        lists.reset_index(drop=True), model.recommendations_, check_dtype=False, check_exact=True
    )


def test_the_jobs_equal_the_estimator_and_publish_what_they_measured(site):
    users, pairs = graphs.site(700)
    users.loc[3, "views"] = users.loc[5] = np.nan
    odd = [(7, 7), (7, 9999), (None, 8), *((5, at) for at in range(6, 500))]
    pairs = pd.concat([pairs, pairs[:30], pd.DataFrame(odd, columns=pairs.columns)])
    model = FriendRecommender().fit(users, pairs)
    site.load("pairs", pairs.sample(frac=1, random_state=0))
    order = slice(None, None, -1)
    request = load(site, users.to_numpy(), order=order, partitions=3, friends_table="pairs")
    ranking = site.run(request, *JOBS)["ranking"]

    assert_lists_equal(site, request, model)
    assert (ranking["method"], ranking["recall"]) == ("learnt", model.recall_)
    assert (ranking["coverage"], ranking["pair_counts"]) == (model.coverage_, model.pair_counts_)

    site.run(request, "publish")
    assert (
        json.loads(site.query("SELECT metrics FROM peakflow_runs")[0][0]).items() >= ranking.items()
    )
    published = pd.read_sql("SELECT * FROM friend_recommendations_latest", site.engine)
    published = published.sort_values(["id", "position"], ignore_index=True).drop(columns="day")
    pd.testing.assert_frame_equal(published, model.recommendations_, check_dtype=False)


def test_text_ids_and_every_way_to_fall_back(site):
    ids = ["王芳", "a-much-longer-id-than-thirty-two-bytes", "", *map(str, range(9))]
    users = pd.DataFrame(counts(len(ids)), ids)
    pairs = pd.DataFrame({"id": ids[:4], "friend_id": ids[1:5], "made": "2026-01-01"})
    site.load("pairs", pairs)
    model = FriendRecommender(3, grouping=DensityPeaks(k=1))
    settings = {"k": 1, "recommendations": 3}

    # Too small to learn from. A past day's pairs count, as they are dated.
    dated = {"friends_table": "pairs", "friends_date_column": "made"}
    request = replace(load(site, users.to_numpy(), ids, **settings, **dated), is_past_day=True)
    result = site.run(request, *JOBS)
    assert (result["ranking"]["method"], result["ranking"]["recall"]) == ("common friends", {})
    assert_lists_equal(
        site, request, model.fit(users, pairs.rename(columns={"made": "created_at"}))
    )

    request = replace(request, settings=load(site, users.to_numpy(), ids, **settings).settings)
    result = site.run(request, "recommend")
    assert (result["ranking"], result["pairs_only_exclude"]) == (None, None)
    assert_lists_equal(site, request, model.fit(users))


def test_dated_follows_under_every_limit_equal_the_estimators_and_are_measured_next_night(site):
    pairs, times = graphs.changing_fashions(500, 6000)
    pairs = pd.DataFrame(pairs, columns=["id", "friend_id"])
    pairs["created_at"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(times, "s")
    pairs.loc[0, "created_at"] = pd.NaT
    users = pd.DataFrame({"f0": counts(500)[:, 0], "open": [1, 1, 0, 1, 1, 1, 1, 1, 1, None] * 50})
    blocks = pd.DataFrame(graphs.random_pairs(500, 2000), columns=["id", "friend_id"])
    site.load("users", users.reset_index(names="id")[::-1])
    site.load("blocks", blocks.set_axis(["blocker_id", "blocked_id"], axis=1))
    site.load("pairs", pairs.sample(frac=1, random_state=0))
    limits = {"exclude_table": "blocks", "eligible_column": "open", "max_exposure": 60}
    settings = {"feature_columns": "*", "friends_table": "pairs", "directed": True, **limits}
    request = site.request(day="2026-01-03", partitions=2, **settings)
    ranking = site.run(request, *JOBS)["ranking"]

    model = FriendRecommender(directed=True, max_exposure=60).fit(users, pairs, blocks, "open")
    assert_lists_equal(site, request, model)
    assert (ranking["hold_out"], ranking["recall"]) == ("latest", model.recall_)
    assert (ranking["exposure"], ranking["top_share"]) == (60, model.top_share_)

    site.run(request, "publish")
    made = model.recommendations_.query("position == 1")[["id", "friend_id"]][:3]
    site.load("pairs", pd.concat([pairs, made.assign(created_at=pd.Timestamp("2026-01-04"))]))
    request = site.request(day="2026-01-04", **settings)
    with site.engine.connect() as connection:
        previous = previous_result(connection, request, "users", (), result_kind)
    write_summary(LocalFiles(), request.output, previous)
    request = replace(request, builds_on=previous.result_id)
    outcome = site.run(request, *JOBS)["outcome"]
    assert (outcome["users"], outcome["offered"], outcome["recall"]) == (3, 1, 1)
    assert outcome["claimed"] == model.recall_[model.method_]


def test_shared_values_serve_the_jobs_as_they_serve_the_estimator(site):
    users, pairs, _ = graphs.schools()
    users, pairs = users.assign(email=users.index.astype(str) + "@example.com"), pairs[:400]
    site.load("users", users.reset_index(names="id")[::-1])
    site.load("pairs", pairs)
    unknown = {"missing_values": "high_school:school 3", "friends_table": "pairs"}
    request = site.request(feature_columns="*", reason_columns="plan", partitions=2, **unknown)
    assert site.run(request, *JOBS)["ranking"]["shared_columns"] == ["high_school"]
    grouping = DensityPeaks(missing_values={"high_school": "school 3"})
    model = FriendRecommender(grouping=grouping, reason_columns=["plan"]).fit(users, pairs)
    assert_lists_equal(site, request, model)

    export = site.run(site.request(feature_columns="*", friends_table="pairs"), "export")
    assert export["columns"] == ["id", "views", "plan", "high_school"]
    site.load("campuses", users.assign(campus_id=users.index % 5).reset_index(names="id"))
    settings = {"table": "campuses", "feature_columns": "*", "friends_table": "pairs"}
    assert "campus_id" in site.run(site.request(**settings), "export")["columns"]

    # A profile column is not used, and a reason column need not be a feature.
    settings = {"feature_columns": "views", "profile_columns": "plan"}
    request = site.request(friends_table="pairs", reason_columns="high_school", **settings)
    site.run(request, *JOBS)
    model = FriendRecommender(reason_columns=["high_school"]).fit(
        users[["views", "high_school"]], pairs
    )
    assert_lists_equal(site, request, model)
    assert "Same high school" in set(model.recommendations_["reason"])


def test_limits_hold_without_friendships_in_several_blocks(site):
    users = pd.DataFrame(counts(400)).add_prefix("f")
    free = FriendRecommender().fit(users)
    blocks = free.recommendations_[["id", "friend_id"]]
    users["open"] = np.where((free.grouping_.labels_ > 0) & (users.index % 3 > 0), "Yes", "no")
    site.load("users", users.reset_index(names="id"))
    site.load("blocks", blocks)
    limits = {"exclude_table": "blocks", "eligible_column": "open"}
    request = site.request(feature_columns="f0,f1,f2", partitions=3, **limits)
    assert site.run(request, *JOBS)["recommendations"] == 4000
    assert_lists_equal(site, request, FriendRecommender().fit(users, None, blocks, "open"))

    site.load("users", users.reset_index(names="id").replace("no", "banned"))
    with pytest.raises(InputError, match="eligible_column 'open' holds 'banned'"):
        site.run(replace(request, partitions=None), "export", "recommend")


def test_users_with_only_long_ids_and_pairs_that_match_none(site):
    ids = [str(1_234_567_890_123_456_001 + at) for at in range(6)]
    pairs = pd.DataFrame({"id": [*ids[:3], ""], "friend_id": ids[1:5]})
    site.load("users", {"id": list(map(int, ids))})
    site.load("pairs", pairs)
    request = site.request(friends_table="pairs")
    assert site.run(request, *JOBS)["ranking"]["pair_counts"]["pairs"] == 3
    users = pd.DataFrame(index=list(map(int, ids)))
    assert_lists_equal(site, request, FriendRecommender().fit(users, pairs))

    site.load("pairs", {"id": [7], "friend_id": [8]})
    with pytest.raises(InputError, match=r"No row of table pairs .*\[7, 8\].*12345"):
        site.run(request, "export", "recommend")


def test_an_empty_friends_table_and_more_partitions_than_users(site):
    pairs = pd.DataFrame({"id": [], "friend_id": []}, dtype=int)
    site.load("pairs", pairs)
    request = load(site, counts(2), partitions=3, friends_table="pairs")
    assert site.run(request, *JOBS)["ranking"]["pair_counts"]["pairs"] == 0
    assert_lists_equal(site, request, FriendRecommender().fit(pd.DataFrame(counts(2)), pairs))

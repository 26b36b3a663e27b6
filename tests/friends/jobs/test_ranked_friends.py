import json
from dataclasses import replace

import numpy as np
import pandas as pd

from peakflow import DensityPeaks, FriendRecommender
from peakflow.friends.jobs import recommend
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
    users.loc[3, "views"] = np.nan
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
    assert json.loads(site.query("SELECT metrics FROM peakflow_runs")[0][0]) == ranking
    published = pd.read_sql("SELECT * FROM friend_recommendations_latest", site.engine)
    published = published.sort_values(["id", "position"], ignore_index=True).drop(columns="day")
    pd.testing.assert_frame_equal(published, model.recommendations_, check_dtype=False)


def test_text_ids_and_every_way_to_fall_back(site, monkeypatch):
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
    assert_lists_equal(site, request, model.fit(users, pairs))

    monkeypatch.setattr(recommend, "MOST_PAIRS", 3)
    result = site.run(request, "recommend")
    assert (result["ranking"], result["pairs_only_exclude"]) == (None, "too many")

    request = replace(request, settings=load(site, users.to_numpy(), ids, **settings).settings)
    result = site.run(request, "recommend")
    assert (result["ranking"], result["pairs_only_exclude"]) == (None, None)
    assert_lists_equal(site, request, model.fit(users))


def test_an_empty_friends_table_and_more_partitions_than_users(site):
    pairs = pd.DataFrame({"id": [], "friend_id": []}, dtype=int)
    site.load("pairs", pairs)
    request = load(site, counts(2), partitions=3, friends_table="pairs")
    assert site.run(request, *JOBS)["ranking"]["pair_counts"]["pairs"] == 0
    assert_lists_equal(site, request, FriendRecommender().fit(pd.DataFrame(counts(2)), pairs))

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import DensityPeaks, FriendRecommender
from peakflow.friends.algorithm import grouping
from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.matching import similarity
from peakflow.friends.algorithm.nearest_members.approximate import EXACT_ROWS
from peakflow.friends.settings import MAX_FEATURES
from tests.friends.algorithm.oracle import blobs, check_recommendations, counts
from tests.friends.jobs.tables import JOBS, labels_of, load


def test_on_a_past_day_undated_pairs_only_exclude_in_one_block_or_five(site):
    values, random = counts(1500), np.random.default_rng(1)
    popular = [(7, other) for other in range(1400)]
    known = [*popular, *random.integers(1500, size=(6000, 2)).tolist()]
    pairs = pd.DataFrame([*known, (3, 99_999), (4, None)], columns=["user_id", "friend_id"])
    site.load("pairs", pairs.reset_index(names="id"))
    request = replace(
        load(site, values, partitions=5, friends_table="pairs", scale="log"), is_past_day=True
    )
    five = site.run(request, *JOBS)
    offers = site.table(request, "recommendations").sort_values(["id", "position"])
    check_recommendations(offers, Scaling("log")(values), labels_of(site, request), 10, known)
    assert (five["pairs_only_exclude"], offers["mutual_friends"].max()) == ("undated", 0)

    one = site.run(replace(request, partitions=1), JOBS[3])
    again = site.table(request, "recommendations").sort_values(["id", "position"])
    assert again.values.tolist() == offers.values.tolist()
    assert one | {"stamp": None} == five | {"stamp": None}


def test_text_ids_and_a_small_group_that_spans_blocks(site):
    few = np.column_stack([np.linspace(0, 40, 6), np.full(6, 400)])
    values = np.vstack([blobs(200)[0], few])
    ids = [f"{row:04}" for row in range(len(values))]
    request = load(site, values, ids, scale="none", centers="0000,0203", partitions=4)
    site.run(request, *JOBS)

    labels = labels_of(site, request)
    assert np.bincount(labels).tolist() == [200, 6]
    offers = site.table(request, "recommendations")
    assert set(offers["friend_id"]) <= set(ids)
    check_recommendations(offers.astype({"id": int, "friend_id": int}), values, labels, 10)


def test_the_summary_describes_each_group_in_the_columns_own_units(site):
    values = np.vstack([counts(5000), [[1e308, 1e308, 1e308]]])
    request = load(site, values, recommendations=0, scale="log")
    result = json.loads(json.dumps(site.run(request, *JOBS), allow_nan=False))
    labels = labels_of(site, request)

    assert (result["rows"], result["reasons"]) == (5001, {"outlier": 1})
    assert result["recommendations"] == len(site.table(request, "recommendations")) == 0
    for group in result["clusters"]:
        own = values[labels == group["cluster"], 0]
        assert group["size"] == len(own)
        assert labels[int(group["center_id"])] == group["cluster"]
        assert group["profile"]["f0"]["median"] == np.sort(own)[(len(own) - 1) // 2]
    picture = pd.DataFrame(result["map"]).fillna(-1)
    assert len(picture) == 4000
    assert picture["cluster"].tolist() == labels[picture["label"].astype(int)].tolist()
    signatures = [group["signature"] for group in result["clusters"]]
    np.testing.assert_allclose(similarity(signatures, signatures).diagonal(), 1)


@pytest.mark.parametrize(("rows", "partitions"), [(1, None), (30, 2)])
def test_one_row_and_all_rows_equal(site, rows, partitions):
    request = load(site, np.full((rows, 3), 7), scale="standard", partitions=partitions)
    result = site.run(request, *JOBS)

    assert [group["size"] for group in result["clusters"]] == [rows]
    offered = site.table(request, "recommendations")["friend_id"].value_counts()
    assert offered.tolist() == ([10] * rows if rows > 1 else [])


def test_the_most_columns(site):
    values, truth = blobs(150, MAX_FEATURES)
    values[0, -1] = np.nan
    request = load(site, values, scale="none", k=3)
    result = site.run(request, *JOBS)

    labels = labels_of(site, request)
    assert result["reasons"] == {f"f{MAX_FEATURES - 1} is NULL": 1}
    assert adjusted_rand_score(truth[1:], labels[1:]) == 1
    check_recommendations(site.table(request, "recommendations"), values, labels, 10)


def test_a_large_wide_table_gets_the_estimators_approximate_lists_and_says_so(site, monkeypatch):
    monkeypatch.setattr(grouping, "LANDMARK_CAP", 400)
    monkeypatch.setattr(grouping, "WIDE_LANDMARK_CAP", 200)
    values = np.random.default_rng(0).normal(size=(EXACT_ROWS + 800, 17))
    values[:500] += 20
    request = load(site, values, order=slice(None, None, -1), scale="none", k=2, partitions=3)
    result = site.run(request, *JOBS)

    model = FriendRecommender(grouping=DensityPeaks(2, "none")).fit(values)
    offers = site.table(request, "recommendations").sort_values(["id", "position"])
    assert offers["friend_id"].tolist() == model.recommendations_["friend_id"].tolist()
    assert 0.95 < result["search_recall"] == model.search_recall_ < 1

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from peakflow import DensityPeaks
from peakflow.errors import InputError
from peakflow.friends.algorithm.features.sampling import hash_rows
from peakflow.friends.settings import FriendGroupsSettings
from tests.friends.algorithm.oracle import blobs
from tests.friends.jobs.tables import JOBS, labels_of, load


def test_numpy_hashes_rows_as_spark_does(spark):
    values = np.array([[0.0, 1.5], [-0.0, 1.5], [-3.0, 1e308], [5e-324, 7.0]])
    hashes = spark.createDataFrame(values.tolist(), "a double, b double").selectExpr("xxhash64(*)")
    assert hash_rows(values).view(np.int64).tolist() == [row[0] for row in hashes.collect()]


def test_named_centres_head_the_groups_and_are_marked_in_the_graph(site):
    values, truth = blobs(300)
    named = [int(np.flatnonzero(truth == group)[0]) for group in (0, 2)]
    request = load(site, values, scale="standard", centers=named)
    found = site.run(request, *JOBS[:2])
    site.run(request, JOBS[2])

    graph = pd.DataFrame(found["graph"])
    assert sorted(graph["id"][graph["center"]].astype(int)) == sorted(named)
    assert sorted(site.table(request, "centers")["id"]) == sorted(named)
    assert len(site.table(request, "decision_graph")) == 300
    expected = DensityPeaks(scale="standard", centers=named).fit_predict(values)
    assert labels_of(site, request).tolist() == expected.tolist()


def test_a_rerun_on_clean_rows_leaves_no_list_of_unusable_ones(site):
    for values, is_listed in [([[1], [np.nan], [2]], True), ([[1], [3], [2]], False)]:
        request = load(site, values, run_id="again")
        site.run(request, *JOBS[:2])
        assert Path(request.output, "unusable").exists() == is_listed


def test_each_unusable_row_is_listed_with_its_cause(site):
    text = ["1", " 2 ", "3e0", None, "NaN", "-inf", "many", "1e200", "4"]
    frame = {"id": range(9), "it's": text, "b": [1, 1, 1, 1, 1, 1, 1, 1, None]}
    site.load("users", frame)
    request = site.request(feature_columns="it's,b", scale="none", k=1, max_threshold=9)
    result = site.run(request, *JOBS)

    members = site.table(request, "members").sort_values("id")
    assert members["group_id"].notna().tolist() == [True] * 3 + [False] * 6
    assert members["reason"].tolist()[3:] == [
        "it's is NULL",
        "it's is NaN",
        "it's is infinite",
        "it's is not a number",
        "it's is too large for scale=none",
        "b is NULL",
    ]
    assert result["reasons"] == dict.fromkeys(members["reason"].dropna(), 1)


def test_bad_settings_are_refused_with_their_cause(site):
    frame = {
        "id": [1, 2, 3, 4],
        "a": [1, 1, 5, None],
        "b": [None, None, None, 2],
        "c": list("wxyz"),
    }
    site.load("users", frame)
    request, whole_table = site.request(), site.request("db_to_hdfs")
    site.run(replace(whole_table, output=request.output), "export")
    for settings, message in [
        ({"k": 3}, "k is 3, but the number of distinct usable rows is 2"),
        ({"centers": "1,99"}, "'99', but no row has that id"),
        ({"centers": "1,4"}, "Row 4 cannot be a centre: a is NULL"),
        ({"centers": "1,3,1"}, "Entries 1 and 3 of centers"),
        ({"centers": "1,2"}, "equal features"),
        ({"feature_columns": "a,c"}, "no usable number at all: c"),
        ({"feature_columns": "a,b"}, r"every feature column \(a has 3, b has 1\)"),
        ({"feature_columns": "a,A"}, "names 'a' twice"),
        ({"feature_columns": "z"}, "Its columns: id, a, b, c"),
    ]:
        bad = replace(
            request,
            settings=FriendGroupsSettings.parse(
                {"feature_columns": "a", "scale": "log"} | settings
            ),
        )
        with pytest.raises(InputError, match=message):
            site.run(bad, JOBS[1])

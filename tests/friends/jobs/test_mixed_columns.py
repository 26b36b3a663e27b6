import json
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from peakflow import DensityPeaks
from peakflow.errors import InputError
from peakflow.friends.algorithm import grouping
from peakflow.friends.algorithm.features.tally import contents_of
from peakflow.friends.jobs.survey import survey
from peakflow.friends.pipeline import FRIEND_GROUPS
from peakflow.friends.settings import FRESH_START_SETTINGS
from peakflow.pipeline import plan_export, result_kind
from peakflow.results.warm_start import previous_result
from peakflow.spark.step import Step
from peakflow.storage.files import LocalFiles, model_of
from peakflow.storage.summary_files import write_summary
from tests.friends.algorithm.customers import GROUP, OFFSETS, PLACES, customers, site_columns
from tests.friends.algorithm.oracle import blobs
from tests.friends.jobs.tables import JOBS, labels_of, load


def test_all_columns_give_the_estimators_groups_with_names_and_profiles(site):
    table, kind = customers()
    table.loc[:9, ["spend", "plan"]] = None
    table.loc[0, "joined"] = "soon"
    table.loc[10, "plan"] = "\\'; {x}"
    churn = np.where((kind == 0) & (table.index % 2 == 0), "Yes", "No")
    site.load("users", table.assign(id=table.index, churn=churn, calls=kind))
    request = site.request(feature_columns="*", profile_columns="Churn, calls", recommendations=1)
    found = site.run(request, *JOBS[:2])
    result = site.run(request, *JOBS[2:])

    model = DensityPeaks(day=date(2026, 1, 10)).fit(table)
    assert labels_of(site, request).tolist() == model.labels_.tolist()
    assert (found["treatments"], found["left_out"]) == (model.treatments_, model.left_out_)
    assert [group["name"] for group in result["clusters"]] == model.names_
    assert [group["stability"] for group in result["clusters"]] == model.stability_
    assert result["reasons"] == {"spend is NULL": 1}
    assert (result["missing"]["plan"], result["missing"]["fax"]) == (0.03, 1)
    free, _, team = result["clusters"]
    assert free["shares"]["churn"]["Yes"] == pytest.approx(0.5, abs=0.1)
    assert team["profile"]["calls"]["mean"] == pytest.approx(2)
    assert 10 <= team["profile"]["joined"]["median"] <= 70
    json.dumps(result, allow_nan=False)


def test_columns_as_sites_have_them_are_read_as_the_estimator_reads_them(site):
    table, kind = site_columns()
    table.loc[:4, ["tags", "last_seen"]] = None
    table.loc[5, "tags"] = "[]"
    site.load("users", table.assign(id=table.index))
    declared = {"column_kinds": "rank:cadet<mate<captain", "missing_values": "pdays:999,income:-1"}
    request = site.request(feature_columns="*", partitions=2, **declared)
    found = site.run(request, *JOBS[:2])
    result = site.run(request, *JOBS[2:])

    model = DensityPeaks(day=date(2026, 1, 10), **declared)
    assert labels_of(site, request).tolist() == model.fit_predict(table).tolist()
    assert (found["treatments"], found["left_out"]) == (model.treatments_, model.left_out_)
    assert [group["name"] for group in result["clusters"]] == model.names_
    first = result["clusters"][0]
    assert first["profile"]["pdays"]["high"] < 99
    assert first["shares"]["tags"]["golf"] == pytest.approx(0.6, abs=0.1)
    assert first["size"] == (kind == 0).sum()


@pytest.mark.parametrize(
    ("scale", "copied"),
    [("auto", "spend open_rate plan joined newsletter"), ("log", "spend open_rate")],
)
def test_all_columns_leaves_the_unused_ones_in_the_database(site, scale, copied):
    table = customers()[0].drop(columns="site")
    site.load("users", table.assign(id=range(300), mobile=np.arange(300) + 13_800_000_000))
    plan = plan_export(site.engine, site.request(feature_columns="*", scale=scale))
    assert plan.rows.columns == ["id", *copied.split()]
    assert plan.left_out["mobile"] == "holds phone or account numbers"


def test_users_with_only_friendships_are_one_group(site):
    site.load(
        "users", pd.DataFrame({"id": range(30), "email": [f"{at}@x.org" for at in range(30)]})
    )
    site.load("pairs", pd.DataFrame({"id": range(29), "friend_id": range(1, 30)}))
    result = site.run(site.request(friends_table="pairs"), *JOBS)
    (group,) = result["clusters"]
    assert (group["name"], group["size"], group["profile"]) == ("everyone", 30, {})
    assert result["recommendations"]


def test_nights_keep_their_ids_and_changes_tells_a_split_and_a_merge(site):
    def night(day, places):
        request = load(site, PLACES[places] + OFFSETS, day=day, recommendations=0)
        with site.engine.connect() as connection:
            previous = (
                previous_result(connection, request, "users", FRESH_START_SETTINGS, result_kind)
                if nights
                else None
            )
        if previous:
            write_summary(LocalFiles(), request.output, previous)
            request = replace(request, builds_on=previous.result_id)
        result_id = site.run(request, *JOBS, "publish")["result_id"]
        nights.append(request)
        members = site.query("SELECT group_id FROM friend_members_latest ORDER BY id")
        expected = model.fit(PLACES[places] + OFFSETS).stable_labels_
        assert [row[0] for row in members] == expected.tolist()
        published = DensityPeaks.load(model_of(site.root, result_id))
        assert published.predict_ids(PLACES[places] + OFFSETS).tolist() == expected.tolist()
        columns = "group_id, status, split_from, merged_into"
        query = f"SELECT {columns} FROM friend_changes_latest WHERE status <> 'continued'"
        return expected, site.query(query)

    nights, model = [], DensityPeaks(warm_start=True)
    first, _ = night("2026-01-01", GROUP)
    leaving = (GROUP == 1) & (np.arange(600) < 200)
    assert night("2026-01-02", np.where(leaving, 3, GROUP))[1] == [(4, "new", first[1], None)]
    assert night("2026-01-03", GROUP)[1] == [(4, "ended", None, first[1])]
    groups = site.query("SELECT kind, stability > 0.9, name <> '' FROM friend_groups_latest")
    assert groups == [("natural", True, True)] * 3


def test_a_large_wide_table_gives_the_estimators_groups(site, monkeypatch):
    monkeypatch.setattr(grouping, "LANDMARK_CAP", 300)
    monkeypatch.setattr(grouping, "WIDE_LANDMARK_CAP", 150)
    values = blobs(500, 20)[0]
    values[::7, 3] = np.nan
    request = load(site, values, k=5, partitions=2)
    site.run(request, *JOBS[:3])
    assert labels_of(site, request).tolist() == DensityPeaks(5).fit_predict(values).tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"feature_columns": "spend,email"}, "'email' has too many different values"),
        ({"feature_columns": "spend,fax"}, "'fax' is empty"),
        ({"feature_columns": "plan", "scale": "log"}, "no usable number at all: plan"),
        ({"feature_columns": "*", "profile_columns": "email"}, "out of profile_columns"),
        ({"feature_columns": "*", "column_kinds": "plan=date"}, "'plan' holds no dates"),
        ({"feature_columns": "spend", "column_weights": "plan=2"}, "No column 'plan' in the feat"),
    ],
)
def test_an_unusable_column_is_refused_before_the_export(site, settings, message):
    site.load("users", customers()[0].assign(id=range(300)))
    with pytest.raises(InputError, match=message):
        plan_export(site.engine, site.request(**settings))


@pytest.mark.parametrize(
    ("before", "now", "settings", "outcome"),
    [
        (4, 1, {}, "failed"),
        (4, 2, {}, "passed"),
        (4, 1, {"max_cluster_share": 1}, "passed"),
        (4, 1, {"k": 1}, "not applied"),
        (1, 1, {}, "not applied"),
    ],
)
def test_a_collapse_to_one_group_is_held_back(before, now, settings, outcome):
    result, last = (
        SimpleNamespace(clusters=[None] * now, metrics={}),
        SimpleNamespace(cluster_count=before, metrics=None),
    )
    gate, _ = FRIEND_GROUPS.results.gates(result, last, FRIEND_GROUPS.settings.parse(settings))
    assert gate.outcome == outcome


@pytest.mark.parametrize(
    ("before", "now", "settings", "outcome"),
    [
        ({"spend": 0.0}, {"spend": 0.99}, {}, "failed"),
        ({"spend": 0.0}, {"spend": 0.99}, {"max_new_missing": 1}, "passed"),
        ({"spend": 0.9}, {"spend": 0.99, "fax": 1.0}, {}, "passed"),
        ({}, {"spend": 0.99}, {}, "not applied"),
    ],
)
def test_a_column_that_has_lost_its_values_is_held_back(before, now, settings, outcome):
    result = SimpleNamespace(clusters=[None] * 3, metrics={"missing": now})
    last = SimpleNamespace(cluster_count=3, metrics={"missing": before})
    _, gate = FRIEND_GROUPS.results.gates(result, last, FRIEND_GROUPS.settings.parse(settings))
    assert gate.outcome == outcome


def test_the_export_takes_the_columns_that_were_picked_and_samples_none_again(site):
    site.load("users", {"id": range(50), "x": range(50), "y": range(50)})
    picked = {"columns": ["id", "x"], "left_out": {"y": "is empty"}}
    export = site.run(replace(site.request(feature_columns="*"), **picked), "export")
    assert {name: export[name] for name in picked} == picked


@pytest.mark.parametrize("partitions", [1, 5])
def test_tasks_together_count_what_the_whole_columns_hold(site, partitions):
    rows = np.arange(900)
    table = pd.DataFrame(
        {
            # The commonest levels and tags are rare in each task, and there are too many to keep.
            "town": [f"town {row % 300}" if row % 7 else " " for row in rows],
            "tags": [f"[a, t{row % 400}, u{row % 70}]" if row % 9 else "[]" for row in rows],
            "typed": [str(row / 2) if row % 5 else "n/a" for row in rows],
            "joined": 20250101 + rows % 28,
            "empty": None,
        }
    )
    site.load("users", table.assign(id=rows))
    request = site.request("db_to_hdfs", table="users", partitions=partitions)
    site.run(request, "export")
    step = Step(lambda: site.spark, replace(request, input=request.output), FRIEND_GROUPS.jobs[1])
    assert survey(step, list(table), {}) == {name: contents_of(table[name]) for name in table}

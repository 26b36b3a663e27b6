"""Whole DAG runs, on real Airflow and Spark, through the `peakflow` command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import DensityPeaks, TitleTopics
from tests.flow.command import AIRFLOW
from tests.friends.algorithm.oracle import blobs
from tests.spark.server import CACHE
from tests.titles.algorithm.headlines import headlines


def passes(peakflow, dag_id):
    states = peakflow.tasks(dag_id)
    return [states[task] for task in sorted(states) if ".pass_" in task]


def summary(folder, step):
    return json.loads(Path(folder, f"_peakflow/{step}.json").read_text())


@pytest.fixture(scope="module")
def titles(peakflow):
    texts, _ = headlines(400, noise=0.5)
    peakflow.load("titles", {"id": range(len(texts)), "title": texts})
    return texts


def test_friend_groups_ends_with_nothing_left_and_publishes(peakflow, tmp_path):
    points = blobs(300)[0]
    pd.DataFrame(points, columns=["X", "order"]).to_csv(tmp_path / "users.csv", index=False)
    peakflow("load", tmp_path / "users.csv", "--table", "users")

    on_spark = {"AIRFLOW__PEAKFLOW__PARTITIONS": "2"}
    output = peakflow("run", "friend_groups", "feature_columns=x,order", "scale=none", **on_spark)

    groups = peakflow.query("SELECT group_id FROM friend_members_latest ORDER BY id")
    assert (
        adjusted_rand_score(np.ravel(groups), DensityPeaks(scale="none").fit_predict(points)) == 1
    )
    assert peakflow.query("SELECT count(*) FROM friend_recommendations_latest") == [(3000,)]
    assert " clustered, 0 unclustered" in output
    assert next(CACHE.glob("*/classes.jsa")).stat().st_size > 0
    assert passes(peakflow, "friend_groups") == ["success", "skipped", "skipped"]
    assert Path(output.partition("Report: ")[2].splitlines()[0]).read_text().startswith("<!")
    ((result_id,),) = peakflow.query("SELECT result_id FROM peakflow_runs WHERE output = 'friend'")
    events = peakflow.query("SELECT extra FROM asset_event", AIRFLOW)
    assert result_id in [json.loads(extra)["result_id"] for (extra,) in events]

    assert result_id in peakflow("runs")
    assert "None is left" in peakflow("rollback", "friend")
    assert peakflow.query("SELECT * FROM friend_members_latest") == []


@pytest.mark.slow
def test_the_steps_chain_and_a_long_loop_ends_when_a_round_clusters_nothing(peakflow):
    # A crowd, a trail that takes a round a step, and one row out of reach.
    x = [*np.linspace(-0.5, 0, 400), *0.75 * np.arange(1, 13), 1000]
    peakflow.load("trail", {"id": [f"{at:03}" for at in range(len(x))], "x": x})

    peakflow("run", "db_to_hdfs", "table=trail")
    peakflow("run", "find_centers", "feature_columns=x", "scale=none", "centers=200")
    peakflow("run", "classify", "threshold=1", "max_threshold=1")

    assert passes(peakflow, "classify") == ["success", "success", "skipped"]
    assert peakflow.tasks("classify")["classify.done"] == "success"
    folder = peakflow.home / "storage/steps/groups"
    last = summary(folder, "classify")["rounds"][-1]["round"]
    assert pd.read_parquet(folder / f"iter_{last}/clustered").empty
    members = pd.read_parquet(folder / "members")
    assert len(members) == len(x)
    assert members[members.group_id.isna()].id.tolist() == ["412"]


def test_title_topics_stops_before_the_cap_in_a_later_pass(peakflow, titles):
    rounds = TitleTopics(k=6).fit(titles).n_iter_
    assert rounds > 1
    cap = 5 * -(-rounds // 2)  # two of the five passes are enough

    peakflow("run", "title_topics", "k=6", f"max_iterations={cap}")

    assert passes(peakflow, "title_topics") == ["success"] * 2 + ["skipped"] * 3
    ledger = "SELECT rounds, converged FROM peakflow_runs WHERE output = 'title'"
    assert peakflow.query(ledger) == [(rounds, 1)]
    topics = peakflow.query("SELECT topic_id FROM title_members_latest ORDER BY id")
    assert adjusted_rand_score(np.ravel(topics), TitleTopics(k=6).fit_predict(titles)) == 1
    assert "Topic" in peakflow("show", titles[0], "--output", "title").title()


@pytest.mark.slow
def test_density_kmeans_stops_at_the_cap_in_a_later_pass(peakflow, titles, tmp_path):
    peakflow("run", "db_to_hdfs", "table=titles", f"output_path={tmp_path}")
    paths = f"input_path=file://{tmp_path}", "output_path=capped"
    peakflow("run", "density_kmeans", *paths, "k=6", "max_iterations=2")

    assert passes(peakflow, "density_kmeans") == ["success"] * 2 + ["skipped"] * 3
    folder = peakflow.home / "storage/capped"
    loop = summary(folder, "kmeans")
    assert (len(loop["rounds"]), loop["converged"]) == (2, False)
    topics = pd.read_parquet(folder / "members").sort_values("id").topic_id
    assert topics.tolist() == TitleTopics(k=6, max_iterations=2).fit_predict(titles).tolist()


def test_a_failed_gate_publishes_nothing_and_says_how_to_override_it(peakflow):
    peakflow.load("sparse", {"id": range(1000), "views": [1, None, None, None] * 250})

    params = "table=sparse", "feature_columns=views", "output=gated", "recommendations=0"
    output = peakflow("run", "friend_groups", *params, fails=True)

    assert "75.0% of the rows have no cluster" in output.splitlines()[-1]
    assert "max_unclustered=1" in output.splitlines()[-1]
    assert "Report: " in output
    assert peakflow.tasks("friend_groups")["publish"] == "upstream_failed"


def test_a_plain_cron_with_a_window_is_due_on_the_day_after(peakflow):
    code = """
import json
from datetime import UTC, datetime
from airflow.models.serialized_dag import SerializedDagModel
from airflow.sdk import DAG
from airflow.serialization.serialized_objects import DagSerialization
from peakflow.flow.airflow_internals import first_scheduled_run
dag = DagSerialization.from_dict(DagSerialization.to_dict(DAG("cron", schedule="0 2 * * *")))
SerializedDagModel.get_dag = lambda _: dag
day = datetime(2026, 3, 2, tzinfo=UTC)
print(json.dumps([first_scheduled_run("cron", day, window).day for window in (False, True)]))
"""
    assert peakflow.python(code) == [2, 3]


def test_an_emptied_table_is_marked_held_back_even_if_its_settings_are_now_refused(peakflow):
    peakflow.load("reloaded", {"id": range(40), "views": [1, 2, 30, 40] * 10})
    params = "table=reloaded", "feature_columns=views", "output=held", "recommendations=0"
    peakflow("run", "friend_groups", *params)
    peakflow.query("DELETE FROM reloaded")
    peakflow("run", "friend_groups", *params, fails=True)
    peakflow.query(
        """UPDATE xcom SET value = json_set(value, '$.settings.since_removed', 1)
        WHERE json_extract(value, '$.settings.output') = 'held'""",
        AIRFLOW,
    )
    code = """
import json
from peakflow.flow.metadata.published import trouble_of
from peakflow.results import ledger
from peakflow.store.database import connect
with connect(URL).connect() as connection:
    print(json.dumps(trouble_of(ledger.published(connection, "held")[0]).label))
"""
    code = f"URL = 'sqlite:///{peakflow.home}/peakflow.db'{code}"
    assert peakflow.python(code) == "Held back"

    # A night that fails in `prepare` has no request, which would name its output.
    peakflow.query("DROP TABLE reloaded")
    peakflow("run", "friend_groups", *params, fails=True)
    is_last = "id = (SELECT max(id) FROM dag_run)"
    peakflow.query(f"UPDATE dag_run SET run_type = 'scheduled' WHERE {is_last}", AIRFLOW)
    assert "stopped at prepare. No table" in peakflow.python(code.replace(".label", ".sentence"))
    peakflow.query(f"UPDATE dag_run SET run_type = 'manual' WHERE {is_last}", AIRFLOW)

"""Bad input, in real DAG runs: one message, in the last line, and no retry."""

import time

import psutil
import pytest

from tests.flow.command import AIRFLOW


@pytest.fixture(scope="module", autouse=True)
def table(peakflow):
    peakflow.load("twice", {"id": [1, 2, 2], "views": [5, 6, 7], "seen": ["2020-01-01"] * 3})


def last_line(peakflow, dag_id, *params, **environment):
    return peakflow("run", dag_id, *params, fails=True, **environment).splitlines()[-1]


def test_an_unknown_dag_or_param(peakflow):
    assert "Choose from: classify, db_to_hdfs, demo_friend_groups" in last_line(peakflow, "friends")
    assert "Unknown Param 'tabel'. Choose from: table, " in last_line(
        peakflow, "db_to_hdfs", "tabel=x"
    )


def test_an_unknown_key_in_airflows_own_conf(peakflow):
    conf = '{"tabel": "x"}'
    output = peakflow("airflow", "dags", "test", "db_to_hdfs", "--conf", conf, fails=True)
    assert "Unknown Param 'tabel'" in output


def test_a_missing_column_stops_the_run_before_any_job(peakflow):
    line = last_line(peakflow, "friend_groups", "table=twice")
    assert "No column 'reputation' in table twice. Its columns: id, views, seen." in line
    assert peakflow.tasks("friend_groups")["db_to_hdfs.export"] == "upstream_failed"
    assert peakflow.tasks("friend_groups", "try_number")["prepare"] == 1


def test_no_java(peakflow, tmp_path):
    line = last_line(peakflow, "db_to_hdfs", "table=twice", JAVA_HOME=str(tmp_path))
    assert "Java is missing from JAVA_HOME. Install Java 17" in line


def test_no_spark_connection(peakflow):
    peakflow.query(
        "UPDATE connection SET conn_id = 'away' WHERE conn_id = 'spark_default'", AIRFLOW
    )
    try:
        assert "'spark_default' is missing" in last_line(peakflow, "db_to_hdfs", "table=twice")
        assert "FAIL  Spark master: The Airflow connection" in peakflow("doctor", fails=True)
    finally:
        peakflow.query(
            "UPDATE connection SET conn_id = 'spark_default' WHERE conn_id = 'away'", AIRFLOW
        )
    assert "FAIL" not in peakflow("doctor")


def test_yarn_without_hadoops_configuration(peakflow):
    yarn = {"AIRFLOW_CONN_SPARK_DEFAULT": "yarn://", "HADOOP_CONF_DIR": "", "YARN_CONF_DIR": ""}
    cause = "Spark's master is YARN, but HADOOP_CONF_DIR is not set"
    assert f"In prepare: {cause}" in last_line(peakflow, "db_to_hdfs", "table=twice", **yarn)
    assert f"FAIL  YARN: {cause}" in peakflow("doctor", fails=True, **yarn)


def test_a_step_without_its_input(peakflow):
    line = last_line(peakflow, "classify", "input_path=nowhere")
    assert "nowhere holds no output of find_centers" in line


def test_a_repeated_id_is_not_retried(peakflow):
    assert "the id 2 is repeated" in last_line(peakflow, "db_to_hdfs", "table=twice")
    assert peakflow.tasks("db_to_hdfs", "try_number")["db_to_hdfs.export"] == 1


def test_an_empty_day_publishes_nothing_and_says_so(peakflow):
    params = "table=twice", "feature_columns=views", "date_column=seen", "window_days=1"
    output = peakflow("run", "friend_groups", *params, "output=empty")
    assert "has no rows for" in output
    assert peakflow.tasks("friend_groups")["publish"] == "skipped"
    assert peakflow.query("SELECT name FROM sqlite_master WHERE name LIKE 'empty%'") == []


def test_the_demo_replaces_no_table_of_the_users(peakflow):
    peakflow.load("demo_titles", {"id": [1], "mine": ["keep"]})
    assert "not its own" in peakflow("demo", "--load-only", fails=True)
    assert peakflow.query("SELECT mine FROM demo_titles") == [("keep",)]


def test_an_interrupted_run_fails_and_leaves_no_process(peakflow):
    on_spark = {"AIRFLOW__PEAKFLOW__PARTITIONS": "2"}
    with peakflow.start("run", "db_to_hdfs", "table=twice", **on_spark) as command:
        next(line for line in command.stdout if "db_to_hdfs.export" in line)
        while len(jobs := command.children(recursive=True)) < 3:  # watchdog, keeper and JVM
            assert command.poll() is None
            time.sleep(0.1)
        command.terminate()
        assert "Interrupted" in command.stdout.read().splitlines()[-1]
    assert psutil.wait_procs(jobs, timeout=30)[1] == []
    assert peakflow.tasks("db_to_hdfs")["db_to_hdfs.export"] == "failed"


@pytest.mark.parametrize("words", ["show 1", "rollback friend", "export friend_members a.csv"])
def test_a_day_that_is_none(peakflow, words):
    refusal = peakflow(*words.split(), "--day", "31/1", fails=True)
    assert "'31/1' is not a day such as 2026-01-31" in refusal

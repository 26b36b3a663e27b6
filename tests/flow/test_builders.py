"""DAGs and task groups as they are built, without running one."""

import re
from datetime import UTC, datetime, timedelta

import pendulum
import pytest
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, CronDataIntervalTimetable, Param, TaskGroup, task, task_group
from airflow.serialization.serialized_objects import DagSerialization

from peakflow import (
    FriendGroupsDag,
    FriendGroupsTaskGroup,
    PipelineDag,
    TitleTopicsDag,
    TitleTopicsTaskGroup,
)
from peakflow.errors import InputError
from peakflow.flow.tasks.spark_step import SparkStep
from peakflow.friends.pipeline import CLASSIFY
from peakflow.pipeline import EXPORT


def spark_steps(dag):
    return [each for each in dag.tasks if isinstance(each, SparkStep)]


def names(assets):
    return {asset.name for asset in assets}


def test_each_instance_has_its_own_table_connections_and_assets():
    eu = FriendGroupsDag(
        "eu_friends", schedule="0 2 * * *", source_conn_id="eu_db", table="members", output="eu"
    )
    plain = FriendGroupsDag("copy")

    assert (eu.params["table"], plain.params["table"]) == ("members", "users")
    assert eu.get_task("prepare").places["source_conn_id"] == "eu_db"
    assert names(eu.get_task("db_to_hdfs.export").inlets) == {"peakflow.source.eu_db.members"}
    assert names(eu.get_task("publish").outlets) >= {"peakflow_eu_friends", "peakflow.output.eu"}
    assert isinstance(eu.timetable, CronDataIntervalTimetable)
    assert eu.fileloc == __file__


def test_a_cron_runs_in_the_zone_of_the_start_date():
    start = pendulum.datetime(2026, 1, 1, tz="Asia/Tokyo")
    dag = TitleTopicsDag("tokyo", schedule="@daily", start_date=start)
    assert dag.timetable.timezone.name == "Asia/Tokyo"
    with pytest.raises(ValueError, match="start_date"):  # and not every night since 2000
        TitleTopicsDag("all_nights", schedule="@daily", catchup=True)


def test_task_groups_nest_and_leave_the_dags_params_alone():
    with DAG("newsroom", schedule=Asset("built"), params={"desk": "news"}) as dag:

        @task
        def pick_table():
            return "news"

        with TaskGroup("asia"):
            first = TitleTopicsTaskGroup("topics", table=pick_table(), output="{{ params.desk }}")
        second = FriendGroupsTaskGroup("readers", output="readers")
        first >> second >> EmptyOperator(task_id="mail")

    assert list(dag.params) == ["desk"]
    assert dag.get_task("asia.topics.prepare").upstream_task_ids == {"asia.pick_table"}
    ends = {f"asia.topics.{name}" for name in ("done", "report", "clean_up")}
    assert dag.get_task("readers.prepare").upstream_task_ids == ends
    assert "readers.publish" in dag.get_task("mail").get_flat_relative_ids(upstream=True)
    assert names(dag.get_task("asia.topics.publish").outlets) == {"peakflow.run_time_outputs"}
    DagSerialization.to_dict(dag)


def test_a_group_can_be_given_its_dag():
    dag = DAG("given")
    TitleTopicsTaskGroup("topics", dag=dag)
    assert "topics.publish" in dag.task_ids


def test_operator_args_win_over_default_args_and_those_over_our_defaults():
    def call(context):
        pass

    dag = FriendGroupsDag(
        "tuned",
        spark_conn_id="yarn",
        spark_conf={"spark.executor.memory": "8g"},
        default_args={"owner": "growth", "retries": 5, "pool": "wide", "driver_memory": "3g"},
        operator_args={
            "retries": 0,
            "queue": "big",
            "on_failure_callback": call,
            "yarn_queue": "q",
        },
    )
    for each in dag.tasks:
        assert (each.owner, each.retries, each.pool, each.queue) == ("growth", 0, "wide", "big")
        assert each.on_failure_callback == [call]
    for step in spark_steps(dag):
        assert (step.conn_id, step.conf) == ("yarn", {"spark.executor.memory": "8g"})
        assert step.submit_arguments == {"driver_memory": "3g", "yarn_queue": "q"}
        assert step.execution_timeout == timedelta(hours=12)


def test_a_dags_default_args_reach_a_group_but_cannot_open_its_gates():
    defaults = {"retries": 7, "trigger_rule": "all_done", "conn_id": "postgres", "owner": "desk"}
    with DAG("lax", default_args=defaults, start_date=datetime(2026, 1, 1, tzinfo=UTC)) as dag:
        TitleTopicsTaskGroup("topics", default_args={"queue": "big"})

    assert {(each.retries, each.owner, each.queue) for each in dag.tasks} == {(7, "desk", "big")}
    assert {step.conn_id for step in spark_steps(dag)} == {"spark_default"}
    assert dag.get_task("topics.prepare").trigger_rule == "all_done"
    assert dag.get_task("topics.publish").trigger_rule == "all_success"


def test_a_dag_takes_params_of_its_own_and_a_template_leaves_its_box_empty():
    dag = FriendGroupsDag("own", k="{{ params.groups }}", params={"groups": Param(3, minimum=1)})
    assert (dag.params["groups"], dag.params["k"]) == (3, None)
    assert dag.params.get_param("groups").schema == {"minimum": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tabel": "x"}, "Unknown argument 'tabel'"),
        ({"text_column": "title"}, "Unknown argument 'text_column'"),
        ({"k": "many"}, "k must be a whole number"),
        ({"window_days": 7}, "window_days needs date_column"),
        ({"root": "somewhere"}, "root is 'somewhere'"),
        ({"source_conn_id": 5}, "source_conn_id must be text"),
        ({"spark_conf": "a=b"}, "spark_conf must be a dictionary"),
        ({"operator_args": {"retires": 1}}, "operator_args cannot hold 'retires'"),
        ({"operator_args": {"task_id": "x"}}, "operator_args cannot hold 'task_id'"),
        ({"operator_args": {"deploy_mode": "cluster"}}, "operator_args cannot hold 'deploy_mode'"),
        ({"default_args": {"retires": 1}}, "default_args cannot hold 'retires'"),
    ],
)
def test_a_wrong_argument_is_an_import_error_that_names_it(arguments, message):
    with pytest.raises(InputError, match=f"FriendGroupsDag 'wrong': {re.escape(message)}"):
        FriendGroupsDag("wrong", **arguments)
    with DAG("holder"), pytest.raises(InputError, match=re.escape(message)):
        FriendGroupsTaskGroup("wrong", **arguments)


def test_no_argument_is_accepted_and_ignored():
    with pytest.raises(InputError, match="Give table as an argument"):
        FriendGroupsDag("wrong", params={"table": "members"})
    with pytest.raises(InputError, match="no use for results_conn_id"):
        PipelineDag("wrong", pipeline=CLASSIFY, results_conn_id="reports")
    with DAG("holder"):
        with pytest.raises(InputError, match="Unknown argument 'schedule'"):
            FriendGroupsTaskGroup("wrong", schedule="@daily")
        with pytest.raises(TypeError, match="'env_vars'"):
            SparkStep(task_id="export", job=EXPORT, env_vars={"A": "b"})
        with pytest.raises(InputError, match="cannot be mapped"):
            task_group(one_for_each).expand(name=["a"])


def one_for_each(name):
    FriendGroupsTaskGroup("each")

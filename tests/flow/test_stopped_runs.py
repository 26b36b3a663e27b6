"""A run that is marked failed stays red until it is resumed, and a skip that is meant is green."""

import pytest

from tests.flow.command import Command

DAGS = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowSkipException
from peakflow import FriendGroupsDag, TitleTopicsTaskGroup

own = FriendGroupsDag("own")
with DAG("around"):
    load, mail, tear_down = (EmptyOperator(task_id=each) for each in ("load", "mail", "tear_down"))
    load >> TitleTopicsTaskGroup("topics") >> mail >> tear_down.as_teardown()

@task
def no_news():
    raise AirflowSkipException

with DAG("skips") as skips:
    no_news() >> TitleTopicsTaskGroup("after_a_skip")
    task.short_circuit(lambda: False, task_id="stop")() >> TitleTopicsTaskGroup("after_a_stop")
    task.branch(lambda: None, task_id="choose")() >> TitleTopicsTaskGroup("not_chosen")
"""

# The tasks before the stop are taken to have succeeded, and so is the one that is cleared. Airflow
# itself marks, clears and judges the run, and `outcome` really runs.
STOP = """
import json
from datetime import UTC, datetime
from airflow.api.common.mark_tasks import set_dag_run_state_to_failed
from airflow.models import DagRun
from airflow.models.serialized_dag import SerializedDagModel
from airflow.sdk.definitions.dag import _run_task
from airflow.utils.session import create_session
from peakflow.flow.airflow_internals import parse_dags, set_up_database, trigger_run

set_up_database({}, {})
dags = {name: dag for found, _ in parse_dags() for name, dag in found.items()}

def finish(run, session):
    run.state = "running"
    while run.state == "running":
        ready, _ = run.update_state(session=session, execute_callbacks=False)
        for ti in ready:
            ti.try_number += 1
            ti.state = "scheduled" if ti.task_id.endswith("outcome") else "success"
            session.commit()
            if ti.state == "scheduled":
                _run_task(ti=ti, task=dags[run.dag_id].get_task(ti.task_id))
        session.commit()
        session.expire_all()
    return run.state

ends = {}
for day, (dag_id, stop, state) in enumerate(STOPS):
    dag, when = SerializedDagModel.get_dag(dag_id), datetime(2026, 1, 1 + day, tzinfo=UTC)
    trigger_run(dag_id, {}, when)
    with create_session() as session:
        run = session.query(DagRun).filter_by(dag_id=dag_id, logical_date=when).one()
        run.state, run.dag = "running", dag
        before = dag.get_task(stop).get_flat_relative_ids(upstream=True)
        for ti in run.get_task_instances(session=session):
            ti.state = "success" if ti.task_id in before else state if ti.task_id == stop else None
        session.commit()
        set_dag_run_state_to_failed(dag=dag, run_id=run.run_id, commit=True, session=session)
        session.commit()
        ends[f"{dag_id} {stop} {state}"] = states = [finish(run, session)]
        dag.clear(run_id=run.run_id, only_failed=True, session=session)
        states.append(finish(run, session))
        rest = {stop, *dag.get_task(stop).get_flat_relative_ids(upstream=False)}
        dag.clear(run_id=run.run_id, task_ids=rest, session=session)
        states.append(finish(run, session))
print(json.dumps(ends))
"""
STOPS = [
    *(("own", task, None) for task in ("prepare", "classify.pass_1", "publish")),
    *(("own", task, "running") for task in ("db_to_hdfs.export", "publish")),
    *(("around", task, None) for task in ("load", "topics.prepare", "topics.check")),
    *(("around", task, "running") for task in ("load", "topics.vectorize")),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Command(tmp_path_factory.mktemp("stopped"))
    (dags := home.home / "mine").mkdir()
    (dags / "mine.py").write_text(DAGS)
    home.environment["AIRFLOW__CORE__DAGS_FOLDER"] = str(dags)
    return home


@pytest.mark.slow
def test_a_run_marked_failed_stays_red_when_only_failed_tasks_are_cleared_and_can_resume(home):
    ends = home.python(f"STOPS = {STOPS}\n{STOP}")
    assert len(ends) == len(STOPS)
    assert ends == dict.fromkeys(ends, ["failed", "failed", "success"])  # noqa: RUF024


@pytest.mark.slow
def test_a_group_that_the_users_own_tasks_skip_leaves_the_run_green(home):
    home("run", "skips")
    tasks = home.tasks("skips")
    assert [state for name, state in tasks.items() if name.endswith("outcome")] == ["skipped"] * 3

"""A run that is marked failed stays red, whenever the scheduler looks at it next."""

import pytest

from tests.flow.command import Command

DAGS = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from peakflow import FriendGroupsDag, TitleTopicsTaskGroup

own = FriendGroupsDag("own")
with DAG("around"):
    load, mail, tear_down = (EmptyOperator(task_id=each) for each in ("load", "mail", "tear_down"))
    load >> TitleTopicsTaskGroup("topics") >> mail >> tear_down.as_teardown()
with DAG("other"):
    EmptyOperator(task_id="only")
"""

# The worst order, at every task: the scheduler has read the run as running, the API marks it
# failed and commits, and the scheduler then judges the run by its tasks.
RACE = """
import json
from datetime import UTC, datetime, timedelta
from airflow.api_fastapi.core_api.services.public.dag_run import patch_dag_run_state
from airflow.models import DagRun
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from peakflow.flow.airflow_internals import trigger_run

ends = {}
for dag_id in ("own", "around", "other"):
    dag = SerializedDagModel.get_dag(dag_id)
    tasks = sorted(dag.tasks, key=lambda task: len(task.get_flat_relative_ids(upstream=True)))
    order = [task.task_id for task in tasks if not task.is_teardown]
    order = order[: order.index("publish") + 1] if dag_id == "own" else order
    for at in range(len(order)):
        for state in (None, "running"):
            when = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(at, hours=bool(state))
            trigger_run(dag_id, {}, when)
            with create_session() as session:
                run = session.query(DagRun).filter_by(dag_id=dag_id, logical_date=when).one()
                run.state = "running"
                for task in run.get_task_instances(session=session):
                    if task.task_id in order[:at]:
                        task.state = "success"
                    elif task.task_id == order[at]:
                        task.state = state
                session.commit()
                patch_dag_run_state(dag=dag, dag_run=run, state="failed", session=session)
                session.commit()
                run.state = "running"
                for task in run.get_task_instances(session=session):
                    task.state = task.state or "success"  # the teardown
                session.flush()
                run.update_state(session=session, execute_callbacks=False)
                ends.setdefault(dag_id, []).append(run.state)
print(json.dumps(ends))
"""


@pytest.mark.slow
def test_a_run_that_is_marked_failed_at_any_task_never_ends_green(tmp_path):
    (dags := tmp_path / "dags").mkdir()
    (dags / "mine.py").write_text(DAGS)
    set_up = "from peakflow.flow.airflow_internals import set_up_database as up; up({}, {})"
    ends = Command(tmp_path / "home").python(set_up + RACE, AIRFLOW__CORE__DAGS_FOLDER=str(dags))
    assert set(ends["own"]) == set(ends["around"]) == {"failed"}
    assert len(ends["own"]) > 20
    assert ends["other"] == ["success", "failed"]  # Airflow's own fault, in a DAG that is not ours

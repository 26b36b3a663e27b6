"""What Airflow's database knows about a run."""

import json
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from airflow.models import DagRun, TaskInstance
from airflow.models.xcom import XComModel
from airflow.sdk.execution_time.xcom import XCom
from airflow.utils.session import create_session
from sqlalchemy.orm import Session

from peakflow.request import Request
from peakflow.store.result_tables import PIPELINES

_RECENT = 30
_AT_WORK = ("queued", "running", "up_for_retry", "up_for_reschedule", "scheduled")


@dataclass(frozen=True)
class RunState:
    run_id: str
    state: str
    tasks: dict[str, str | None]  # each task's state, in the order in which they ran
    request: Request | None  # None until `prepare` has succeeded
    failed_task: str | None
    cause: str | None  # of the failure, where a task refused its input
    overwritten: bool  # whether a later run has been given the same output folder

    @property
    def is_going(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def current_task(self) -> str | None:
        return next((task for task, state in self.tasks.items() if state in _AT_WORK), None)


def recent_runs(dag_id: str) -> dict[str, str]:
    """Run ids and their states, newest first."""
    query = sa.select(DagRun.run_id, DagRun.state).where(DagRun.dag_id == dag_id)
    with create_session() as session:
        rows = session.execute(query.order_by(DagRun.run_after.desc()).limit(_RECENT))
        return {row.run_id: row.state for row in rows}


def state_of(dag_id: str, run_id: str) -> RunState | None:
    with create_session() as session:
        run = session.scalar(sa.select(DagRun).filter_by(dag_id=dag_id, run_id=run_id))
        if run is None:
            return None
        tasks = _tasks(session, run)
        xcoms = sa.select(XComModel).filter_by(dag_id=dag_id)
        prepares = xcoms.filter_by(task_id="prepare", key="return_value")
        prepared = session.scalar(prepares.filter_by(run_id=run_id))
        failed = next((task for task, state in tasks.items() if state == "failed"), None)
        cause = session.scalar(xcoms.filter_by(run_id=run_id, task_id=failed, key="cause"))
        request = Request.from_json(json.dumps(_value(prepared))) if prepared else None
        overwritten = False
        if prepared and request and dag_id not in PIPELINES:  # a nightly run's folder is its own
            later = session.scalars(prepares.where(XComModel.timestamp > prepared.timestamp))
            overwritten = any(_value(each)["output"] == request.output for each in later)
        return RunState(
            run_id, run.state, tasks, request, failed, cause and _value(cause), overwritten
        )


def _tasks(session: Session, run: DagRun) -> dict[str, str | None]:
    query = sa.select(TaskInstance.task_id, TaskInstance.state)
    order = TaskInstance.start_date.is_(None), TaskInstance.start_date, TaskInstance.task_id
    rows = session.execute(query.filter_by(dag_id=run.dag_id, run_id=run.run_id).order_by(*order))
    return {row.task_id: row.state for row in rows}


def _value(xcom: XComModel) -> Any:
    """By way of the site's XCom backend, which may keep the value elsewhere."""
    return XCom.deserialize_value(xcom)

"""Every call that reaches past the public interface of Airflow and its providers.

These are why `pyproject.toml` bounds their versions from above. The functions that need Airflow's
metadata database serve the command and the Report tab, and import it only when they are called:
a worker has no access to it.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from airflow.sdk import DAG, Connection
from airflow.sdk.exceptions import AirflowNotFoundException

# Connections


def find_connection(conn_id: str) -> Connection | None:
    """Return the connection, or None if there is none. A failed lookup raises ConnectionError."""
    try:
        return Connection.get(conn_id)
    except AirflowNotFoundException:  # which Airflow also raises when a backend has failed
        pass
    try:
        return _ask_each_backend(conn_id)
    except Exception as error:
        raise ConnectionError(
            f"Looking up the Airflow connection {conn_id!r} failed with {type(error).__name__}."
        ) from error


def _ask_each_backend(conn_id: str) -> Connection | None:
    from airflow.sdk.exceptions import ErrorType
    from airflow.sdk.execution_time import comms, supervisor, task_runner
    from airflow.sdk.execution_time.secrets import ExecutionAPISecretsBackend

    for backend in supervisor.ensure_secrets_backend_loaded():
        if isinstance(backend, ExecutionAPISecretsBackend):  # it hides its own errors too
            answer = task_runner.SUPERVISOR_COMMS.send(comms.GetConnection(conn_id=conn_id))
            is_there = getattr(answer, "error", None) != ErrorType.CONNECTION_NOT_FOUND
        else:
            is_there = backend.get_connection(conn_id=conn_id) is not None
        if is_there:
            return Connection.get(conn_id)
    return None


def read_connections_from_the_database() -> None:
    """Let this process look up connections as Airflow's own command line does."""
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"


def kerberos_principal() -> str:
    """Return `[kerberos] principal`, with this machine's name in place of `_HOST`."""
    from airflow.security.kerberos import get_kerberos_principal

    return get_kerberos_principal(None)


# Tasks


def short_circuited_by(ti: Any, task_id: str) -> list[str]:
    """Return the ids of the tasks that a `ShortCircuitOperator` has skipped in this run."""
    from airflow.sdk.bases.skipmixin import XCOM_SKIPMIXIN_KEY, XCOM_SKIPMIXIN_SKIPPED

    pushed = ti.xcom_pull(task_ids=task_id, key=XCOM_SKIPMIXIN_KEY, map_indexes=-1)
    return pushed[XCOM_SKIPMIXIN_SKIPPED] if pushed else []


# Optional providers


def ping_celery_workers(seconds_for_broker: int, seconds_for_workers: int) -> list[Any]:
    """Return the answer of each Celery worker that replies in time."""
    from airflow.providers.celery.executors.celery_executor_utils import app

    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0, timeout=seconds_for_broker)
        return app.control.ping(timeout=seconds_for_workers, connection=broker)


def openlineage_destination() -> tuple[str, str]:
    """Return the kind of transport that OpenLineage's events take, and their namespace."""
    from airflow.providers.openlineage.conf import namespace
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter

    return OpenLineageAdapter().get_or_create_openlineage_client().transport.kind, namespace()


# The metadata database: DAGs


def set_up_database(connections: Mapping[str, Mapping[str, str]], pools: Mapping[str, int]) -> None:
    """Make or upgrade the metadata database, add what is missing, and parse the DAGs into it."""
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.dagbag import sync_bag_to_db
    from airflow.models import Connection as StoredConnection
    from airflow.models import Pool
    from airflow.utils import db

    db.upgradedb()
    for conn_id, fields in connections.items():
        db.merge_conn(StoredConnection.from_json(json.dumps(fields), conn_id))
    for name, slots in pools.items():
        if pool_slots(name) is None:
            Pool.create_or_update_pool(name, slots, "Spark jobs at once", include_deferred=False)
    DagBundlesManager().sync_bundles_to_db()
    for bundle, bag in _dag_bags():
        sync_bag_to_db(bag, bundle.name, bundle.version)


def parse_dags() -> Iterator[tuple[dict[str, DAG], dict[str, str]]]:
    """Yield, for each DAG folder, its DAGs by id and its import errors by file."""
    return ((bag.dags, bag.import_errors) for _, bag in _dag_bags())


def _dag_bags() -> Iterator[tuple[Any, Any]]:
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.dagbag import BundleDagBag

    for bundle in DagBundlesManager().get_all_dag_bundles():
        bundle.initialize()
        yield bundle, BundleDagBag(bundle.path, bundle_path=bundle.path, bundle_name=bundle.name)


def tasks_of_type(dag_id: str, task_type: str) -> list[str]:
    from airflow.models.serialized_dag import SerializedDagModel

    dag = SerializedDagModel.get_dag(dag_id)
    return sorted(t.task_id for t in dag.tasks if t.task_type == task_type) if dag else []


def first_scheduled_run(dag_id: str, since: datetime, has_window: bool) -> datetime | None:
    """Return when a DAG's schedule starts the first run for the day `since` or later, if ever.

    A run with a window, on a schedule without intervals, is for a day before it starts.
    """
    import pendulum
    from airflow.models.serialized_dag import SerializedDagModel
    from airflow.timetables.base import TimeRestriction

    from peakflow.flow.timetable import BackfillOnlyTimetable

    dag = SerializedDagModel.get_dag(dag_id)
    if (
        dag is None
        or not dag.timetable.periodic
        or isinstance(dag.timetable, BackfillOnlyTimetable)
    ):
        return None
    end = pendulum.instance(dag.end_date) if dag.end_date else None
    dates = TimeRestriction(pendulum.instance(since), end, catchup=True)
    info = dag.timetable.next_dagrun_info_v2(last_dagrun_info=None, restriction=dates)
    interval = info.data_interval if info else None
    if has_window and interval and interval.start == interval.end:
        info = dag.timetable.next_dagrun_info_v2(last_dagrun_info=info, restriction=dates)
    return info.run_after if info else None


def is_paused(dag_id: str) -> bool | None:
    """Tell whether a DAG is paused. Return None for a DAG that Airflow has not parsed."""
    from airflow.models import DagModel

    model = DagModel.get_dagmodel(dag_id)
    return model.is_paused if model else None


def pool_slots(name: str) -> int | None:
    from airflow.models import Pool

    pool = Pool.get_pool(name)
    return pool.slots if pool else None


def full_pool(dag_id: str, run_id: str, task_id: str) -> tuple[str, list[str]] | None:
    """If a task's pool is full, return its name and the runs of this DAG that hold its slots."""
    from airflow.models import Pool
    from airflow.models import TaskInstance as Task

    own = sa.select(Task.pool).filter_by(dag_id=dag_id, run_id=run_id, task_id=task_id)
    pool = next((Pool.get_pool(row.pool) for row in _rows(own)), None)
    if pool is None or pool.open_slots() > 0:
        return None
    at_work = Task.pool == pool.pool, Task.state.in_(["queued", "running"])
    holders = _rows(sa.select(Task.run_id).filter_by(dag_id=dag_id).where(*at_work).distinct())
    return str(pool.pool), [row.run_id for row in holders]


def scheduler_is_alive() -> bool:
    from airflow.jobs.job import most_recent_job

    scheduler = most_recent_job("SchedulerJob")
    return bool(scheduler and scheduler.is_alive())


def requires_permission_to_read_dag() -> Any:
    """Return a FastAPI dependency that requires read access to the `dag_id` in the route's path."""
    from airflow.api_fastapi.core_api.security import requires_access_dag

    return requires_access_dag("GET")


def logged_in_user() -> Any:
    """Return a FastAPI dependency that gives the user who has logged in."""
    from airflow.api_fastapi.core_api.security import get_user

    return get_user


def may_access_dag(user: Any, method: Literal["GET", "PUT"], dag_id: str) -> bool:
    """Tell whether a user may read a DAG (GET) or edit it (PUT)."""
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
    from airflow.models import DagModel

    dag = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
    return get_auth_manager().is_authorized_dag(method=method, details=dag, user=user)


def write_audit_log(event: str, user: str, dag_id: str | None, change: dict[str, Any]) -> None:
    from airflow.models.log import Log
    from airflow.utils.session import create_session

    extra = json.dumps(change, ensure_ascii=False)
    with create_session() as session:
        session.add(Log(event, owner=user, owner_display_name=user, extra=extra, dag_id=dag_id))


# The metadata database: runs


@dataclass(frozen=True)
class DagRunRecord:
    dag_id: str
    run_id: str
    run_type: str
    state: str
    tasks: dict[str, str | None]  # each task's state, in the order in which they started


def recent_runs(dag_id: str, limit: int, **equal: Any) -> list[Any]:
    """Return each run's id, state, type, dates and conf, the last to be made first."""
    from airflow.models import DagRun

    dates = DagRun.logical_date, DagRun.run_after
    query = sa.select(DagRun.run_id, DagRun.state, DagRun.run_type, *dates, DagRun.conf)
    return _rows(query.filter_by(dag_id=dag_id, **equal).order_by(DagRun.id.desc()).limit(limit))


def find_run(dag_id: str, **equal: Any) -> DagRunRecord | None:
    """Return the run with this `run_id` or `logical_date`, or None if there is none."""
    from airflow.models import TaskInstance as Task

    for run in recent_runs(dag_id, 1, **equal):
        query = sa.select(Task.task_id, Task.state).filter_by(dag_id=dag_id, run_id=run.run_id)
        tasks = _rows(query.order_by(Task.start_date.is_(None), Task.start_date, Task.task_id))
        states = {row[0]: row[1] for row in tasks}
        return DagRunRecord(dag_id, run.run_id, run.run_type, run.state, states)
    return None


def runs_waiting_on_paused_dags(task_type: str) -> dict[str, int]:
    """Count the queued runs of each paused DAG that has a task of this type."""
    from airflow.models import DagModel, DagRun

    query = (
        sa.select(DagRun.dag_id, sa.func.count())
        .join(DagModel, DagModel.dag_id == DagRun.dag_id)
        .where(DagModel.is_paused, DagRun.state == "queued")
        .group_by(DagRun.dag_id)
    )
    return {row[0]: row[1] for row in _rows(query) if tasks_of_type(row[0], task_type)}


def trigger_run(dag_id: str, conf: dict[str, Any], logical_date: datetime) -> None:
    from airflow.api.common.trigger_dag import trigger_dag
    from airflow.utils.types import DagRunTriggeredByType

    trigger_dag(
        dag_id,
        triggered_by=DagRunTriggeredByType.CLI,
        conf=conf,
        logical_date=logical_date,
        replace_microseconds=False,
    )


def fail_run(dag_id: str, run_id: str) -> None:
    from airflow.api.common.mark_tasks import set_dag_run_state_to_failed
    from airflow.models import DagRun
    from airflow.models.serialized_dag import SerializedDagModel
    from airflow.utils.session import create_session
    from airflow.utils.state import DagRunState

    if dag := SerializedDagModel.get_dag(dag_id):
        set_dag_run_state_to_failed(dag=dag, run_id=run_id, commit=True)
    with create_session() as session:  # a DAG with teardowns is left running, for a scheduler
        for run in DagRun.find(dag_id, run_id=run_id, session=session):
            run.set_state(DagRunState.FAILED)


def xcom_history(dag_id: str, task_id: str, key: str, since_run: str) -> list[Any]:
    """Return the values that a task pushed in the run `since_run` and later, oldest first."""
    from airflow.models.xcom import XComModel

    pushes = sa.select(XComModel).filter_by(dag_id=dag_id, task_id=task_id, key=key)
    first = pushes.filter_by(run_id=since_run).with_only_columns(XComModel.timestamp)
    since = XComModel.timestamp >= first.correlate(None).scalar_subquery()
    return _xcom_values(pushes.where(since).order_by(XComModel.timestamp))


def xcom(dag_id: str, run_id: str, task_id: str, key: str) -> Any:
    from airflow.models.xcom import XComModel

    where = {"dag_id": dag_id, "run_id": run_id, "task_id": task_id, "key": key}
    return next(iter(_xcom_values(sa.select(XComModel).filter_by(**where))), None)


def latest_xcoms(key: str) -> list[Any]:
    """Return the last value that each task has pushed under this key."""
    from airflow.models.xcom import XComModel

    last = sa.select(sa.func.max(XComModel.timestamp)).filter_by(key=key)
    last = last.group_by(XComModel.dag_id, XComModel.task_id).correlate(None)
    return _xcom_values(
        sa.select(XComModel).filter_by(key=key).where(XComModel.timestamp.in_(last))
    )


def has_database() -> bool:
    from airflow.utils.session import create_session

    with create_session() as session:
        return sa.inspect(session.connection()).has_table("dag_run")


def _xcom_values(query: sa.Select[Any]) -> list[Any]:
    from airflow.sdk.execution_time.xcom import XCom  # the site's backend may keep them elsewhere

    return [XCom.deserialize_value(row[0]) for row in _rows(query)]


def _rows(query: sa.Executable) -> list[Any]:
    from airflow.utils.session import create_session

    with create_session() as session:
        return list(session.execute(query))

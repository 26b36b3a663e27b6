"""What Airflow remembers of a pipeline's runs, for the command and the Report tab."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.flow import airflow_internals, config, connections
from peakflow.flow.airflow_internals import DagRunRecord
from peakflow.flow.tasks.prepare import RESULTS_CONN_ID, PreparePipeline
from peakflow.flow.tasks.run import CAUSE, PREPARE, Run
from peakflow.pipeline import load_request
from peakflow.report.wording import count
from peakflow.results import ledger
from peakflow.results.ledger_tables import Status

_RETURN_VALUE = "return_value"
_RECENT_RUNS = 30  # a month of nights
_ACTIVE = ("queued", "running", "up_for_retry", "up_for_reschedule", "scheduled")
_SUPERSEDED = (Status.EXPIRED, Status.REPLACED, Status.WITHDRAWN)
_MOST_RUNS_NAMED = 5  # so many run ids fit in a line or two


@dataclass(frozen=True)
class PipelineRun:
    """One pipeline's part in a DAG run."""

    dag_run: DagRunRecord
    prepare_id: str

    @cached_property
    def prepared(self) -> dict[str, Any]:
        """Return the request as it was stored, even if the pipeline would now refuse it."""
        return _prepared(self.dag_run.dag_id, self.dag_run.run_id, self.prepare_id)

    @cached_property
    def run(self) -> Run | None:
        """Return the prepared run, or None until `prepare` has succeeded."""
        return Run(load_request(self.prepared)) if self.prepared else None

    @property
    def tasks(self) -> dict[str, str | None]:
        prefix = self.prepare_id.removesuffix(PREPARE)
        return {
            name: state for name, state in self.dag_run.tasks.items() if name.startswith(prefix)
        }

    @property
    def is_going(self) -> bool:
        """Tell whether the pipeline has tasks to finish, and none of its tasks has failed."""
        unfinished = any(state in (None, *_ACTIVE) for state in self.tasks.values())
        return self.dag_run.state in ("queued", "running") and unfinished and not self.failed_task

    @property
    def is_skipped(self) -> bool:
        return self.dag_run.tasks.get(self.prepare_id) == "skipped" and not self.failed_task

    @property
    def current_task(self) -> str | None:
        return next((task for task, state in self.dag_run.tasks.items() if state in _ACTIVE), None)

    @property
    def failed_task(self) -> str | None:
        """Return the pipeline's failed task, or an upstream one that kept it from starting."""
        never_started = self.dag_run.tasks.get(self.prepare_id) in ("upstream_failed", "skipped")
        tasks = self.dag_run.tasks if never_started else self.tasks
        return next((task for task, state in tasks.items() if state == "failed"), None)

    @property
    def cause(self) -> str | None:
        """Return why a task refused its input, or why `prepare` was skipped."""
        return cause_of(self.dag_run, self.failed_task or self.prepare_id)

    def is_overwritten(self) -> bool:
        """Tell whether a later run was given the same output folder, as in a step DAG."""
        if self.run is None or (output := self.run.request.output) == self.run.folder:
            return False
        dag_id, run_id = self.dag_run.dag_id, self.dag_run.run_id
        history = airflow_internals.xcom_history(dag_id, self.prepare_id, _RETURN_VALUE, run_id)
        return any(later["output"] == output for later in history[1:])


@dataclass(frozen=True)
class ListedRun:
    run_id: str
    state: str
    day: str
    label: str
    is_superseded: bool  # whether its result was published, and has left the views
    is_published: bool
    is_fruitless: bool  # whether it failed or skipped, and so published nothing


def recent_runs(dag_id: str, prepare_id: str) -> list[ListedRun]:
    """Return the recent runs, newest day first, with their tables, outputs and outcomes."""
    listed, zone = [], ZoneInfo(config.timezone())
    runs = airflow_internals.recent_runs(dag_id, _RECENT_RUNS)
    requests = {run.run_id: _prepared(dag_id, run.run_id, prepare_id) for run in runs}
    statuses = _result_statuses(list(filter(None, requests.values())))
    for run in runs:
        prepared, status = requests[run.run_id], statuses.get(run.run_id)
        day = (
            prepared.get("day") or f"{(run.logical_date or datetime.now(UTC)).astimezone(zone):%F}"
        )
        settings = prepared.get("settings") or run.conf or {}  # as typed, if `prepare` failed
        names = " → ".join(str(settings[n]) for n in ("table", "output") if settings.get(n))
        did_nothing = run.state == "success" and not prepared
        outcome = status or ("did nothing" if did_nothing else run.state)
        start = f"{run.run_type.replace('_', ' ')}, {run.run_after.astimezone(zone):%F %T}"
        listed.append(
            ListedRun(
                *(run.run_id, run.state, day),
                label=" · ".join(filter(None, (day, outcome, names, start))),
                is_superseded=status in _SUPERSEDED,
                is_published=status == Status.PUBLISHED,
                is_fruitless=not status and (did_nothing or run.state == "failed"),
            )
        )
    return sorted(listed, key=lambda each: each.day, reverse=True)


def _result_statuses(prepared: list[dict[str, Any]]) -> dict[str, str]:
    """Return the status of each run's result, by run id. An unreadable ledger is skipped."""
    statuses: dict[str, str] = {}
    for one in {each.get("results_conn_id"): each for each in prepared}.values():
        with suppress(InputError, ConnectionError, sa.exc.DBAPIError):
            if (run := Run(load_request(one))).pipeline.results is None:
                continue
            with run.results().connect() as connection:
                of_runs = (replace(run.request, run_id=each["run_id"]) for each in prepared)
                results = ledger.results(connection, sa.or_(*map(ledger.of_run, of_runs)))
            for status in (*_SUPERSEDED, Status.PUBLISHED):  # a cleared run may have several
                statuses |= {each.run_id: each.status for each in results if each.status == status}
    return statuses


def group_of(prepare_id: str) -> str:
    return prepare_id.removesuffix(PREPARE).removesuffix(".")


def _prepared(dag_id: str, run_id: str, prepare_id: str) -> dict[str, Any]:
    """Return the request that `prepare` pushed to XCom. It is empty if none was pushed."""
    returned = airflow_internals.xcom(dag_id, run_id, prepare_id, _RETURN_VALUE)
    return returned if returned and "pipeline" in returned else {}


def prepare_tasks(dag_id: str) -> list[str]:
    """Return the id of the first task of each pipeline in a DAG."""
    return airflow_internals.tasks_of_type(dag_id, PreparePipeline.__name__)


def prepare_task_of(dag_id: str, group: str | None) -> str | None:
    """Return the first task of the pipeline in this task group, or with None of any pipeline."""
    return next((each for each in prepare_tasks(dag_id) if group in (None, group_of(each))), None)


def runs_since(dag_id: str, run_id: str, prepare_id: str) -> Iterator[PipelineRun]:
    """Yield the recent runs, newest first, up to and including the run with this id."""
    for run in airflow_internals.recent_runs(dag_id, _RECENT_RUNS):
        if dag_run := airflow_internals.find_run(dag_id, run_id=run.run_id):
            yield PipelineRun(dag_run, prepare_id)
        if run.run_id == run_id:
            return


def cause_of(dag_run: DagRunRecord, task_id: str) -> str | None:
    return airflow_internals.xcom(dag_run.dag_id, dag_run.run_id, task_id, CAUSE)


def results_conn_ids() -> list[str]:
    """Return the default results connection, and the one that each pipeline last used."""
    has_runs = airflow_internals.has_database()
    used = airflow_internals.latest_xcoms(RESULTS_CONN_ID) if has_runs else []
    default = connections.default_results_conn_id()
    exists = not used or airflow_internals.find_connection(default)
    return list(dict.fromkeys([*([default] if exists else []), *sorted(used)]))


def paused_notices() -> list[str]:
    """Return a notice for each paused DAG that has runs waiting."""
    if not airflow_internals.has_database():
        return []
    waiting = airflow_internals.runs_waiting_on_paused_dags(PreparePipeline.__name__)
    return [
        f"{dag_id} is paused, with {count(runs, 'run')} waiting. "
        f"Run `peakflow airflow dags unpause {dag_id}`."
        for dag_id, runs in waiting.items()
    ]


@dataclass(frozen=True)
class Wait:
    what: str  # completes the sentence "Waiting for ..."
    why: str = ""


def wait_of(shown: PipelineRun) -> Wait | None:
    """Return what a run is waiting for, or None while one of its tasks is running."""
    run, task = shown.dag_run, shown.current_task or ""
    state = run.tasks.get(task)
    if state == "running":
        return None
    if state == "queued":
        return Wait(f"a worker to start {task}")
    if airflow_internals.is_paused(run.dag_id):
        return Wait("the DAG to be unpaused", "Unpause it with the switch beside its name.")
    if not airflow_internals.scheduler_is_alive():
        return Wait("the scheduler", "No scheduler is running.")
    if state == "up_for_retry":
        return Wait(f"another try of {task}", "Its last try failed. Its log says why.")
    if state == "up_for_reschedule" and task == shown.prepare_id:
        return Wait("the run of the day before", "This run builds on its result.")
    if state == "up_for_reschedule":
        return Wait(f"the input of {task}", "It looks again from time to time.")
    if state == "scheduled" and (full := airflow_internals.full_pool(run.dag_id, run.run_id, task)):
        pool, holders = full
        held_by = f"the runs {choices(holders)}" if holders else "other DAGs"  # names may be secret
        return Wait(f"a free slot in the pool {pool}", f"Slots are held by {held_by}.")
    running = airflow_internals.recent_runs(run.dag_id, _MOST_RUNS_NAMED, state="running")
    others = [each.run_id for each in running if each.run_id != run.run_id]
    if others and (run.state == "queued" or state == "scheduled"):
        return Wait("its turn", f"Other runs of this DAG are going: {choices(others)}.")
    return Wait("the scheduler")

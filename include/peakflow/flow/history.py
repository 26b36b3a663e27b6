"""What Airflow remembers of a pipeline's runs, for the command and the Report tab."""

from dataclasses import dataclass
from functools import cached_property

from peakflow.flow import airflow_internals, connections
from peakflow.flow.airflow_internals import DagRunRecord
from peakflow.flow.prepare import RESULTS_CONN_ID, PreparePipeline
from peakflow.flow.run import CAUSE, PREPARE, Run
from peakflow.report.wording import count
from peakflow.request import Request

_RETURN_VALUE = "return_value"
_AT_WORK = ("queued", "running", "up_for_retry", "up_for_reschedule", "scheduled")


@dataclass(frozen=True)
class PipelineRun:
    """One pipeline's part in a DAG run."""

    dag_run: DagRunRecord
    prepare_id: str

    @cached_property
    def run(self) -> Run | None:
        """None until `prepare` has succeeded."""
        prepared = airflow_internals.xcom(self.dag_run, self.prepare_id, _RETURN_VALUE)
        return Run(Request.load(prepared)) if prepared else None

    @property
    def tasks(self) -> dict[str, str | None]:
        prefix = self.prepare_id.removesuffix(PREPARE)
        return {
            name: state for name, state in self.dag_run.tasks.items() if name.startswith(prefix)
        }

    @property
    def is_going(self) -> bool:
        """Whether it has tasks to come. The rest of the DAG may go on for longer."""
        unfinished = any(state in (None, *_AT_WORK) for state in self.tasks.values())
        return self.dag_run.state in ("queued", "running") and unfinished

    @property
    def current_task(self) -> str | None:
        return next((task for task, state in self.dag_run.tasks.items() if state in _AT_WORK), None)

    @property
    def failed_task(self) -> str | None:
        """Its own task that failed, or else one upstream that kept it from starting."""
        tasks = self.tasks if self.run else self.dag_run.tasks | self.tasks
        return next((task for task, state in tasks.items() if state == "failed"), None)

    @property
    def cause(self) -> str | None:
        """Why a task refused its input, or why `prepare` skipped."""
        return cause_of(self.dag_run, self.failed_task or self.prepare_id)

    def is_overwritten(self) -> bool:
        """Whether a later run has been given the same output folder, as a step DAG's may be."""
        if self.run is None or (output := self.run.request.output) == self.run.folder:
            return False
        dag_id, run_id = self.dag_run.dag_id, self.dag_run.run_id
        history = airflow_internals.xcom_history(dag_id, self.prepare_id, _RETURN_VALUE, run_id)
        return any(later["output"] == output for later in history[1:])


def prepare_tasks(dag_id: str) -> list[str]:
    """The first task of each pipeline in a DAG."""
    return airflow_internals.tasks_of_type(dag_id, PreparePipeline.__name__)


def cause_of(dag_run: DagRunRecord, task_id: str) -> str | None:
    return airflow_internals.xcom(dag_run, task_id, CAUSE)


def results_conn_ids() -> list[str]:
    """The connection that results go to by default, and each that a pipeline last used."""
    has_runs = airflow_internals.has_database()
    used = airflow_internals.latest_xcoms(RESULTS_CONN_ID) if has_runs else []
    default = connections.default_results_conn_id()
    exists = not used or airflow_internals.find_connection(default)
    return list(dict.fromkeys([*([default] if exists else []), *sorted(used)]))


def paused_notices() -> list[str]:
    """A line for each paused DAG that has runs waiting."""
    if not airflow_internals.has_database():
        return []
    waiting = airflow_internals.runs_waiting_on_paused_dags(PreparePipeline.__name__)
    return [
        f"{dag_id} is paused, with {count(runs, 'run')} waiting. "
        f"Run `peakflow airflow dags unpause {dag_id}`."
        for dag_id, runs in waiting.items()
    ]

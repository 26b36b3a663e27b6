"""What a run that is not at work is waiting for."""

from dataclasses import dataclass

from peakflow.errors import choices
from peakflow.flow import airflow_internals
from peakflow.flow.metadata.history import PipelineRun

_MOST_RUNS_NAMED = 5  # they fit a line or two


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

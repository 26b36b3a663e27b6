"""The tasks that end a loop or a pipeline early, and the last task, which fails a stopped run.

When a run is marked failed, Airflow skips the tasks that have not started, except for teardowns.
It counts a skipped task as a success whenever it judges the run again, as it does after "Clear
only failed tasks". So the last task is a teardown, and it accepts only a skip that has a reason.
"""

from typing import Any

from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import TriggerRule, get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from peakflow.errors import InputError
from peakflow.flow.airflow_internals import short_circuited_by
from peakflow.flow.tasks.run import DONE, PREPARE, SKIP_REASON, Run, fail_in_one_line, nearest_task


@fail_in_one_line()
def check_outcome() -> None:
    """Succeed if the pipeline finished, skip if it had nothing to do, and otherwise fail."""
    context = get_current_context()
    ti, task = context["ti"], context["task"]
    done = nearest_task(task, DONE)
    if ti.get_ti_count(ti.dag_id, task_ids=[done.task_id], run_ids=[ti.run_id], states=["success"]):
        return
    if _was_skipped_on_purpose(ti, task):
        raise AirflowSkipException("The pipeline was skipped, or had nothing to publish.")
    raise InputError(
        "The run was stopped before it had finished. To resume it, clear the first task that did "
        "not succeed, together with the tasks downstream of it."
    )


def _was_skipped_on_purpose(ti: Any, outcome: Any) -> bool:
    prepare, last_steps = nearest_task(outcome, PREPARE), nearest_task(outcome, DONE).upstream_list
    earlier = outcome.get_flat_relatives(upstream=True)
    own = [t for t in earlier if t is prepare or t in prepare.get_flat_relatives(upstream=False)]
    if any(ti.xcom_pull(task_ids=task.task_id, key=SKIP_REASON) for task in own):
        return True
    for task in earlier:
        if isinstance(task, ShortCircuitOperator):
            skipped = short_circuited_by(ti, task.task_id)
            if any(step.task_id in skipped for step in last_steps):
                return True
    # If one of the user's tasks made `prepare` skip, `report` has run and has given that reason.
    # Where no task runs after a skip, nothing tells this case from a run that was marked failed.
    always_runs = any(task.trigger_rule == TriggerRule.ALL_DONE for task in own)
    is_prepared = ti.xcom_pull(task_ids=prepare.task_id) is not None
    return bool(prepare.upstream_task_ids) and not is_prepared and not always_runs


class ShortCircuitGroup(ShortCircuitOperator):
    """Skips the tasks up to the nearest `done`, and leaves later ones to their trigger rules.

    Skipping by trigger rules alone would take one loop of the scheduler for each task.
    """

    def skip(self, ti: Any, tasks: Any) -> None:
        within = nearest_task(self, DONE).get_flat_relative_ids(upstream=True)
        super().skip(ti, [task for task in tasks if task.task_id in within])


@fail_in_one_line()
def loop_goes_on(job: str) -> bool:
    run = Run.of(get_current_context())
    return not run.summary(run.pipeline.job(job).summary).is_finished

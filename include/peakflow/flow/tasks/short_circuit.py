"""Ending a loop, or a whole pipeline, early."""

from typing import Any

from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import get_current_context

from peakflow.flow.tasks.run import DONE, Run, fail_in_one_line, nearest_task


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

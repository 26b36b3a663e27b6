"""A loop of unknown length, as a few passes with a gate between each two."""

from itertools import pairwise
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import TaskGroup, chain, get_current_context

from peakflow.flow.spark_step import SparkStep


class ShortCircuitLoop(ShortCircuitOperator):
    """Skips all that is left of its loop, and nothing after it.

    Left to trigger rules, the skip would take a turn of the scheduler for each task.
    """

    def skip(self, ti: Any, tasks: Any) -> None:
        assert self.task_group is not None
        within = self.task_group["done"].get_flat_relative_ids(upstream=True)
        super().skip(ti, [task for task in tasks if task.task_id in within])


def loop(name: str, job: str, passes: int, continues: bool = False) -> TaskGroup:
    """Each pass is one Spark job that runs many rounds, since a job takes seconds to start."""
    with TaskGroup(name, tooltip=f"Up to {passes} passes of many rounds each") as group:
        steps = [
            SparkStep(
                task_id=f"pass_{number}",
                job=job,
                pass_number=number,
                passes=passes,
                continues=continues,
            )
            for number in range(1, passes + 1)
        ]
        for step, following in pairwise(steps):
            gate = ShortCircuitLoop(
                task_id=f"go_on_after_{step.pass_number}",
                python_callable=_goes_on,
                op_args=[step.task_id],
            )
            chain(step, gate, following)
        steps[-1] >> EmptyOperator(task_id="done", trigger_rule="none_failed")
    return group


def _goes_on(task_id: str) -> bool:
    return not get_current_context()["ti"].xcom_pull(task_ids=task_id)["done"]

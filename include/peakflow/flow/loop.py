"""A loop of unknown length, as a few passes with a gate between each two."""

from itertools import pairwise

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import TaskGroup, chain, get_current_context

from peakflow.flow.spark_step import SparkStep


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
            gate = ShortCircuitOperator(
                task_id=f"go_on_after_{step.pass_number}",
                python_callable=_goes_on,
                op_args=[step.task_id],
                ignore_downstream_trigger_rules=False,  # skip the passes, not what follows them
            )
            chain(step, gate, following)
        steps[-1] >> EmptyOperator(task_id="done", trigger_rule="none_failed")
    return group


def _goes_on(task_id: str) -> bool:
    return not get_current_context()["ti"].xcom_pull(task_ids=task_id)["done"]

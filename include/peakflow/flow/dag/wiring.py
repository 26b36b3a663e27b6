"""A pipeline's tasks, and the order that they run in."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import TaskGroup, TriggerRule, chain

from peakflow.flow import assets, config
from peakflow.flow.dag.instance import Instance
from peakflow.flow.tasks import housekeeping, inputs
from peakflow.flow.tasks.outcome import ShortCircuitGroup, check_outcome, loop_goes_on
from peakflow.flow.tasks.prepare import PreparePipeline
from peakflow.flow.tasks.publish import Publish, check_gates
from peakflow.flow.tasks.run import DONE, PREPARE
from peakflow.flow.tasks.spark_step import SparkStep
from peakflow.pipeline import EXPORT, PUBLISH, Job, Loop

_JOB_TIMEOUT = timedelta(hours=12)  # a job that has hung is retried before the next night
# A backfill ignores max_active_runs, and would start a driver for each of its days.
_MAX_CONCURRENT_RUNS_OF_A_JOB = 2
_POKE_SECONDS = 15  # between checks for a step's input; each check is a task run


def add_tasks(
    instance: Instance, group: TaskGroup, default_args: Mapping[str, Any], has_form: bool
) -> None:
    """Add the pipeline's tasks to `group`, the open task group, which may be a DAG's root."""
    tasks, pipeline = _Tasks(instance, default_args), instance.pipeline
    steps: list[Any] = [tasks.prepare(group.group_id or "", has_form)]
    if pipeline.follows:
        steps.append(tasks.wait_for_input())
    steps += (tasks.job(job) for job in pipeline.jobs)
    done, outcome = tasks.done(), tasks.outcome()
    if pipeline.results:
        publish = tasks.publish(group.dag.dag_id if has_form else None)
        steps += [tasks.python("check", check_gates), publish]
        # These two also run after a failure, and `done` then holds back the tasks that follow.
        always = {"trigger_rule": TriggerRule.ALL_DONE}
        publish >> tasks.python("report", housekeeping.save_report, **always) >> outcome
        publish >> tasks.python("clean_up", housekeeping.clean_up, **always)
    elif pipeline.saves_report:
        steps.append(tasks.python("report", housekeeping.save_report))
    chain(*steps, done, outcome)


@dataclass(frozen=True)
class _Tasks:
    instance: Instance
    default_args: Mapping[str, Any]

    def prepare(self, task_group: str, has_form: bool) -> PreparePipeline:
        instance = self.instance
        return PreparePipeline(
            task_id=PREPARE,
            pipeline=instance.pipeline,
            values=instance.values,
            templates=instance.templates,
            places=instance.places,
            group_path=task_group,
            has_form=has_form,
            is_set_up=instance.is_set_up or not has_form,
            **instance.task_arguments(self.default_args),
        )

    def wait_for_input(self) -> PythonSensor:
        return PythonSensor(
            python_callable=inputs.input_is_there,
            mode="reschedule",
            poke_interval=_POKE_SECONDS,
            **self._arguments("wait_for_input"),
        )

    def job(self, job: Job) -> SparkStep | TaskGroup:
        if job == EXPORT:
            return self._export()
        return self._loop(job) if isinstance(job, Loop) else SparkStep(**self._spark(job.name, job))

    def publish(self, dag_id: str | None) -> Publish:
        return Publish(
            output_name=self.instance.known("output"),
            dag_asset=assets.dag_asset(dag_id) if dag_id else None,
            **self._spark(PUBLISH.name, PUBLISH),
        )

    def python(self, task_id: str, function: Any, **more: Any) -> PythonOperator:
        return PythonOperator(python_callable=function, **self._arguments(task_id) | more)

    def done(self, **more: Any) -> EmptyOperator:
        return EmptyOperator(**self._arguments(DONE) | more)

    def outcome(self) -> PythonOperator:
        task = self.python("outcome", check_outcome)
        task.as_teardown(on_failure_fail_dagrun=True)
        task.trigger_rule = TriggerRule.NONE_FAILED  # so that one fault raises only one alarm
        return task

    def _export(self) -> TaskGroup:
        conn_id, table = self.instance.known("source_conn_id"), self.instance.known("table")
        inlets = [assets.source_asset(conn_id, table)] if conn_id and table else []
        with TaskGroup("db_to_hdfs") as group:
            chain(
                inputs.Export(inlets=inlets, **self._spark(EXPORT.name, EXPORT)),
                ShortCircuitGroup(python_callable=inputs.has_rows, **self._arguments("has_rows")),
            )
        return group

    def _loop(self, loop: Loop) -> TaskGroup:
        """Build a loop's passes. A pass runs many rounds, since a job takes seconds to start."""
        tooltip = f"Up to {loop.passes} passes of many rounds each"
        with TaskGroup(loop.group_id, tooltip=tooltip) as group:
            passes = [
                SparkStep(pass_number=number, **self._spark(f"pass_{number}", loop))
                for number in range(1, loop.passes + 1)
            ]
            for earlier, later in pairwise(passes):
                gate = ShortCircuitGroup(
                    python_callable=loop_goes_on,
                    op_args=[loop.name],
                    **self._arguments(f"go_on_after_{earlier.pass_number}"),
                )
                chain(earlier, gate, later)
            done = self.done(trigger_rule=TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)
            done.set_upstream(list({passes[0], passes[-1]}))
        return group

    def _spark(self, task_id: str, job: Job) -> dict[str, Any]:
        instance = self.instance
        arguments = self._arguments(
            task_id,
            pool=config.site().pool,
            execution_timeout=_JOB_TIMEOUT,
            max_active_tis_per_dag=_MAX_CONCURRENT_RUNS_OF_A_JOB,
        )
        spark = {"conn_id": instance.places["spark_conn_id"], "conf": instance.spark_conf}
        return {"job": job, **spark, **arguments, **instance.submit_arguments}

    def _arguments(self, task_id: str, **defaults: Any) -> dict[str, Any]:
        """Return a later task's arguments. A laxer trigger rule would bypass the gates."""
        arguments = self.instance.task_arguments(self.default_args, **defaults)
        return arguments | {"task_id": task_id, "trigger_rule": TriggerRule.ALL_SUCCESS}

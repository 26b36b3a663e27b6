"""The tasks that open a run: settle what it is for, and get its input."""

from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from airflow.providers.standard.operators.python import PythonOperator, ShortCircuitOperator
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import TaskGroup, get_current_context

from peakflow.day import check_day, day_of
from peakflow.errors import InputError
from peakflow.flow import preflight, progress, site
from peakflow.flow.run import Run, refusing
from peakflow.flow.spark_step import SparkStep
from peakflow.request import SOURCE_URL, Request
from peakflow.settings import Settings, parse_values
from peakflow.store.files import locate, read_summary, run_folder
from peakflow.store.retention import touch

_WRITTEN_BY = {"export": "db_to_hdfs", "find_centers": "find_centers"}


def prepare() -> PythonOperator:
    """Check the Params and the site, and resolve the day and the folders once for all tasks."""
    return PythonOperator(
        task_id="prepare", python_callable=_prepare, show_return_value_in_logs=False
    )


class Export(SparkStep):
    def secrets(self) -> dict[str, str]:
        return {SOURCE_URL: site.source_url()}

    @refusing()
    def run_job(self, run: Run) -> dict[str, float]:
        # Cleared days later, this task would file today's rows as history.
        request = run.request
        day = date.fromisoformat(request.day)
        check_day(day, request.settings, datetime.now(UTC), request.timezone)
        return super().run_job(run)


def db_to_hdfs() -> TaskGroup:
    """Copy the table. A day without rows skips the rest of the run."""
    with TaskGroup("db_to_hdfs") as group:
        export = Export(task_id="export", job="export")
        export >> ShortCircuitOperator(task_id="has_rows", python_callable=_has_rows)
    return group


def wait_for_input(step: str) -> PythonSensor:
    """Wait, for `wait_minutes` at most, until `input_path` holds that step's whole output."""
    return PythonSensor(
        task_id="wait_for_input",
        python_callable=_input_is_there,
        op_args=[step],
        mode="reschedule",
        poke_interval=15,
    )


@refusing()
def _prepare() -> dict[str, Any]:
    context = get_current_context()
    dag, dag_run = context["dag"], context["dag_run"]
    names = list(dag.params)
    given = parse_values({**context["params"], **(dag_run.conf or {})}, names)
    settings = Settings.parse(dag.params.dump() | given)

    zone, root = site.timezone(), site.root()
    by_timetable = dag_run.run_type in ("scheduled", "backfill")
    interval_start = dag_run.data_interval_start if by_timetable else None
    day = day_of(settings, interval_start, datetime.now(UTC), zone).isoformat()
    folder = run_folder(root, dag.dag_id, day, dag_run.run_id)
    partitions = int(site.option("partitions")) or None
    request = Request(
        dag.dag_id, dag_run.run_id, day, zone, root, folder, folder, settings, partitions
    )
    if "output_path" in names:
        source, target = locate(root, settings.input_path), locate(root, settings.output_path)
        request = replace(request, input=source, output=target)

    preflight.java()
    preflight.spark_home()
    preflight.spark_connection()
    preflight.dictionaries(request)
    if "table" in names:
        preflight.tables(request, publishes="publish" in names and settings.publish)
    if request.output == folder:
        files = site.files_for(folder)
        files.delete(folder)  # a reprocessed run keeps its id, but none of its files
        touch(files, folder)
    preflight.storage(request.output)
    return asdict(request)


@refusing()
def _has_rows() -> bool:
    run = Run.of(get_current_context())
    export = run.summary("export")
    if not export["rows"]:
        progress.tell(
            f"Table {export['table']} has no rows for {export['day']}: nothing to publish."
        )
    return export["rows"] > 0


@refusing()
def _input_is_there(step: str) -> bool:
    context = get_current_context()
    request = Run.of(context).request
    summary = read_summary(site.files_for(request.input), request.input, step)
    if summary and not summary["rows"]:
        raise InputError(f"The export in {request.input} has no rows.")
    patience = timedelta(minutes=request.settings.wait_minutes)
    started = context["dag_run"].start_date or context["dag_run"].run_after
    if summary is None and datetime.now(UTC) >= started + patience:
        raise InputError(
            f"input_path {request.input} holds no output of {_WRITTEN_BY[step]}. "
            "Run that DAG first, with this folder as its output_path."
        )
    return summary is not None

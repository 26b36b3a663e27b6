"""Running a real DAG from the command line, with Airflow's own output kept in a log file."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.api.common.trigger_dag import trigger_dag
from airflow.configuration import conf
from airflow.jobs.job import most_recent_job
from airflow.models import DagModel, DagRun
from airflow.models.xcom import XComModel
from airflow.sdk import DAG, Context
from airflow.sdk.exceptions import AirflowTaskTerminated
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState
from airflow.utils.types import DagRunTriggeredByType

from peakflow.errors import InputError
from peakflow.flow import catalog, progress, site
from peakflow.flow.run import Run
from peakflow.flow.spark_step import SparkStep
from peakflow.report.plain import lines
from peakflow.request import Request
from peakflow.settings import parse_values
from peakflow.store.files import REPORT
from peakflow.store.result_tables import PIPELINES

Say = Callable[[str], None]


def run_dag(dag_id: str, values: Mapping[str, str]) -> None:
    """Run the DAG and print its summary, or raise InputError with the cause of its failure."""
    dag = catalog.load(dag_id)
    params = json.loads(json.dumps(parse_values(values, list(dag.params))))
    logs = Path(conf.get_mandatory_value("logging", "base_log_folder"))
    log = logs / f"peakflow_run/{dag_id}-{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.getpid()}.log"
    started = time.monotonic()
    with _output_to(log) as say:
        say(f"Running {dag_id}")
        runner = _by_the_scheduler if _scheduler_would_take(dag_id) else _in_this_process
        dag_run, causes = runner(dag, params, lambda line: say(_timed(line, started)))

    if run := _prepared(dag_run):
        _print_summary(run, succeeded=dag_run.state == "success")
    if dag_run.state != "success":
        print(f"Log: {log}", flush=True)
        raise InputError(f"{dag_id} failed. {' '.join(causes)}")
    for cause in causes:  # of a teardown, which does not fail the run
        print(f"Warning: {cause}")
    print(f"Done in {time.monotonic() - started:.0f} s.")


def _in_this_process(dag: DAG, params: dict[str, Any], say: Say) -> tuple[DagRun, list[str]]:
    causes: list[str] = []

    def note_failure(context: Context) -> None:
        causes.append(f"In {context['ti'].task_id}: {context.get('exception')}")

    def note_retry(context: Context) -> None:
        say(f"  {context.get('exception')} Trying again shortly.")

    def note_start(context: Context) -> None:
        _fail_when_interrupted()  # each task sets a handler of its own
        if isinstance(context["task"], SparkStep):
            say(context["ti"].task_id)

    for task in dag.tasks:
        task.on_execute_callback = [note_start]
        task.on_failure_callback, task.on_retry_callback = [note_failure], [note_retry]
    progress.listeners[:] = [lambda line: say(f"  {line}")]
    _fail_when_interrupted()
    # Given no logical date, `test` would clear the tasks of every earlier run.
    now = datetime.now(UTC)
    try:
        return dag.test(logical_date=now, run_conf=params), causes
    except AirflowTaskTerminated:  # between tasks; left running, a scheduler would take it up
        with create_session() as session:
            for dag_run in DagRun.find(dag.dag_id, logical_date=now, session=session):
                dag_run.set_state(DagRunState.FAILED)
        raise KeyboardInterrupt from None


def _fail_when_interrupted() -> None:
    """Airflow would take Ctrl-C for a fault of the task, and try it again."""

    def interrupt(*_: object) -> None:
        raise AirflowTaskTerminated("Interrupted.")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


def _scheduler_would_take(dag_id: str) -> bool:
    """A live scheduler takes every run of an unpaused DAG, and each task would run twice."""
    scheduler, model = most_recent_job("SchedulerJob"), DagModel.get_dagmodel(dag_id)
    return bool(scheduler and scheduler.is_alive() and model and not model.is_paused)


def _by_the_scheduler(dag: DAG, params: dict[str, Any], say: Say) -> tuple[DagRun, list[str]]:
    say("The scheduler is running, so it takes this run.")
    triggered = trigger_dag(
        dag.dag_id, triggered_by=DagRunTriggeredByType.CLI, conf=params, replace_microseconds=False
    )
    assert triggered is not None
    seen: set[str] = set()
    while True:
        (dag_run,) = DagRun.find(dag_id=dag.dag_id, run_id=triggered.run_id)
        tasks = dag_run.get_task_instances()
        for task in tasks:
            if task.state == "running" and task.task_id not in seen:
                seen.add(task.task_id)
                say(task.task_id)
        if dag_run.state in ("success", "failed"):
            failed = [task.task_id for task in tasks if task.state == "failed"]
            return dag_run, [
                f"In {name}: {_xcom(dag_run, name, 'cause') or 'see its log.'}" for name in failed
            ]
        time.sleep(1)


def _xcom(dag_run: DagRun, task_id: str, key: str) -> Any:
    query = XComModel.get_many(
        run_id=dag_run.run_id, dag_ids=dag_run.dag_id, task_ids=task_id, key=key
    )
    with create_session() as session:
        return session.scalar(query.with_only_columns(XComModel.value))


def _prepared(dag_run: DagRun) -> Run | None:
    request = _xcom(dag_run, "prepare", "return_value")
    return Run(Request.from_json(json.dumps(request))) if request else None


def _print_summary(run: Run, succeeded: bool) -> None:
    request = run.request
    if succeeded and request.dag_id in PIPELINES:
        print("", *lines(request, run.files), "", sep="\n")
    elif succeeded:
        print(f"Output: {request.output}")
    if REPORT in site.files_for(run.folder).names(run.folder):
        print(f"Report: {run.folder}/{REPORT}")


def _timed(line: str, started: float) -> str:
    return f"{time.monotonic() - started:5.0f} s  {line}"


@contextmanager
def _output_to(log: Path) -> Iterator[Say]:
    """Send all output to the log, and give a way to reach the terminal all the same."""
    log.parent.mkdir(parents=True, exist_ok=True)
    streams = sys.stdout, sys.stderr
    sys.stdout.flush()
    originals = [os.dup(1), os.dup(2)]
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)

    def say(line: str) -> None:
        os.write(originals[0], f"{line}\n".encode())

    try:
        yield say
    finally:
        sys.stdout, sys.stderr = streams
        for stream, original in zip(streams, originals, strict=True):
            stream.flush()
            os.dup2(original, stream.fileno())
            os.close(original)

"""Running a real DAG from the command line, with Airflow's own output kept in a log file."""

import logging
import os
import signal
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Context, conf
from airflow.sdk.exceptions import AirflowTaskTerminated

from peakflow.cli.dag_choice import find_dag, run_conf
from peakflow.cli.watchdog import watched
from peakflow.errors import InputError
from peakflow.flow import airflow_internals
from peakflow.flow.airflow_internals import DagRunRecord
from peakflow.flow.connections.storage import files_for
from peakflow.flow.metadata.history import PipelineRun, cause_of
from peakflow.flow.session.lease import OWNER, end_servers
from peakflow.flow.tasks.prepare import PreparePipeline
from peakflow.flow.tasks.run import Run
from peakflow.flow.tasks.spark_step import SparkStep
from peakflow.report.plain import lines
from peakflow.report.wording import escape_control_characters
from peakflow.storage.files import REPORT

Say = Callable[[str], None]


def run_dag(dag_id: str, values: Mapping[str, str]) -> None:
    """Run the DAG and print its summary, or raise InputError with the cause of its failure."""
    logs = Path(conf.get_mandatory_value("logging", "base_log_folder"), "peakflow_run")
    started, now = time.monotonic(), datetime.now(UTC)
    log = logs / f"{now:%Y%m%dT%H%M%S}-{os.getpid()}.log"
    with _output_to(log) as say:
        dag = find_dag(dag_id)
        params = run_conf(dag, values)
        say(f"Running {dag_id}")
        runner = _by_the_scheduler if _scheduler_would_take(dag_id) else _in_this_process
        causes = runner(dag, params, now, lambda line: say(_timed(line, started)))

    dag_run = _run_at(dag_id, now)
    for task in dag.tasks:
        if isinstance(task, PreparePipeline) and (run := PipelineRun(dag_run, task.task_id).run):
            _print_summary(run, succeeded=dag_run.state == "success")
    if dag_run.state != "success":
        print(f"Log: {log}", flush=True)
        raise InputError(f"{dag_id} failed. {' '.join(causes)}")
    for cause in causes:  # a task failed, but the DAG succeeded without it
        print(f"Warning: {cause}")
    print(f"Done in {time.monotonic() - started:.0f} s.")


def _in_this_process(dag: DAG, params: dict[str, Any], now: datetime, say: Say) -> list[str]:
    causes: list[str] = []

    def note_failure(context: Context) -> None:
        causes.append(f"In {context['ti'].task_id}: {context.get('exception')}")

    def note_retry(context: Context) -> None:
        say(f"  {context.get('exception')} Trying again shortly.")

    def note_start(context: Context) -> None:
        _fail_when_interrupted()  # each task sets a handler of its own
        if isinstance(context["task"], SparkStep):
            say(context["ti"].task_id)

    notes = {"execute": note_start, "failure": note_failure, "retry": note_retry}
    for task in dag.tasks:
        for event, note in notes.items():
            name = f"on_{event}_callback"
            setattr(task, name, [note, *(getattr(task, name) or ())])
    _fail_when_interrupted()
    os.environ[OWNER] = owner = uuid.uuid4().hex
    with watched(dag.dag_id, now), _progress_to(lambda line: say(f"  {line}")):
        try:
            # Given no logical date, `test` would clear the tasks of every earlier run.
            dag.test(logical_date=now, run_conf=params)
        except AirflowTaskTerminated:  # between tasks
            raise KeyboardInterrupt from None
        finally:
            end_servers(owner)
    return causes


def _fail_when_interrupted() -> None:
    """Make Ctrl-C and SIGTERM end the run. Airflow would treat them as a fault, and retry."""

    def interrupt(*_: object) -> None:
        raise AirflowTaskTerminated("Interrupted.")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


def _scheduler_would_take(dag_id: str) -> bool:
    """Tell whether a scheduler would take the run, so that running it here would run it twice."""
    is_paused = airflow_internals.is_paused(dag_id)
    return airflow_internals.scheduler_is_alive() and is_paused is False


def _by_the_scheduler(dag: DAG, params: dict[str, Any], now: datetime, say: Say) -> list[str]:
    airflow_internals.trigger_run(dag.dag_id, params, now)
    said: set[str] = set()
    while (dag_run := _run_at(dag.dag_id, now)).state not in ("success", "failed"):
        news = ["The scheduler is running, so it takes this run."]
        news += [task for task, state in dag_run.tasks.items() if state == "running"]
        if airflow_internals.is_paused(dag.dag_id):
            news.append(f"{dag.dag_id} has been paused, so the run waits.")
        for line in news:
            if line not in said:
                said.add(line)
                say(line)
        time.sleep(1)
    failed = [task for task, state in dag_run.tasks.items() if state == "failed"]
    return [f"In {task}: {cause_of(dag_run, task) or 'see its log.'}" for task in failed]


def _run_at(dag_id: str, logical_date: datetime) -> DagRunRecord:
    if (dag_run := airflow_internals.find_run(dag_id, logical_date=logical_date)) is None:
        raise InputError(f"The run of {dag_id} has been deleted.")
    return dag_run


def _print_summary(run: Run, succeeded: bool) -> None:
    request = run.request
    if request.task_group:
        print(f"\nTask group {request.task_group}:")
    if succeeded and run.pipeline.results:
        print("", *lines(run.findings(), run.pipeline.report), "", sep="\n")
    elif succeeded:
        print(f"Output: {request.output}")
    if REPORT in files_for(run.folder).names(run.folder):
        print(f"Report: {run.folder}/{REPORT}")


def _timed(line: str, started: float) -> str:
    return f"{time.monotonic() - started:5.0f} s  {line}"


@contextmanager
def _progress_to(say: Say) -> Iterator[None]:
    """Pass on the lines that peakflow's tasks and jobs log."""

    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage())

    logger, relay = logging.getLogger("peakflow"), Relay()
    logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)


@contextmanager
def _output_to(log: Path) -> Iterator[Say]:
    """Send all output to the log, and yield a function that still prints to the terminal."""
    log.parent.mkdir(parents=True, exist_ok=True)
    streams = sys.stdout, sys.stderr
    sys.stdout.flush()
    originals = [os.dup(1), os.dup(2)]
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)

    def say(line: str) -> None:
        with suppress(BrokenPipeError):  # the run is worth finishing without a reader
            os.write(originals[0], f"{escape_control_characters(line)}\n".encode())

    try:
        yield say
    finally:
        sys.stdout, sys.stderr = streams
        for stream, original in zip(streams, originals, strict=True):
            stream.flush()
            os.dup2(original, stream.fileno())
            os.close(original)

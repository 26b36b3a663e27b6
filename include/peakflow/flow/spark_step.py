"""The operator that runs one of peakflow's Spark jobs."""

import contextlib
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowException

from peakflow.attempt import Attempt
from peakflow.errors import InputError
from peakflow.failure import out_of_memory
from peakflow.flow import preflight, progress, site
from peakflow.flow.launch import PACKAGE, conf_and_environment
from peakflow.flow.run import Run, refusing
from peakflow.request import FAILED, PROGRESS, REFUSED, Request
from peakflow.store.fence import record_try
from peakflow.store.retention import touch

_LINES_KEPT = 20_000  # of a job's output: enough to reach back past the traces of its last fault


class SparkStep(SparkSubmitOperator):
    """Submits `peakflow.spark.<job>` for the run's request, and returns the counts it reports.

    `continues` makes the job read the run's output folder, where an earlier job of the same
    DAG has written, and not the run's input.
    """

    template_fields = ()  # users' text is never a template

    def __init__(
        self,
        *,
        job: str,
        pass_number: int = 1,
        passes: int = 1,
        continues: bool = False,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("pool", site.option("pool"))
        kwargs.setdefault("execution_timeout", timedelta(hours=12))
        # A backfill ignores max_active_runs, and would start a driver for each of its days.
        kwargs.setdefault("max_active_tis_per_dag", 2)
        super().__init__(application=str(PACKAGE / "spark/main.py"), **kwargs)
        self.job, self.pass_number, self.passes = job, pass_number, passes
        self.continues = continues

    def execute(self, context: Context) -> Any:
        return self.run_job(Run.of(context))

    @refusing()
    def run_job(self, run: Run) -> dict[str, float]:
        request = replace(run.request, input=run.request.output) if self.continues else run.request
        attempt = _attempt(get_current_context())
        record_try(run.files, request.output, attempt)
        if request.output == run.folder:
            touch(run.files, run.folder)
        preflight.spark_connection()
        with tempfile.TemporaryDirectory(prefix="peakflow-") as scratch:
            self._hook = hook = _Submission(
                conn_id=site.SPARK,
                name=f"peakflow {request.dag_id} {self.task_id} {request.day}",
                application_args=[
                    self.job,
                    request.to_json(),
                    f"{self.pass_number}",
                    f"{self.passes}",
                    attempt.to_json(),
                ],
            )
            hook.run(self.application, request, self.secrets(), Path(scratch))
        summary = run.summary(self.job.rpartition(".")[2])
        return {name: value for name, value in summary.items() if isinstance(value, int | float)}

    def secrets(self) -> dict[str, str]:
        """What the driver needs in its environment, and nowhere else."""
        return {}

    def on_kill(self) -> None:
        if self._hook:
            self._hook.on_kill()


def _attempt(context: Context) -> Attempt:
    # `run_after` tells a run from a deleted one with the same id, whose tries may be higher.
    ti, run_after = context["ti"], context["dag_run"].run_after.timestamp()
    return Attempt(
        f"{ti.dag_id} {ti.run_id} {run_after} {ti.task_id} {ti.map_index}", ti.try_number
    )


class _Submission(SparkSubmitHook):
    """One `spark-submit`, whose output is read for the job's own last word."""

    last_word = ""

    def run(self, script: str, request: Request, secrets: dict[str, str], scratch: Path) -> None:
        master = self._connection["master"]
        self.output: deque[str] = deque(maxlen=_LINES_KEPT)
        self._conf, environment = conf_and_environment(master, request)
        if not master.startswith("local"):
            self._py_files = str(_zip_package(scratch))
        try:
            # Not through env_vars: on YARN and Kubernetes those become --conf arguments.
            self.submit(script, env=environment | secrets, encoding="utf-8", errors="replace")
        except AirflowException:
            if self.last_word.startswith(REFUSED):
                raise InputError(self.last_word.removeprefix(REFUSED)) from None
            cause = self.last_word.removeprefix(FAILED) or "it ended without a word; see the log"
            if self._submit_sp:
                cause = out_of_memory(self.output, self._submit_sp.returncode, master) or cause
            raise RuntimeError(f"The Spark job failed: {cause}") from None
        finally:
            self.on_kill()

    def _process_spark_submit_log(self, itr: Iterator[Any]) -> None:
        def watched() -> Iterator[str]:
            for line in itr:
                self.output.append(line)
                if line.startswith(PROGRESS):
                    progress.relay(line.removeprefix(PROGRESS).rstrip())
                elif line.startswith((REFUSED, FAILED)):
                    self.last_word = line.rstrip()
                yield line

        super()._process_spark_submit_log(watched())

    def on_kill(self) -> None:
        """The provider kills only the JVM, which would orphan the Python driver and workers."""
        if self._submit_sp and self._submit_sp.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                jvm = psutil.Process(self._submit_sp.pid)
                for process in [jvm, *jvm.children(recursive=True)]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()


def _zip_package(folder: Path) -> Path:
    """The package as executors get it, so that they need no checkout and no install of it."""
    with zipfile.ZipFile(folder / "peakflow.zip", "w", strict_timestamps=False) as archive:
        for file in PACKAGE.rglob("*"):
            if "__pycache__" not in file.parts:
                archive.write(file, "peakflow" / file.relative_to(PACKAGE))
    return folder / "peakflow.zip"

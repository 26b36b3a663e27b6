"""The operator that runs one of peakflow's Spark jobs."""

import contextlib
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException

import peakflow
from peakflow.errors import InputError
from peakflow.flow import preflight, progress, quick_start, site
from peakflow.flow.run import Run, refusing
from peakflow.request import FAILED, PROGRESS, REFUSED
from peakflow.spark_conf import spark_conf
from peakflow.store.files import read_summary
from peakflow.store.retention import touch

_PACKAGE = Path(peakflow.__file__).resolve().parent


class SparkStep(SparkSubmitOperator):
    """Submits `peakflow.jobs.<job>` for the run's request, and returns the counts it reports.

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
        super().__init__(application=str(_PACKAGE / "jobs/main.py"), **kwargs)
        self.job, self.pass_number, self.passes = job, pass_number, passes
        self.continues = continues

    @refusing()
    def execute(self, context: Context) -> Any:
        run = Run.of(context)
        request = replace(run.request, input=run.request.output) if self.continues else run.request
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
                ],
            )
            export = read_summary(site.files_for(request.input), request.input, "export")
            rows = export["rows"] if export else 0
            hook.run(self.application, rows, self._environment(), Path(scratch))
        summary = run.summary(self.job.rpartition(".")[2])
        return {name: value for name, value in summary.items() if isinstance(value, int | float)}

    def secrets(self) -> dict[str, str]:
        """What the driver needs in its environment, and nowhere else."""
        return {}

    def on_kill(self) -> None:
        if self._hook:
            self._hook.on_kill()

    def _environment(self) -> dict[str, str]:
        home = preflight.spark_home()
        environment = {"PYSPARK_PYTHON": sys.executable} | dict(os.environ)
        environment |= {
            "SPARK_HOME": str(home),
            "PATH": os.pathsep.join([str(home / "bin"), os.environ.get("PATH", os.defpath)]),
            "PYTHONIOENCODING": "utf-8",
        }
        return environment | self.secrets()


class _Submission(SparkSubmitHook):
    """One `spark-submit`, whose output is read for the job's own last word."""

    last_word = ""

    def run(self, application: str, rows: int, environment: dict[str, str], scratch: Path) -> None:
        master = self._connection["master"]
        self._conf = spark_conf(master, rows) | site.extra_spark_conf()
        if master.startswith("local"):
            paths = filter(None, [str(_PACKAGE.parent), environment.get("PYTHONPATH")])
            environment |= {"PYTHONPATH": os.pathsep.join(paths), "SPARK_LOCAL_IP": "127.0.0.1"}
            if cache := site.option("cache"):
                quick_start.use_cache(Path(cache), self._conf, environment)
        else:
            self._py_files = str(_zip_package(scratch))
        try:
            # Not through env_vars: on YARN and Kubernetes those become --conf arguments.
            self.submit(application, env=environment, encoding="utf-8", errors="replace")
        except AirflowException:
            if self.last_word.startswith(REFUSED):
                raise InputError(self.last_word.removeprefix(REFUSED)) from None
            cause = self.last_word.removeprefix(FAILED) or "it ended without a word; see the log"
            raise RuntimeError(f"The Spark job failed: {cause}") from None
        finally:
            self.on_kill()

    def _process_spark_submit_log(self, itr: Iterator[Any]) -> None:
        def watched() -> Iterator[str]:
            for line in itr:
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
        for file in _PACKAGE.rglob("*"):
            if "__pycache__" not in file.parts:
                archive.write(file, "peakflow" / file.relative_to(_PACKAGE))
    return folder / "peakflow.zip"

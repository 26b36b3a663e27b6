"""The operator that runs one of a pipeline's Spark jobs."""

import inspect
import json
import re
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowException

from peakflow.core.attempt import Attempt
from peakflow.core.failure import out_of_memory
from peakflow.core.lake_names import is_in_lake
from peakflow.core.request import FAILED, PROGRESS, REFUSED, Request
from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.airflow_internals import Submission
from peakflow.flow.connections import DEFAULT_SPARK_CONN_ID
from peakflow.flow.connections.storage.bucket_access import access_to, locations_of
from peakflow.flow.session import cluster, launch, preflight, yarn
from peakflow.flow.session.bucket_check import check_buckets
from peakflow.flow.tasks.datasets import openlineage_of
from peakflow.flow.tasks.run import Run, fail_in_one_line, log
from peakflow.pipeline import Job
from peakflow.results.retention import touch
from peakflow.settings import SourceSettings
from peakflow.storage.fence import record_try

# The arguments of `SparkSubmitOperator` that are the user's to set.
SUBMIT_ARGUMENTS = (
    *("driver_memory", "executor_memory", "executor_cores", "total_executor_cores"),
    *("num_executors", "yarn_queue", "files", "archives", "jars", "packages", "exclude_packages"),
    *("repositories", "driver_class_path", "properties_file", "spark_binary", "verbose"),
    *("keytab", "principal", "proxy_user", "use_krb5ccache"),
)
TASK_ARGUMENTS = set(inspect.signature(BaseOperator.__init__).parameters) - {"self", "kwargs"}

_LINES_KEPT = 20_000  # of a job's output: enough to reach back past the traces of its last fault
_NO_PYTHON = re.compile(r"Cannot run program|ModuleNotFoundError")


class SparkStep(SparkSubmitOperator):
    """Submits a job for the run's request, and returns the counts in its summary."""

    template_fields = ("conn_id", "conf", "submit_arguments")

    def __init__(
        self,
        *,
        job: Job,
        pass_number: int = 1,
        conn_id: str = DEFAULT_SPARK_CONN_ID,
        conf: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if unknown := sorted(kwargs.keys() - TASK_ARGUMENTS - set(SUBMIT_ARGUMENTS)):
            raise TypeError(f"SparkStep does not take the argument {unknown[0]!r}.")
        super().__init__(application=str(launch.SCRIPT), conn_id=conn_id, conf=conf, **kwargs)
        self.job, self.pass_number, self.conn_id = job, pass_number, conn_id
        given = kwargs["default_args"] | kwargs
        self.submit_arguments = {name: given[name] for name in SUBMIT_ARGUMENTS if name in given}
        self._submission: Submission | None = None
        self._lineage: Any = None

    def execute(self, context: Context) -> Any:
        with fail_in_one_line():
            run = Run.of(context)
            self.run_job(run, context)
            self._lineage = openlineage_of(run, self.job, self.conf or {})
            return self.task_result(run)

    def run_job(self, run: Run, context: Context) -> None:
        request, attempt = run.request, attempt_of(context)
        if self.job != run.pipeline.jobs[0]:  # it reads what the jobs before it wrote
            request = replace(request, input=request.output)
        record_try(run.files, request.output, attempt)
        if request.output == run.folder:
            touch(run.files, run.folder)
        arguments = json.dumps(request.dump()), str(self.pass_number), attempt.to_json()
        self._submission = submission = Submission(
            preflight.spark_connection(self.conn_id),
            name=f"peakflow {request.dag_id} {self.task_id} {request.day}",
            application_args=[self.job.name, *arguments],
            **self.submit_arguments,
        )
        own_conf = config.as_spark_conf(self.conf or {})
        with closing(submission), tempfile.TemporaryDirectory(prefix="peakflow-") as scratch:
            conf, environment = launch.conf_and_environment(submission.master, request, own_conf)
            conf = cluster.login_conf(submission, locations_of(request)) | conf
            environment |= access_to(locations_of(request)).to_environment()
            code = launch.code_for_executors(submission.master, run.pipeline, Path(scratch))
            with yarn.watched(submission, conf, environment) as tagged:
                self._submit(submission, tagged, code, environment | self.secrets(run))

    def check_cluster(self, conn_id: str, request: Request) -> None:
        """Refuse a run whose jobs could not work there. This task's templates are not rendered."""
        folders, databases = [request.output, request.input], []
        if isinstance(request.settings, SourceSettings):
            if is_in_lake(request.settings.table):
                folders += request.settings.tables
            else:
                databases.append(request.source_conn_id)
        if request.results_conn_id and request.settings.publish:
            databases.append(request.results_conn_id)
        conf = config.site().spark_conf | dict(self.conf or {})
        spark = preflight.spark_connection(conn_id)
        with closing(Submission(spark, **self.submit_arguments)) as submission:
            cluster.check(submission, conf, folders, databases)

    def check_storage(self, conn_id: str, request: Request) -> None:
        """Refuse a run whose jobs could not get into its buckets."""
        spark = preflight.spark_connection(conn_id)
        with closing(Submission(spark, **self.submit_arguments)) as submission:
            check_buckets(submission, self.conf or {}, locations_of(request))

    def get_openlineage_facets_on_complete(self, _: Any) -> Any:
        """None if the task failed or was skipped."""
        return self._lineage

    def secrets(self, run: Run) -> dict[str, str]:
        """What the driver needs in its environment, and nowhere else."""
        return {}

    def task_result(self, run: Run) -> dict[str, Any]:
        summary = vars(run.summary(self.job.summary))
        return {name: value for name, value in summary.items() if isinstance(value, int | float)}

    def on_kill(self) -> None:
        """The provider kills only the JVM, which would orphan the Python driver and workers."""
        submit = self._submission.process if self._submission else None
        if submit and submit.poll() is None:
            with suppress(psutil.NoSuchProcess):
                jvm = psutil.Process(submit.pid)
                for process in [jvm, *jvm.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()

    def _submit(
        self,
        submission: Submission,
        conf: Mapping[str, str],
        code: str | None,
        environment: Mapping[str, str],
    ) -> None:
        output = _JobOutput()
        try:
            submission.run(self.application, conf, code, environment, output.watch)
        except AirflowException:
            raise output.error(submission) from None
        finally:
            self.on_kill()


def attempt_of(context: Context) -> Attempt:
    # `run_after` tells a run from a deleted one with the same id, whose tries may be higher.
    ti, run_after = context["ti"], context["dag_run"].run_after.timestamp()
    return Attempt(f"{ti.dag_id} {ti.run_id} {run_after} {ti.task_id}", ti.try_number)


class _JobOutput:
    """What `spark-submit` prints, read for the job's progress and for the cause of its failure."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._error_line = ""

    def watch(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self._lines.append(line)
            if line.startswith((REFUSED, FAILED)):
                self._error_line = line.rstrip()
            if line.startswith(PROGRESS):
                log.info("%s", line.removeprefix(PROGRESS).rstrip())
            else:
                yield line

    def error(self, submission: Submission) -> Exception:
        if self._error_line.startswith(REFUSED):
            return InputError(self._error_line.removeprefix(REFUSED))
        cause = self._error_line.removeprefix(FAILED) or "it gave no cause; see the log"
        if submit := submission.process:
            cause = out_of_memory(self._lines, submit.returncode, submission.master) or cause
        if submission.master == "yarn" and _NO_PYTHON.search(cause):
            cause += " For YARN's nodes, set [peakflow] yarn_environment and run `peakflow pack`."
        return RuntimeError(f"The Spark job failed: {cause}")

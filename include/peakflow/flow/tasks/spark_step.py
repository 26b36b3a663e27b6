"""The operator that runs one of a pipeline's Spark jobs, as a client of Spark Connect."""

import inspect
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseOperator, Connection, Context
from airflow.sdk.exceptions import AirflowException

from peakflow.core.endpoint import Endpoint
from peakflow.core.failure import cause, out_of_memory, refusal, reported
from peakflow.core.lake_names import is_in_lake
from peakflow.core.request import Attempt, Request
from peakflow.core.server_folder import FINISHED
from peakflow.core.spark_conf import connect_mode, session_conf
from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.connections import DEFAULT_SPARK_CONN_ID
from peakflow.flow.connections.storage import files_for
from peakflow.flow.connections.storage.bucket_access import access_to, locations_of
from peakflow.flow.session import cluster, launch, preflight
from peakflow.flow.session.hive import hive_conf
from peakflow.flow.session.keeper import Orders
from peakflow.flow.session.lease import Lease, end_servers
from peakflow.flow.session.site_server import site_server
from peakflow.flow.session.submission import SUBMIT_ARGUMENTS, Submission, masked
from peakflow.flow.tasks.datasets import openlineage_of
from peakflow.flow.tasks.run import Run, fail_in_one_line
from peakflow.pipeline import PUBLISH, Job
from peakflow.results.retention import touch
from peakflow.settings import SourceSettings
from peakflow.storage.commits import record_try

TASK_ARGUMENTS = set(inspect.signature(BaseOperator.__init__).parameters) - {"self", "kwargs"}

_NO_PYTHON = re.compile(r"Cannot run program|ModuleNotFoundError")


class _Stopped(BaseException):
    """Raised wherever the job is, so that no `except Exception` takes it for a fault of its own."""


class SparkStep(SparkSubmitOperator):
    """Runs a job for the run's request, and returns the counts in its summary.

    The first step of a run that needs Spark submits the run's server, unless the connection names
    the site's own. A job on a small table needs none, and runs in the task's process alone.
    """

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
        super().__init__(application=str(launch.SERVER), conn_id=conn_id, conf=conf, **kwargs)
        self.job, self.pass_number, self.conn_id = job, pass_number, conn_id
        given = kwargs["default_args"] | kwargs
        self.submit_arguments = {name: given[name] for name in SUBMIT_ARGUMENTS if name in given}
        self._is_at_work = False
        self._lineage: Any = None

    def execute(self, context: Context) -> Any:
        with fail_in_one_line(), self._stoppable():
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
        spark, secrets = preflight.spark_connection(self.conn_id), self.secrets(run)
        server = site_server(spark)
        with self._spark_on_demand(spark, run) as open_session:
            from peakflow.spark import main  # heavy, and not needed to parse a DAG

            main.run(
                *(open_session, self.job.name, request, self.pass_number),
                attempt=attempt,
                files=files_for,
                secrets=secrets,
                has_private_link=server is None or server.is_private,
            )

    def check_cluster(self, conn_id: str, request: Request) -> None:
        """Refuse a run whose jobs could not work there. This task's templates are not rendered."""
        folders, databases = [request.output, request.input], []
        if isinstance(request.settings, SourceSettings) and is_in_lake(request.settings.table):
            folders += request.settings.tables
        if request.results_conn_id and request.settings.publish:
            databases.append(request.results_conn_id)
        spark = preflight.spark_connection(conn_id)
        if server := site_server(spark):
            if not server.is_local:
                cluster.check_reach(server.host, folders, databases)
            return
        preflight.java()
        preflight.spark_home()
        access_to(locations_of(request))
        submission = Submission(spark, **self.submit_arguments)
        cluster.check(submission, self._chosen_conf(), folders, databases)

    def get_openlineage_facets_on_complete(self, _: Any) -> Any:
        """None if the task failed or was skipped."""
        return self._lineage

    def secrets(self, run: Run) -> dict[str, Any]:
        """What the job needs to log in to its database."""
        return {}

    def task_result(self, run: Run) -> dict[str, Any]:
        summary = vars(run.summary(self.job.summary))
        return {name: value for name, value in summary.items() if isinstance(value, int | float)}

    def on_kill(self) -> None:
        """Airflow calls this from its signal handler, in the job's own thread."""
        if self._is_at_work:
            self._is_at_work = False
            raise _Stopped

    def _lease(self, spark: Connection, run: Run) -> Lease:
        """Hold the run's own server. If this machine has none, it is started."""
        pipeline, locations = run.pipeline, locations_of(run.request)
        conf = hive_conf(run.request, self._chosen_conf()) | self._chosen_conf()
        access = access_to(locations).to_environment()

        def start(folder: Path) -> tuple[Orders, dict[str, str]]:
            name = f"peakflow {self.dag_id}"
            submission = Submission(spark, name=name, **self.submit_arguments)
            whole = cluster.login_conf(submission, locations) | conf
            orders, environment = launch.server_orders(submission, pipeline, whole, folder)
            self.log.info("Starting Spark: %s", masked(orders.command))
            return orders, environment | access

        on_hdfs = any(each.startswith("hdfs://") for each in locations)  # which may need a login
        settings = spark.get_uri(), pipeline.name, conf, self.submit_arguments, access, on_hdfs
        return Lease.take(run.folder, settings, start)

    def _chosen_conf(self) -> dict[str, str]:
        return config.site().spark_conf | config.as_spark_conf(self.conf or {})

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        self._is_at_work = True
        try:
            yield
        except _Stopped:
            raise AirflowException("The task was stopped, and its job with it.") from None
        finally:
            self._is_at_work = False

    @contextmanager
    def _spark_on_demand(self, spark: Connection, run: Run) -> Iterator[Callable[[], Any]]:
        """Yield a function that opens a session. A job on a small table never calls it."""
        lease: Lease | None = None

        def open_session() -> Any:
            nonlocal lease
            if server := site_server(spark):
                session = sessions.enter_context(self._on_the_sites_server(server, run))
            else:
                lease = held.enter_context(closing(self._lease(spark, run)))
                from peakflow.spark.client import session_on  # while the server starts

                server = lease.endpoint(self.log.info)
                session = sessions.enter_context(session_on(server))
            self.log.info("The job runs on Spark Connect at %s:%s.", server.host, server.port)
            return session

        with ExitStack() as held:
            try:
                with connect_mode(), ExitStack() as sessions:
                    yield open_session
            except Exception as error:
                if lease:
                    lease.end()
                    lease.relay_log(self.log.info)
                end_servers(run.folder)  # an earlier step may have left one
                log, master = (lease.lines, spark.host or "yarn") if lease else ([], "")
                raise _explained(error, log, master) from error
            if lease:
                lease.relay_log(self.log.info)
                lease.keep()
        if self._is_the_last(run):
            end_servers(run.folder, FINISHED)

    @contextmanager
    def _on_the_sites_server(self, server: Endpoint, run: Run) -> Iterator[Any]:
        """Yield a session on the site's server, to which the pipeline's code has been sent."""
        from peakflow.spark.client import session_on

        with session_on(server, session_conf() | self._chosen_conf()) as session:
            with tempfile.TemporaryDirectory(prefix="peakflow-") as scratch:
                code = launch.zip_code(run.pipeline, Path(scratch))
                session.addArtifacts(str(code), pyfile=True)
            yield session

    def _is_the_last(self, run: Run) -> bool:
        pipeline = run.pipeline
        last = PUBLISH if pipeline.results and run.request.settings.publish else pipeline.jobs[-1]
        return self.job == last and run.summary(self.job.summary).is_finished


def attempt_of(context: Context) -> Attempt:
    # `run_after` tells a run from a deleted one with the same id, whose tries may be higher.
    ti, run_after = context["ti"], context["dag_run"].run_after.timestamp()
    return Attempt(f"{ti.dag_id} {ti.run_id} {run_after} {ti.task_id}", ti.try_number)


def _explained(error: Exception, log: Iterable[str], master: str) -> Exception:
    """Why a job failed, in one line, from its error and from what its server printed."""
    if isinstance(error, InputError):
        return type(error)(*error.args)
    said = reported(log) or error
    if message := refusal(said):
        return InputError(message)
    why = out_of_memory([*log, *f"{type(error).__name__}: {error}".splitlines()], master)
    why = why or cause(said)
    if master.startswith("yarn") and _NO_PYTHON.search(why):
        why += " For YARN's nodes, set [peakflow] yarn_environment and run `peakflow pack`."
    return RuntimeError(f"The job failed: {why}")

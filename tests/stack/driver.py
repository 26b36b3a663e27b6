"""A Spark driver on the cluster, in a process of its own, that runs one job after another."""

import getpass
import multiprocessing
import os
import sys
import threading
import traceback
from contextlib import ExitStack
from dataclasses import asdict
from importlib import import_module
from multiprocessing.managers import BaseManager

import psutil
from airflow.sdk import Connection

from peakflow.core.failure import cause, refusal
from peakflow.core.request import RESULTS_URL, SOURCE_URL
from peakflow.flow.connections.storage.webhdfs import WebHdfsFiles
from peakflow.pipeline import find_pipeline
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.spark.client import session_on
from peakflow.spark.step import Step
from peakflow.storage.files import LocalFiles
from tests.spark.server import take_lease
from tests.spark.site import run_whole
from tests.stack.services import family, kill


class Session:
    """The part inside the driver's process. Calls from several threads run side by side."""

    def __init__(self, environment, master, conf, log, webhdfs_port):
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output, stream.fileno())
        os.environ.clear()
        os.environ.update(environment)
        self._lease, self._sessions = take_lease(str(log), master, conf), ExitStack()
        self._spark = self._sessions.enter_context(session_on(self._lease.endpoint(print)))
        self._webhdfs = Connection(
            conn_id="webhdfs", host="127.0.0.1", port=webhdfs_port, login=getpass.getuser()
        )
        self._stalled = set()

    def run(self, url, request, *jobs):
        given = {"secrets": {SOURCE_URL: url, RESULTS_URL: url}, "files": self._files}
        try:
            return [asdict(run_whole(self._spark, job, request, **given)) for job in jobs][-1]
        except Exception as error:
            traceback.print_exc()
            raise JobError(refusal(error) or cause(error)) from None
        finally:
            self._lease.relay_log(print)
            sys.stdout.flush()

    def _files(self, location):
        is_local = location.startswith(("/", "file://"))
        return LocalFiles() if is_local else WebHdfsFiles(self._webhdfs)

    def table(self, request, name):
        frame = self._spark.read.parquet(f"{request.output}/{name}").toPandas()
        return frame.sort_values(list(frame.columns), ignore_index=True)

    def summary(self, request, step):
        job = find_pipeline(request.pipeline).job(step)
        return asdict(
            Step(lambda: self._spark, request, job, files=self._files).input.summary(job.summary)
        )

    def conf(self):
        return self._spark.conf.getAll

    def package_on_executors(self):
        tasks = ArrowRows.of_frame(self._spark.range(4, numPartitions=4))
        return tasks.gather(lambda _: import_module("peakflow").__file__)

    def echo_on_an_executor(self, text):
        return ArrowRows.of_frame(self._spark.range(1, numPartitions=1)).gather(lambda _: text)[0]

    def stall_in_round(self, number):
        """Make each loop hang when it has written this round's files, short of its checkpoint."""
        checkpoint = Step.checkpoint

        def stalling(step, summary, upstream):
            if len(summary.rounds) >= number:
                step.output.wait()
                self._stalled.add(step.job.name)
                threading.Event().wait()
            return checkpoint(step, summary, upstream)

        Step.checkpoint = stalling

    def stalled(self):
        return self._stalled


class JobError(Exception):
    """The one line that a failed job gives its operator."""


class _Host(BaseManager):
    pass


_Host.register("Session", Session)


class Driver:
    def __init__(self, cluster):
        self._cluster = cluster
        self.log = cluster.state / "driver.log"

    def start(self):
        cluster = self._cluster
        environment = cluster.environment | {
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_CONF_DIR": str(cluster.state / "secrets/spark"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(cluster.state / "driver"),
        }
        self._host = _Host(ctx=multiprocessing.get_context("spawn"))
        self._host.start()
        self.session = self._host.Session(
            environment, cluster.master, cluster.spark_conf, self.log, int(cluster.ports["WEBHDFS"])
        )

    def kill(self):
        kill(family(psutil.Process(self._host._process.pid)))
        self._host.shutdown()

"""A Spark driver on the cluster, in a process of its own, that runs one job after another."""

import multiprocessing
import os
import shutil
import sys
import threading
import traceback
from dataclasses import asdict
from importlib import import_module
from multiprocessing.managers import BaseManager

import psutil
from pyspark.sql import SparkSession

from peakflow.core.failure import cause, refusal
from peakflow.core.request import RESULTS_URL, SOURCE_URL
from peakflow.core.spark_conf import spark_conf
from peakflow.pipeline import find_pipeline
from peakflow.spark.step import Step
from tests.spark.site import run_whole
from tests.stack.services import CHECKOUT, family, kill


class Session:
    """The part inside the driver's process. Calls from several threads run side by side."""

    def __init__(self, environment, master, conf, log):
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output, stream.fileno())
        os.environ.clear()
        os.environ.update(environment)
        self._spark = SparkSession.builder.master(master).config(map=conf).getOrCreate()
        self._stalled = set()

    def run(self, url, request, *jobs):
        os.environ[SOURCE_URL] = os.environ[RESULTS_URL] = url
        try:
            return [asdict(run_whole(self._spark, job, request)) for job in jobs][-1]
        except Exception as error:
            traceback.print_exc()
            raise JobError(refusal(error) or cause(error)) from None

    def table(self, request, name):
        frame = self._spark.read.parquet(f"{request.output}/{name}").toPandas()
        return frame.sort_values(list(frame.columns), ignore_index=True)

    def summary(self, request, step):
        job = find_pipeline(request.pipeline).job(step)
        return asdict(Step(self._spark, request, job).input.summary(job.summary))

    def conf(self):
        return dict(self._spark.sparkContext.getConf().getAll())

    def package_on_executors(self):
        tasks = self._spark.sparkContext.parallelize(range(4), 4)
        return tasks.map(lambda _: import_module("peakflow").__file__).collect()

    def echo_on_an_executor(self, text):
        return self._spark.sparkContext.parallelize([0], 1).map(lambda _: text).first()

    def stall_in_round(self, number):
        """Make each loop hang when it has written this round's files, short of its checkpoint."""
        checkpoint = Step.checkpoint

        def stalling(step, summary, upstream):
            if len(summary.rounds) >= number:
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
        package = shutil.make_archive(
            cluster.state / "peakflow", "zip", CHECKOUT / "include", "peakflow"
        )
        conf = spark_conf(cluster.master) | cluster.spark_conf | {"spark.submit.pyFiles": package}
        environment = cluster.environment | {
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_CONF_DIR": str(cluster.state / "secrets/spark"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(cluster.state / "driver"),
        }
        self._host = _Host(ctx=multiprocessing.get_context("spawn"))
        self._host.start()
        self.session = self._host.Session(environment, cluster.master, conf, self.log)

    def kill(self):
        kill(family(psutil.Process(self._host._process.pid)))
        self._host.shutdown()

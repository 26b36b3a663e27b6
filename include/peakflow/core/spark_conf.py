"""The Spark settings that every job runs with. Sites add theirs in `[peakflow] spark_conf`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

JAVA_OPTIONS = "spark.driver.defaultJavaOptions"
CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"  # makes PySpark's functions use Spark Connect
# Spark already runs one Python worker on each core.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

_EVERYWHERE = {
    # Jobs size their own partitions; planning each stage anew only costs time.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    "spark.sql.execution.arrow.maxBytesPerBatch": str(16 * 2**20),  # a row may hold a whole file
    # A task holds a whole batch of a lake's rows, so wide rows need less than Spark's default.
    "spark.sql.parquet.columnarReaderBatchSize": "1024",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",  # ids and measurements do not shrink
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.log.level": "WARN",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    **{f"spark.executorEnv.{name}": value for name, value in ONE_THREAD.items()},
    "spark.plugins.defaultList": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": "0",  # any free port
    # The server belongs to a single run, so the run's steps may share their Python workers.
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.driver.memory": "2g",
    "spark.executor.memory": "2g",
}
# On YARN and Kubernetes, Spark makes a secret for each job, so encryption needs no setting up.
_ENCRYPTED = {
    "spark.authenticate": "true",
    "spark.network.crypto.enabled": "true",
    "spark.network.crypto.authEngineVersion": "2",
    "spark.network.crypto.saslFallback": "false",
    # A cluster's shared shuffle service may not speak this protocol, so executors serve their own.
    "spark.shuffle.service.enabled": "false",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
}
# A container is killed when it outgrows its request, and Python's workers run outside the heap.
_ROOM_FOR_PYTHON = {"spark.executor.minMemoryOverhead": "2g"}
_LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
_JVM = "-XX:+UseSerialGC -XX:MetaspaceSize=256m -XX:-UsePerfData"
# These are far above the JVM's defaults, so that it optimises loops over rows and not the planner.
_OPTIMISING_COMPILER = (
    "-XX:Tier4InvocationThreshold=200000 -XX:Tier4MinInvocationThreshold=50000 "
    "-XX:Tier4CompileThreshold=300000 -XX:Tier4BackEdgeThreshold=800000"
)


def spark_conf(master: str) -> dict[str, str]:
    """Return the settings of a server that is submitted to `master`."""
    if master.startswith(("yarn", "k8s://")):
        return _EVERYWHERE | _ENCRYPTED | _ROOM_FOR_PYTHON
    if not master.startswith("local"):
        return dict(_EVERYWHERE)
    return _EVERYWHERE | _LOOPBACK | {JAVA_OPTIONS: f"{_JVM} {_OPTIMISING_COMPILER}"}


def session_conf() -> dict[str, str]:
    """Return the settings for a session on a shared Spark Connect server."""
    return {
        name: value
        for name, value in _EVERYWHERE.items()
        if name.startswith("spark.sql.") and ".isolation." not in name
    }


@contextmanager
def connect_mode() -> Iterator[None]:
    """Have PySpark's functions build their columns for Spark Connect."""
    was_set = CONNECT_MODE in os.environ
    os.environ[CONNECT_MODE] = "1"
    try:
        yield
    finally:
        if not was_set:
            del os.environ[CONNECT_MODE]


def tasks_travel_safely(conf: Any) -> bool:
    """Tell whether tasks stay in the driver's JVM, or are encrypted on their way to executors."""

    def is_on(setting: str) -> bool:
        return conf.get(f"spark.{setting}", "").strip().lower() == "true"

    is_local = conf.get("spark.master", "").partition("[")[0] == "local"
    # Without authentication there is no key, and Spark ignores both of these.
    has_cipher = is_on("network.crypto.enabled") or is_on("authenticate.enableSaslEncryption")
    return is_local or is_on("ssl.rpc.enabled") or (is_on("authenticate") and has_cipher)

"""The Spark settings that every job runs with. Sites add theirs in `[peakflow] spark_conf`."""

JAVA_OPTIONS = "spark.driver.defaultJavaOptions"

_EVERYWHERE = {
    # Jobs size their own partitions; planning each stage anew only costs time.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    "spark.sql.execution.arrow.maxBytesPerBatch": "2147483647",  # or each row is measured
    # Tasks hold a row group and a batch of it whole, so wide rows need less than Spark's defaults.
    "spark.hadoop.parquet.block.size": str(32 * 2**20),
    "spark.sql.parquet.columnarReaderBatchSize": "1024",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",  # ids and measurements do not shrink
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    "spark.log.level": "WARN",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # Spark already runs one Python worker a core.
    "spark.executorEnv.OMP_NUM_THREADS": "1",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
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
# Below this, a job ends before the JVM's optimising compiler has paid for itself.
_ROWS_WORTH_OPTIMISING = 300_000
_QUICK_COMPILER = "-XX:TieredStopAtLevel=1"
# Twenty to eighty times the JVM's thresholds: it optimises the loops over rows, not the planner.
_OPTIMISING_COMPILER = (
    "-XX:Tier4InvocationThreshold=200000 -XX:Tier4MinInvocationThreshold=50000 "
    "-XX:Tier4CompileThreshold=300000 -XX:Tier4BackEdgeThreshold=800000"
)


def spark_conf(master: str, rows: int | None = 0) -> dict[str, str]:
    """The settings for a job that is submitted to `master`. Before the export, `rows` is None."""
    if master.startswith(("yarn", "k8s://")):
        return _EVERYWHERE | _ENCRYPTED | _ROOM_FOR_PYTHON
    if not master.startswith("local"):
        return dict(_EVERYWHERE)
    is_small = rows is not None and rows < _ROWS_WORTH_OPTIMISING
    compiler = _QUICK_COMPILER if is_small else _OPTIMISING_COMPILER
    return _EVERYWHERE | _LOOPBACK | {JAVA_OPTIONS: f"{_JVM} {compiler}"}

"""The Spark settings that every job runs with. Sites add theirs in `[peakflow] spark_conf`."""

JAVA_OPTIONS = "spark.driver.defaultJavaOptions"

_EVERYWHERE = {
    # Jobs size their own partitions; planning each stage anew only costs time.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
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
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # Short jobs end before the optimising compiler pays off.
    JAVA_OPTIONS: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def spark_conf(master: str) -> dict[str, str]:
    """The settings for a job that is submitted to `master`."""
    return _EVERYWHERE | (_LOCAL if master.startswith("local") else {})

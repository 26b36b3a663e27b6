"""The script that `spark-submit` runs: a run's own Spark Connect server, in the given folder."""

import fcntl
import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from peakflow.core.failure import report
from peakflow.core.server_folder import ALIVE, PORT
from peakflow.spark.buckets import checked_conf, grant_access

_SERVICE = "org.apache.spark.sql.connect.service.SparkConnectService$"
_SECONDS_TO_STOP = 10  # for Spark to tell its cluster that the application has ended


def serve(folder: Path) -> None:
    """Start Spark, whose plugin does the serving, and write its port to the folder."""
    # The keeper may die at any time, even while Spark still waits in its cluster's queue.
    alive = (folder / ALIVE).open()
    watcher = threading.Thread(target=_end_after_the_keeper, args=(alive, folder), daemon=True)
    watcher.start()
    context: Any = SparkContext(conf=checked_conf())
    grant_access(context._jsc.hadoopConfiguration())
    service = getattr(getattr(context._jvm, _SERVICE), "MODULE$")
    (draft := folder / f"{PORT}.draft").write_text(str(service.localPort()))
    draft.rename(folder / PORT)
    # The JVM loads its planner while the first step gets ready.
    SparkSession(context).sql("EXPLAIN SELECT * FROM range(1)").collect()
    watcher.join()


def _end_after_the_keeper(alive: IO[str], folder: Path) -> None:
    """Wait for the keeper's process to end, then remove the folder and end the JVM in its place.

    The JVM would not end with this script, because some of its threads are not daemons.
    """
    jvm = os.getpgrp()  # the keeper has made `spark-submit` the leader of a process group
    fcntl.flock(alive, fcntl.LOCK_SH)
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(ProcessLookupError):
        os.kill(jvm, signal.SIGTERM)
        for _ in range(_SECONDS_TO_STOP):
            time.sleep(1)
            os.kill(jvm, 0)
    shutil.rmtree(folder, ignore_errors=True)  # again, for what Spark wrote as it stopped
    os.killpg(jvm, signal.SIGKILL)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]))
    except Exception as error:
        sys.exit(report(error))

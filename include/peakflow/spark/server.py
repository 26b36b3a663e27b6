"""The script that `spark-submit` runs: a run's own Spark Connect server, in the given folder."""

import fcntl
import shutil
import sys
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from peakflow.core.failure import report
from peakflow.core.server_folder import ALIVE, PORT
from peakflow.spark.buckets import grant_access

_SERVICE = "org.apache.spark.sql.connect.service.SparkConnectService$"


def serve(folder: Path) -> None:
    """Spark's plugin does the serving. This says where, and lasts no longer than the keeper."""
    with (folder / ALIVE).open() as alive:
        context: Any = SparkContext()
        grant_access(context.getConf(), context._jsc.hadoopConfiguration())
        service = getattr(getattr(context._jvm, _SERVICE), "MODULE$")
        (draft := folder / f"{PORT}.draft").write_text(str(service.localPort()))
        draft.rename(folder / PORT)
        # The JVM loads its planner while the first step gets ready.
        SparkSession(context).sql("EXPLAIN SELECT * FROM range(1)").collect()
        fcntl.flock(alive, fcntl.LOCK_SH)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]))
    except Exception as error:
        sys.exit(report(error))

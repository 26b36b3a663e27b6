"""The script that `spark-submit` runs: a run's own Spark Connect server.

Its arguments are its folder, and the modules to warm up with, if it has been started early.
"""

import fcntl
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from threading import Thread
from typing import Any

from pyspark import SparkContext

from peakflow.core.endpoint import LOOPBACK, Endpoint
from peakflow.core.failure import report
from peakflow.core.server_folder import ALIVE, PORT, TOKEN
from peakflow.spark.buckets import grant_access

_SERVICE = "org.apache.spark.sql.connect.service.SparkConnectService$"


def serve(folder: Path, modules: Sequence[str]) -> None:
    """Spark's plugin does the serving. This says where, and lasts no longer than the keeper."""
    with (folder / ALIVE).open() as alive:
        context: Any = SparkContext()
        grant_access(context.getConf(), context._jsc.hadoopConfiguration())
        service = getattr(getattr(context._jvm, _SERVICE), "MODULE$")
        port = service.localPort()
        (draft := folder / f"{PORT}.draft").write_text(str(port))
        draft.rename(folder / PORT)
        if modules:
            Thread(target=_warm_up, args=[port, folder, modules], daemon=True).start()
        fcntl.flock(alive, fcntl.LOCK_SH)
    shutil.rmtree(folder, ignore_errors=True)


def _warm_up(port: int, folder: Path, modules: Sequence[str]) -> None:
    from peakflow.spark.client import session_on
    from peakflow.spark.warm_up import warm_up

    server = Endpoint(LOOPBACK, port, (folder / TOKEN).read_text())
    with session_on(server) as spark:
        warm_up(spark, modules)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]), sys.argv[2:])
    except Exception as error:
        sys.exit(report(error))

"""Running jobs as the DAGs do, each in a JVM of its own, and measuring them."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import psutil

from benchmarks.inputs import database_url
from benchmarks.timed import MARK
from peakflow.cli.embedded import home
from peakflow.core.request import RESULTS_URL, SOURCE_URL, Request
from peakflow.flow.session.launch import PACKAGE, conf_and_environment, spark_environment
from peakflow.pipeline import find_pipeline
from peakflow.settings import Settings

LOCAL = "local[2]"
CLUSTER = "local-cluster[1,2,2048]"  # the executor is a process apart from the driver
JOBS = {
    name: [job.name for job in find_pipeline(name).jobs]
    for name in ("friend_groups", "title_topics")
}
_PEER_CONF = {
    "spark.driver.memory": "8g",
    "spark.sql.shuffle.partitions": "4",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
}


@dataclass
class Cost:
    seconds: float  # inside the job, from a started Spark session
    wall: float  # with the start and the end of spark-submit
    driver_memory: int  # peak resident bytes of its JVM and Python process together
    shuffled: int
    summary: dict[str, Any]


def new_run(dag_id: str, settings: Settings) -> Request:
    root, run_id = f"{home()}/storage", uuid.uuid4().hex
    folder = f"{root}/{run_id}"
    return Request(
        pipeline=dag_id,
        settings=settings,
        dag_id=dag_id,
        run_id=run_id,
        day=date(2026, 1, 1),
        timezone="UTC",
        root=root,
        input=folder,
        output=folder,
    )


def submit(job: str, request: Request, master: str = LOCAL, url: str | None = None) -> Cost:
    """With the master `local[1]`, the job and all that it starts are pinned to one core."""
    if job.startswith("mllib."):
        conf, environment = _PEER_CONF, spark_environment() | {"SPARK_LOCAL_IP": "127.0.0.1"}
    else:
        conf, environment = conf_and_environment(master, request, {})
    environment |= {
        "SPARK_SCALA_VERSION": "2.13",
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), str(PACKAGE.parent)]),
        SOURCE_URL: url or database_url(),
        RESULTS_URL: url or database_url(),
    }
    command = ["spark-submit", f"--master={master}", *(f"--conf={k}={v}" for k, v in conf.items())]
    command += [str(Path(__file__).with_name("timed.py")), job, json.dumps(request.dump())]
    if master == "local[1]":
        command = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]

    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        jvm = psutil.Popen(command, env=environment, stdout=log, stderr=subprocess.STDOUT)
        while jvm.poll() is None:
            peak = max(peak, _driver_memory(jvm))
            time.sleep(0.2)
        wall = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if MARK not in output:
        raise RuntimeError(f"{job} failed:\n{output[-6000:]}")
    cost = Cost(wall=wall, driver_memory=peak, **json.loads(output.split(MARK)[1].splitlines()[0]))
    print(f"{job} on {request.settings.table}: {cost.seconds:.1f} s, {wall:.1f} s", file=sys.stderr)
    return cost


def _driver_memory(jvm: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        scripts = [child for child in jvm.children() if "timed.py" in " ".join(child.cmdline())]
        return sum(process.memory_info().rss for process in [jvm, *scripts])
    return 0

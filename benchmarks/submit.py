"""Running single jobs as the DAGs do, on one server for each run, and measuring them."""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import psutil
from airflow.sdk import Connection

from benchmarks.inputs import database_url
from benchmarks.timed import GIVEN, MARK
from peakflow.cli.embedded import home
from peakflow.core.request import Request
from peakflow.flow.session.keeper import Orders
from peakflow.flow.session.launch import PACKAGE, server_orders, spark_environment
from peakflow.flow.session.lease import Lease, end_servers
from peakflow.flow.session.submission import Submission
from peakflow.pipeline import find_pipeline
from peakflow.settings import Settings

LOCAL = "local[2]"
CLUSTER = "local-cluster[1,2,2048]"  # the executor is a process apart from the driver
JOBS = {
    name: [job.name for job in find_pipeline(name).jobs]
    for name in ("friend_groups", "title_topics")
}
_OWNER = f"benchmark {os.getpid()}"
_PATH = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), str(PACKAGE.parent)])}
_PEER_CONF = {
    "spark.driver.memory": "8g",
    "spark.sql.shuffle.partitions": "4",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
}

atexit.register(end_servers, _OWNER)


@dataclass
class Cost:
    seconds: float  # inside the job, from a started Spark session
    driver_memory: int  # peak resident bytes of its JVM and Python process together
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


def peer_command() -> tuple[list[str], dict[str, str]]:
    """`spark-submit` for a job of MLlib's, up to its script, and its environment."""
    conf = [f"--conf={name}={value}" for name, value in _PEER_CONF.items()]
    environment = spark_environment() | _PATH | {"SPARK_LOCAL_IP": "127.0.0.1"}
    return ["spark-submit", f"--master={LOCAL}", *conf], environment


def submit(job: str, request: Request, master: str = LOCAL, url: str | None = None) -> Cost:
    """With the master `local[1]`, the job and its server are pinned to one core."""
    script = [str(Path(__file__).with_name("timed.py")), job, json.dumps(request.dump())]
    if job.startswith("mllib."):
        command, environment = peer_command()
        return _measure([*command, *script], environment | {GIVEN: "{}"})
    pin = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] * (master == "local[1]")

    def start(folder: Path) -> tuple[Orders, dict[str, str]]:
        spark = Submission(Connection(conn_id="spark", conn_type="spark", host=master))
        orders, environment = server_orders(spark, find_pipeline(request.pipeline), {}, folder)
        environment["SPARK_SCALA_VERSION"] = "2.13"
        return replace(orders, command=[*pin, *orders.command]), environment

    with contextlib.closing(Lease.take(_OWNER, (master, request.run_id), start)) as lease:
        given = {"url": url or database_url(), "server": asdict(lease.endpoint(str))}
        environment = os.environ | _PATH | {GIVEN: json.dumps(given)}
        cost = _measure([*pin, sys.executable, *script], environment)
        lease.keep()
    print(f"{job} on {request.settings.table}: {cost.seconds:.1f} s", file=sys.stderr)
    return cost


def _measure(command: list[str], environment: dict[str, str]) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        job, peak = subprocess.Popen(command, env=environment, stdout=log, stderr=log), 0
        while job.poll() is None:
            peak = max(peak, _driver_memory())
            time.sleep(0.2)
        log.seek(0)
        output = log.read()
    if MARK not in output:
        raise RuntimeError(f"{command[-2]} failed:\n{output[-6000:]}")
    return Cost(driver_memory=peak, **json.loads(output.split(MARK)[1].splitlines()[0]))


def _driver_memory() -> int:
    """The job's own process, and the server's JVM and script."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if any(word.endswith(("/timed.py", "/server.py")) for word in process.cmdline()):
                total += process.memory_info().rss
    return total

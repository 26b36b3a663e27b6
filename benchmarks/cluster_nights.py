"""Whole nights as a site runs them: PostgreSQL, HDFS, a standalone cluster and Airflow.

Each is timed beside one MLlib job on the same cluster, from the source table to the result table.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from pyarrow import csv

from benchmarks import inputs
from benchmarks.markdown import table
from benchmarks.whole_runs import PEAKFLOW, PEER, jdbc_jar, peer_environment, seconds_of
from peakflow import samples
from peakflow.friends.settings import FriendGroupsSettings
from peakflow.intake.load import load_rows
from peakflow.store.database import connect
from tests.stack.databases import url_of
from tests.stack.services import SCRIPTS, Stack, wait_for
from tests.wide.cloud.servers import S3

_TOPICS, _SEED, _DAY = 50, 7, date(2026, 1, 1)
_EXECUTORS = {"spark.executor.memory": "4g"}
_PEER_CONF = _EXECUTORS | {"spark.sql.shuffle.partitions": "4", "spark.ui.enabled": "false"}
_DAGS = """
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG
from peakflow import FriendGroupsDag, TitleTopicsDag

live = {{"schedule": None, "is_paused_upon_creation": False}}
FriendGroupsDag("users", **live)
TitleTopicsDag("titles", **live)
with DAG("mllib", **live):
    SparkSubmitOperator(
        task_id="kmeans",
        application={application!r},
        application_args=["{{{{ dag_run.conf.arguments[%d] }}}}" % at for at in range(4)],
        jars={jar!r},
        conf={conf!r},
    )
"""


@dataclass(frozen=True)
class Night:
    title: str
    kind: str  # "users" or "titles"
    table: str
    rows: int
    settings: dict[str, object]

    @property
    def params(self) -> dict[str, object]:
        return {"table": self.table, "output": self.table, "warm_start": False} | self.settings

    @property
    def peer_arguments(self) -> list[str]:
        k = inputs.BLOBS if self.kind == "users" else _TOPICS
        return [self.kind, str(k), str(self.rows), self.table]


def by_command(data: Path) -> str:
    """Time all of `peakflow run`, with the root on HDFS, and once on S3."""
    with _site() as site, tempfile.TemporaryDirectory(prefix="peakflow-s3-") as folder:
        nights = [*site.main_nights(data), *site.larger_nights()]
        site.run(nights[0])  # the servers' first calls are slow
        site.run_peer(nights[0])
        rows = [_row(night.title, site.run(night), site.run_peer(night)) for night in nights]
        (s3 := S3(Path(folder))).start()
        try:
            on_s3 = site.run(nights[1], **s3.site())
        finally:
            s3.stop()
        rows.append(_row(f"{nights[1].title}, root on S3", on_s3, site.run_peer(nights[1])))
    return table(["Work", "`peakflow run`", "One MLlib job", "Times its time"], rows)


def scheduled(data: Path) -> str:
    """Time each run from when it is queued to its end. The peer is a DAG of one task."""
    with _site() as site, site.scheduler():
        nights, rows = site.main_nights(data), []
        for night in [nights[0], *nights]:  # the first only warms the servers up
            ours = site.trigger(night.kind, night.params)
            theirs = site.trigger("mllib", {"arguments": night.peer_arguments})
            rows.append(_row(night.title, ours, theirs))
    return table(["Work", "A scheduled night", "One MLlib task", "Times its time"], rows[1:])


class _Site:
    def __init__(self, stack: Stack) -> None:
        listing = subprocess.check_output(
            [SCRIPTS / "run.sh", "env", "-0"],
            env=stack.environment | {"STACK_SOURCE": "postgres"},
            text=True,
        )
        self._stack, url = stack, url_of(stack, "postgresql")
        self._source, self._metadata = connect(url), connect(url_of(stack, "postgresql", "airflow"))
        self.environment = dict(each.split("=", 1) for each in listing.split("\0") if each)
        self.environment |= peer_environment(url) | {
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags := stack.state / "nights"),
            "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(_EXECUTORS),
            "PYSPARK_PYTHON": sys.executable,
        }
        dags.mkdir()
        peer = {"application": str(PEER), "jar": str(jdbc_jar()), "conf": _PEER_CONF}
        (dags / "nights.py").write_text(_DAGS.format(**peer))
        (stack.state / "airflow").mkdir()
        self._airflow("db", "migrate")
        self._airflow("pools", "set", "peakflow_spark", "2", "Spark jobs at once")
        self._airflow("dags", "reserialize")

    def main_nights(self, data: Path) -> list[Night]:
        travel = csv.read_csv(data / "users/travel.csv")
        weibo = csv.read_csv(data / "large/weibo_500_days.csv.gz").select(["id", "title"])
        return [
            self._night("{:,} real users", "users", travel, recommendations=0),
            self._night("{:,} users", "users", _users(1_000_000), recommendations=0),
            self._night("{:,} real headlines", "titles", weibo, k=_TOPICS),
        ]

    def larger_nights(self) -> list[Night]:
        """Return nights that are too much work for one process, so that executors do it."""
        users = samples.users(100_000, _SEED, _DAY).drop_columns("created_at")
        load_rows(self._source, "pairs", samples.friendships(len(users), _SEED, _DAY))
        ranked = "{:,} users with `friends_table`, by default"
        return [
            self._night("{:,} users", "users", _users(4_000_000), recommendations=0),
            self._night(ranked, "users", users, friends_table="pairs"),
        ]

    def run(self, night: Night, **changes: str) -> float:
        params = (f"{name}={value}" for name, value in night.params.items())
        command = [*PEAKFLOW, "--airflow-home", self.environment["AIRFLOW_HOME"], "run"]
        return seconds_of([*command, night.kind, *params], self.environment | changes)

    def run_peer(self, night: Night) -> float:
        options = [f"--conf={name}={value}" for name, value in _PEER_CONF.items()]
        options += [f"--master=spark://127.0.0.1:{self._stack.ports['MASTER']}"]
        command = ["spark-submit", *options, f"--jars={jdbc_jar()}", PEER, *night.peer_arguments]
        return seconds_of(command, self.environment)

    @contextmanager
    def scheduler(self) -> Iterator[None]:
        quiet = {"env": self.environment, "stdout": subprocess.DEVNULL}
        quiet["stderr"] = subprocess.DEVNULL
        with ExitStack() as running:
            for service in (["api-server"], ["scheduler", "--skip-serve-logs"]):
                process = running.enter_context(subprocess.Popen(["airflow", *service], **quiet))
                running.callback(process.terminate)
            for service in ("airflow-api-server", "airflow-scheduler"):
                check = [SCRIPTS / "check.sh", service]
                wait_for(
                    lambda c=check: not subprocess.run(c, **quiet).returncode, service, pause=1
                )
            yield

    def trigger(self, dag_id: str, conf: dict[str, object]) -> float:
        run_id = f"night_{time.time_ns()}"
        self._airflow("dags", "trigger", dag_id, "--run-id", run_id, "--conf", json.dumps(conf))
        query = sa.text(
            "SELECT state, end_date - queued_at FROM dag_run "
            "WHERE run_id = :run_id AND state IN ('success', 'failed')"
        )
        with self._metadata.connect().execution_options(isolation_level="AUTOCOMMIT") as metadata:
            state, taken = wait_for(
                lambda: metadata.execute(query, {"run_id": run_id}).first(), dag_id, 1800, pause=1
            )
        if state != "success":
            raise RuntimeError(f"The run of {dag_id} failed.")
        return taken.total_seconds()

    def _night(self, title: str, kind: str, rows: pa.Table, **settings: object) -> Night:
        load_rows(self._source, name := f"{kind}_{len(rows)}", rows)
        return Night(title.format(len(rows)), kind, name, len(rows), settings)

    def _airflow(self, *words: str) -> None:
        seconds_of(["airflow", *words], self.environment)


@contextmanager
def _site() -> Iterator[_Site]:
    with closing(Stack()) as stack:
        stack.start("postgres", "namenode", "spark-master", STACK_DAEMON_MEMORY="512m")
        worker = {"STACK_WORKER_CORES": "2", "STACK_WORKER_MEMORY": "4g"}
        stack.start("datanode", "spark-worker", STACK_DAEMON_MEMORY="512m", **worker)
        # The embedded Airflow's settings, which the other benchmarks use, are not this site's.
        own = {name: os.environ.pop(name) for name in list(os.environ) if "AIRFLOW" in name}
        try:
            yield _Site(stack)
        finally:
            os.environ.update(own)


def _users(rows: int) -> pa.Table:
    values = zip(FriendGroupsSettings().feature_columns, inputs.blobs(rows).T, strict=True)
    return pa.table({"id": np.arange(rows), **dict(values)})


def _row(title: str, ours: float, theirs: float) -> list[str]:
    row = [title, f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"]
    print(row, file=sys.stderr)
    return row

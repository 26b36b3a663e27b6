"""Whole commands, as a user times them: from PostgreSQL to PostgreSQL, beside one MLlib job."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from pyarrow import csv

from benchmarks import inputs
from benchmarks.markdown import table
from benchmarks.mllib_night import DATABASE
from benchmarks.submit import peer_command
from peakflow import DensityPeaks, FriendRecommender, TitleTopics, samples
from peakflow.cli.embedded import home
from peakflow.friends.settings import FriendGroupsSettings
from peakflow.intake.load import load_rows
from peakflow.store.database import connect
from tests.released import REPOSITORY, SCHEMA_3, check_out
from tests.stack.databases import fresh_database
from tests.stack.services import free_port, wait_for

SMALL, LARGE = (int(size) for size in os.environ.get("BENCH_ROWS", "10000 1000000").split())
_JDBC = "org.postgresql:postgresql:42.7.7"
_TOPICS, _SEED, _DAY = 50, 7, date(2026, 1, 1)
_RUNS = {
    "users": ("friend_groups", "recommendations=0"),
    "titles": ("title_topics", f"k={_TOPICS}"),
}
_PEAKFLOW = (sys.executable, "-c", "from peakflow.cli.main import main; raise SystemExit(main())")
_UNSCHEDULED = """
from peakflow import FriendGroupsDag, TitleTopicsDag
FriendGroupsDag("users", schedule=None, is_paused_upon_creation=False, recommendations=0)
TitleTopicsDag("titles", schedule=None, is_paused_upon_creation=False, k=50)
"""


def beside_mllib(_: Path) -> str:
    rows = []
    _fill_the_cache()
    for size in (SMALL, LARGE):
        for name, run in _RUNS.items():
            with _database(name, size) as (url, site):
                ours = _seconds([*_PEAKFLOW, "run", *run], site)
                theirs = _peer_seconds(url, name, size)
            rows.append([f"{size:,} {name}", f"{ours:.1f} s", f"{theirs:.1f} s", _by(ours, theirs)])
            print(rows[-1], file=sys.stderr)
    return table(["Work", "`peakflow run`", "One MLlib job", "Times its time"], rows)


def beside_the_release(_: Path) -> str:
    seconds = []
    with tempfile.TemporaryDirectory(prefix="peakflow-release-") as folder:
        for checkout in (check_out(SCHEMA_3, Path(folder, "checkout")), REPOSITORY):
            own = {"PYTHONPATH": f"{checkout}/include", "PEAKFLOW_HOME": f"{folder}/{len(seconds)}"}
            for size in (100, LARGE):  # the first sets the home up, and fills its cache
                with _database("users", size) as (_url, site):
                    taken = _seconds([*_PEAKFLOW, "run", "friend_groups"], site | own)
            seconds.append(taken)
    old, new = seconds
    row = [f"{LARGE:,} users, 10 recommendations each", f"{new:.0f} s", f"{old:.0f} s"]
    return table(
        ["Work", "`peakflow run`", "Release 0.3", "Times its time"], [[*row, _by(new, old)]]
    )


def under_the_scheduler(_: Path) -> str:
    """`peakflow run` hands a run to a live scheduler, and waits for it."""
    _fill_the_cache()
    (dags := home() / "dags/unscheduled.py").write_text(_UNSCHEDULED)
    port, rows = free_port(), []
    airflow = {
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
    }
    _seconds([*_PEAKFLOW, "airflow", "dags", "reserialize"], {})
    for size in (SMALL, LARGE):
        for name in _RUNS:
            with _database(name, size) as (_url, site), _scheduler(site | airflow):
                taken = _seconds([*_PEAKFLOW, "run", name], site | airflow, "The scheduler is")
            rows.append([f"{size:,} {name}", f"{taken:.0f} s"])
    dags.unlink()
    return table(["Work", "Under `LocalExecutor`"], rows)


def without_a_dag(_: Path) -> str:
    """On other rows than the runs above get: the sample tables, with another seed."""
    columns, features = {}, list(FriendGroupsSettings().feature_columns)
    for size in (SMALL, LARGE):
        users, titles = (make(size, _SEED + 1, _DAY) for make in (samples.users, samples.titles))
        csv.write_csv(users, file := home() / "users.csv")
        name, frame = f"users_{size}", users.select(features).to_pandas()
        calls = {
            "`DensityPeaks.fit`": (DensityPeaks().fit, frame),
            "`FriendRecommender.fit`": (FriendRecommender().fit, frame),
            "`TitleTopics.fit`, k = 50": (TitleTopics(k=_TOPICS).fit, titles["title"].to_pylist()),
        }
        times = columns[f"{size:,} rows"] = {}
        for what, (fit, rows) in calls.items():
            started = time.perf_counter()
            fit(rows)
            times[what] = time.perf_counter() - started
        times["`peakflow load`, a CSV"] = _seconds([*_PEAKFLOW, "load", file, "--table", name], {})
        params = f"table={name}", f"output={name}", "recommendations=1"
        _seconds([*_PEAKFLOW, "run", "friend_groups", *params], {})
        show = [*_PEAKFLOW, "show", str(users["id"][size // 2]), "--output", name]
        times["`peakflow show`, one user"] = _seconds(show, {})
    rows = [[what, *(f"{each[what]:.1f} s" for each in columns.values())] for what in times]
    return table(["", *columns], rows)


@cache
def _fill_the_cache() -> None:
    """A home's first run takes longer, to archive Spark's classes."""
    with _database("users", 1000) as (_url, site):
        _seconds([*_PEAKFLOW, "run", "friend_groups"], site)


@contextmanager
def _database(name: str, size: int) -> Iterator[tuple[str, dict[str, str]]]:
    """A new database with that one table: its URL, and an environment that connects to it."""
    if name == "users":
        values = zip(FriendGroupsSettings().feature_columns, inputs.blobs(size).T, strict=True)
        rows = pa.table({"id": np.arange(size), **dict(values)})
    else:
        rows = samples.titles(size, _SEED, _DAY).select(["id", "title"])
    with fresh_database("postgresql") as url:
        load_rows(connect(url), name, rows)
        at = sa.make_url(url)
        login = {"login": at.username, "password": at.password, "schema": at.database}
        fields = {"conn_type": "postgres", "host": at.host, "port": at.port, **login}
        yield url, {"AIRFLOW_CONN_PEAKFLOW_DB": json.dumps(fields)}


@contextmanager
def _scheduler(environment: dict[str, str]) -> Iterator[None]:
    quiet = {"env": os.environ | environment, "stdout": subprocess.DEVNULL}
    quiet["stderr"] = subprocess.DEVNULL
    with ExitStack() as running:
        for service in ("api-server", "scheduler"):
            process = subprocess.Popen([*_PEAKFLOW, "airflow", service], **quiet)
            running.enter_context(process)
            running.callback(process.terminate)
        check = [*_PEAKFLOW, "airflow", "jobs", "check", "--job-type", "SchedulerJob"]
        health = ["curl", "--fail", f"{environment['AIRFLOW__API__BASE_URL']}/execution/health"]
        for asking in (check, health):
            wait_for(lambda c=asking: not subprocess.run(c, **quiet).returncode, "Airflow", pause=1)
        yield


def _peer_seconds(url: str, name: str, size: int) -> float:
    at = sa.make_url(url)
    database = {
        "url": f"jdbc:postgresql://{at.host}:{at.port}/{at.database}?reWriteBatchedInserts=true",
        "driver": "org.postgresql.Driver",
        "user": at.username,
        "password": at.password,
    }
    command, environment = peer_command()
    command += [f"--jars={_jdbc_jar()}", str(Path(__file__).with_name("mllib_night.py"))]
    k = inputs.BLOBS if name == "users" else _TOPICS
    return _seconds([*command, name, k, size], environment | {DATABASE: json.dumps(database)})


def _jdbc_jar() -> Path:
    folder = REPOSITORY / ".stack/jdbc"
    if not any(folder.glob("*.jar")):
        copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        options = f"-Dartifact={_JDBC}", f"-DoutputDirectory={folder}"
        subprocess.run(["mvn", "--batch-mode", "--quiet", copy, *options], check=True)
    return next(folder.glob("*.jar"))


def _seconds(command: Sequence[object], environment: dict[str, str], says: str = "") -> float:
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode or says not in done.stdout:
        raise RuntimeError(f"{command[-3:]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return time.perf_counter() - started


def _by(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}"

"""Whole commands, as a user times them: from PostgreSQL to PostgreSQL, beside one MLlib job."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from tests.released import REPOSITORY
from tests.stack.databases import fresh_database

SMALL, LARGE = (int(size) for size in os.environ.get("BENCH_ROWS", "10000 1000000").split())
_JDBC = "org.postgresql:postgresql:42.7.7"
_TOPICS, _SEED, _DAY = 50, 7, date(2026, 1, 1)
_RUNS = {
    "users": ("friend_groups", "recommendations=0"),
    "titles": ("title_topics", f"k={_TOPICS}"),
}
PEAKFLOW = (sys.executable, "-c", "from peakflow.cli.main import main; raise SystemExit(main())")
PEER = Path(__file__).with_name("mllib_night.py")


def beside_mllib(_: Path) -> str:
    rows = []
    _fill_the_cache()
    for size in (SMALL, LARGE):
        for name, run in _RUNS.items():
            with _database(name, size) as (url, site):
                ours = seconds_of([*PEAKFLOW, "run", *run], site)
                theirs = _peer_seconds(url, name, size)
            rows.append([f"{size:,} {name}", f"{ours:.1f} s", f"{theirs:.1f} s", _by(ours, theirs)])
            print(rows[-1], file=sys.stderr)
    return table(["Work", "`peakflow run`", "One MLlib job", "Times its time"], rows)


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
        times["`peakflow load`, a CSV"] = seconds_of([*PEAKFLOW, "load", file, "--table", name], {})
        params = f"table={name}", f"output={name}", "recommendations=1"
        seconds_of([*PEAKFLOW, "run", "friend_groups", *params], {})
        show = [*PEAKFLOW, "show", str(users["id"][size // 2]), "--output", name]
        times["`peakflow show`, one user"] = seconds_of(show, {})
    rows = [[what, *(f"{each[what]:.1f} s" for each in columns.values())] for what in times]
    return table(["", *columns], rows)


@cache
def _fill_the_cache() -> None:
    """A home's first run takes longer, to archive Spark's classes."""
    on_spark = {"AIRFLOW__PEAKFLOW__PARTITIONS": "2"}
    with _database("users", 1000) as (_url, site):
        seconds_of([*PEAKFLOW, "run", "friend_groups"], site | on_spark)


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


def _peer_seconds(url: str, name: str, size: int) -> float:
    command, environment = peer_command()
    k = inputs.BLOBS if name == "users" else _TOPICS
    command += [f"--jars={jdbc_jar()}", str(PEER), name, str(k), str(size), name]
    return seconds_of(command, environment | peer_environment(url))


def peer_environment(url: str) -> dict[str, str]:
    """Return the variable that tells the peer its database."""
    at = sa.make_url(url)
    database = {
        "url": f"jdbc:postgresql://{at.host}:{at.port}/{at.database}?reWriteBatchedInserts=true",
        "driver": "org.postgresql.Driver",
        "user": at.username,
        "password": at.password,
    }
    return {DATABASE: json.dumps(database)}


def jdbc_jar() -> Path:
    folder = REPOSITORY / ".stack/jdbc"
    if not any(folder.glob("*.jar")):
        copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        options = f"-Dartifact={_JDBC}", f"-DoutputDirectory={folder}"
        subprocess.run(["mvn", "--batch-mode", "--quiet", copy, *options], check=True)
    return next(folder.glob("*.jar"))


def seconds_of(command: Sequence[object], environment: dict[str, str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command[-3:]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return time.perf_counter() - started


def _by(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}"

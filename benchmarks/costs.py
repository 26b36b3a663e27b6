"""What a night costs: exporting and publishing beside COPY, and storage."""

import os
import tempfile
import time
import uuid
from dataclasses import replace
from pathlib import Path

import pyarrow.dataset
from pyarrow import csv

from benchmarks import inputs
from benchmarks.markdown import table
from benchmarks.submit import JOBS, new_run, submit
from peakflow.friends.settings import FriendGroupsSettings
from peakflow.pipeline import result_kind
from peakflow.results.queries.sizes import output_size
from peakflow.store.database import connect
from tests.stack.databases import fresh_database

USERS = int(os.environ.get("BENCH_USERS", 1_000_000))


def _timed(url: str, statement: str) -> float:
    started = time.perf_counter()
    with connect(url).begin() as connection:
        connection.exec_driver_sql(statement)
    return time.perf_counter() - started


def _servers_folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="peakflow-copy-")
    Path(folder.name).chmod(0o777)  # PostgreSQL runs as a user of its own
    return folder


def export(_: Path) -> str:
    rows, settings = 10 * USERS, FriendGroupsSettings()
    values = ", ".join(f"30 * random() AS {name}" for name in settings.feature_columns)
    with fresh_database("postgresql") as url, _servers_folder() as folder:
        _timed(url, f"CREATE TABLE users AS SELECT id, {values} FROM generate_series(1, {rows}) id")
        _timed(url, "ALTER TABLE users ADD PRIMARY KEY (id); CHECKPOINT")
        plain = _timed(url, f"COPY users TO '{folder}/users.csv' (FORMAT csv)")
        cost = submit("export", new_run("friend_groups", settings), url=url)
    header = [f"Export of {rows:,} rows", "peakflow", "`COPY TO` a file", "Times its time"]
    times = f"{cost.seconds:.1f} s", f"{plain:.1f} s", f"{cost.seconds / plain:.2f}"
    return table(header, [["inside the job", *times]])


def publish(_: Path) -> str:
    """The result is published for real, and then its rows are copied in again under another id."""
    request = new_run("friend_groups", inputs.distinct_users(USERS))
    request = replace(request, settings=request.settings.model_copy(update={"output": "friend"}))
    for job in JOBS["friend_groups"]:
        submit(job, request)
    with fresh_database("postgresql") as url, _servers_folder() as folder:
        cost, plain = submit("publish", request, url=url), 0.0
        for name in ("recommendations", "members"):
            stored, file = f"peakflow_friend_{name}", f"{folder}/{name}.csv"
            rows = pyarrow.dataset.dataset(f"{request.output}/{name}").to_table()
            keys = [(key, "ascending") for key in ("id", "position") if key in rows.column_names]
            results = pyarrow.repeat(uuid.uuid4().hex[:12], len(rows))
            csv.write_csv(rows.sort_by(keys).add_column(0, "result_id", results), file)
            _timed(url, f"TRUNCATE {stored}; CHECKPOINT")
            plain += _timed(url, f"COPY {stored} FROM '{file}' (FORMAT csv, HEADER)")
    what = f"Publishing {10 * USERS:,} recommendations and {USERS:,} members"
    times = f"{cost.seconds:.1f} s", f"{plain:.1f} s", f"{cost.seconds / plain:.2f}"
    header = [what, "peakflow", "`COPY FROM` a sorted file", "Times its time"]
    return table(header, [["inside the job", *times]])


def storage(_: Path) -> str:
    """One night is stored and measured. The others would be as large."""
    request = new_run("friend_groups", inputs.distinct_users(USERS // 10))
    for job in [*JOBS["friend_groups"], "publish"]:
        submit(job, request)
    rows = []
    with connect(inputs.database_url()).connect() as connection:
        for kept in (90, 7):
            size = output_size(
                connection,
                request.settings.output,
                lambda own, days=kept: days if own else 90,
                result_kind,
            )
            rows.append([kept, f"{size.a_night / 1e6:,.0f} MB", f"{size.level / 1e6:,.0f} MB"])
    header = f"{USERS // 10:,} users: days that recommendations are kept"
    return table([header, "A night", "After 90 nights"], rows)

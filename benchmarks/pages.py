"""How long a page of a cluster's members takes, in a small result and in a large one."""

import time
from pathlib import Path
from statistics import median

import pyarrow as pa

from benchmarks import inputs
from benchmarks.markdown import table
from peakflow.intake.load import load_rows
from peakflow.pipeline import result_kind
from peakflow.results import ledger
from peakflow.results.queries.lookup import Lookup
from peakflow.results.queries.members import Members
from peakflow.store.database import connect
from tests.results.results import Draft, write_rows
from tests.stack.databases import fresh_database

_SIZES = (10_000, 1_000_000)
_TOPICS = 20
_TRIALS = 31


def _seconds(url: str, size: int) -> float:
    """For a page from the middle of a topic, with its titles from the source."""
    name = f"members_{size}"
    load_rows(connect(url), name, pa.table({"id": range(size), "title": pa.repeat("标题", size)}))
    draft = Draft(url, "2026-01-01", list(map(str, range(_TOPICS))), output=name, table=name)
    write_rows(url, draft.publication, "members", [(at, at % _TOPICS) for at in range(size)])
    draft.publish()
    with connect(url).begin() as connection:
        connection.exec_driver_sql(f"CREATE UNIQUE INDEX {name}_key ON {name} (id)")
    times = []
    for _ in range(_TRIALS):
        started = time.perf_counter()
        with connect(url).connect() as connection:
            [result] = ledger.published(connection, name)
            lookup = Lookup(connection, result, None, lambda _: connect(url), find_kind=result_kind)
            page = Members(lookup, 1).page(after=str(size // 2))
        times.append(time.perf_counter() - started)
        assert len(page) == 100 and page[0]["text"]
    return median(times)


def members(_: Path) -> str:
    rows = []
    with fresh_database("postgresql") as server:
        for name, url in (("SQLite", inputs.database_url()), ("PostgreSQL", server)):
            small, large = (_seconds(url, size) for size in _SIZES)
            times = f"{1000 * small:.0f} ms", f"{1000 * large:.0f} ms"
            rows.append([name, *times, f"{large / small:.2f}"])
    return table(["A page of 100 members", *(f"{n:,} rows" for n in _SIZES), "Ratio"], rows)

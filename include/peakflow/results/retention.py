"""Removing old results and old run folders.

Age counts from when the rows were read from the source. So a day that was just backfilled is new,
and nothing that is done to a result later makes it younger.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from peakflow.results import ledger, outputs
from peakflow.results.ledger_tables import Status, parts, runs
from peakflow.results.parquet import output_folder, write_index
from peakflow.results.tables import FindKind
from peakflow.storage.files import MODELS, Files, locate, model_of
from peakflow.storage.summary_files import read_summary, write_summary
from peakflow.store.database import allow_long_statements, exclusive
from peakflow.summaries import ExportSummary, PreviousSummary, Summary

# A model may hold rows of its own night, and of this many nights before it.
REMEMBERED_NIGHTS = 6
# Files may outlast `keep_result_days` by this long. With a run each night, that is a week.
_GRACE = timedelta(days=REMEMBERED_NIGHTS)
_KEPT_DAYS = 2  # the latest, and the one that a rollback falls back to
_FINISHED = (Status.PUBLISHED, Status.REPLACED, Status.WITHDRAWN)
_DISCARDED = (Status.EXPIRED, Status.ABANDONED)
_ACTIVE_WITHIN = timedelta(days=1)  # an active run touches its folder more often than this
_BETWEEN_TOUCHES = timedelta(hours=1)  # a write to HDFS would cost each step half a second
_LONGEST_WRITE = timedelta(days=2)  # well past the time that a task is allowed


@dataclass(frozen=True, kw_only=True)
class _LastUse(Summary):
    step = "touched"
    at: datetime


def overdue_before(days: int) -> datetime:
    """Return the time before which rows are too old for any file, if `keep_result_days=days`."""
    return ledger.now() - timedelta(days=max(days, 1)) - _GRACE


def oldest_read(result: ledger.Result, by_id: Mapping[str, ledger.Result], nights: int) -> datetime:
    """Return the earliest read time of a result and of up to `nights` results that it builds on."""
    if nights and (earlier := by_id.get(result.builds_on)):
        return min(result.started_at, oldest_read(earlier, by_id, nights - 1))
    return result.started_at


def expire_results(engine: sa.Engine, output: str, days: int, find_kind: FindKind) -> int:
    """Take an output's old results out of the views, then delete their rows from the database.

    The latest stays, so that the views are never emptied.
    """
    mine, old = runs.c.output == output, runs.c.started_at < ledger.now() - timedelta(days=days)
    with exclusive(engine) as connection:
        if outputs.owner(connection, output) is None:
            return 0
        tables = outputs.tables_of(connection, output, find_kind)
        newest = ledger.published(connection, output)[:_KEPT_DAYS]
        limit = overdue_before(days)
        kept = [r.result_id for r in newest if r is newest[0] or r.started_at >= limit]
        finished = runs.c.status.in_(_FINISHED)
        ledger.mark(connection, Status.EXPIRED, mine, old, finished, runs.c.result_id.not_in(kept))
        stalled = runs.c.changed_at < ledger.now() - max(timedelta(days=days), _LONGEST_WRITE)
        ledger.mark(connection, Status.ABANDONED, mine, stalled, runs.c.status == Status.WRITING)
        with_rows = runs.c.result_id.in_(sa.select(parts.c.result_id))
        removed = ledger.results(connection, mine, runs.c.status.in_(_DISCARDED), with_rows)
    for result in removed:
        with engine.begin() as connection:
            allow_long_statements(connection)
            for table in (parts, *tables.metadata.tables.values()):
                connection.execute(table.delete().where(table.c.result_id == result.result_id))
    return len(removed)


def expire_table(engine: sa.Engine, output: str, name: str, days: int, find_kind: FindKind) -> int:
    """Delete the rows of one table from an output's old results, and keep their other tables."""
    old = runs.c.started_at < ledger.now() - timedelta(days=days)
    with engine.connect() as connection:
        if outputs.owner(connection, output) is None:
            return 0
        table = outputs.tables_of(connection, output, find_kind).rows[name]
        kept = [each.day for each in ledger.published(connection, output)[:_KEPT_DAYS]]
        finished = runs.c.status.in_(_FINISHED)
        results = ledger.results(connection, runs.c.output == output, finished, old)
    due = [r for r in results if r.day not in kept and name not in (r.removed_tables or ())]
    for result in due:
        with engine.begin() as connection:
            allow_long_statements(connection)
            connection.execute(table.delete().where(table.c.result_id == result.result_id))
            removed = [*(result.removed_tables or ()), name]
            mine = runs.c.result_id == result.result_id
            connection.execute(runs.update().where(mine).values(removed_tables=removed))
    return len(due)


def earlier_roots(engine: sa.Engine, output: str, root: str) -> list[str]:
    """Return the storage roots, other than `root`, that an output's results were written under."""
    with engine.connect() as connection:
        results = ledger.results(connection, runs.c.output == output)
    # A run's folder is <root>/<dag>/<day>/<run>.
    return sorted({each.folder.rsplit("/", 3)[0] for each in results} - {root.rstrip("/")})


def expire_files(
    engine: sa.Engine, files: Files, root: str, output: str, days: int, find_kind: FindKind
) -> None:
    """Delete from one root the models and Parquet rows that the ledger no longer keeps.

    It goes by what the root holds, so it also finds files that were moved there, or left there.
    """
    with engine.connect() as connection:
        results = {r.result_id: r for r in ledger.results(connection, runs.c.output == output)}
    models, parquet = locate(root, MODELS), output_folder(root, output)
    stored = {f"{top}/{name}" for top in (models, parquet) for name in files.names(top)}
    if f"{parquet}/published.json" in stored:  # it must not name a folder that is being deleted
        write_index(engine, files, root, output, find_kind)
    for result in results.values():
        model, folder = model_of(root, result.result_id), f"{parquet}/{result.result_id}"
        is_discarded = result.status in _DISCARDED
        # A rerun of an old day is new, but its model holds rows of the nights that it builds on.
        is_overdue = oldest_read(result, results, REMEMBERED_NIGHTS) < overdue_before(days)
        if model in stored and (is_discarded or is_overdue):
            files.delete(model)
        if folder in stored:
            removed_tables = [f"{folder}/{name}" for name in result.removed_tables or ()]
            for location in [folder] if is_discarded else removed_tables:
                files.delete(location)


def touch(files: Files, folder: str) -> None:
    """Note that a run is at work in its folder, unless that was noted a short while ago."""
    last = read_summary(files, folder, _LastUse)
    if last is None or abs(ledger.now() - last.at) > _BETWEEN_TOUCHES:
        write_summary(files, folder, _LastUse(at=ledger.now()))


def expire_folders(
    engine: sa.Engine, files: Files, dag_folder: str, idle_days: int, result_days: int
) -> int:
    """Delete a DAG's overdue run folders, and its idle ones except those of the latest results."""
    with engine.connect() as connection:
        shown = ledger.results(connection, runs.c.status == Status.PUBLISHED)
    latest = {each.output: each.folder for each in reversed(shown)}.values()
    limit = overdue_before(result_days)

    def is_old(folder: str) -> bool:
        touched = read_summary(files, folder, _LastUse) if files.names(folder) else None
        if touched is None:
            return False  # a folder that no run ever used is not ours
        idle = ledger.now() - touched.at
        if folder not in latest and idle > timedelta(days=idle_days):
            return True
        export = read_summary(files, folder, ExportSummary)
        previous = read_summary(files, folder, PreviousSummary)
        read_times = (each.read_at for each in (export, previous) if each and each.read_at)
        return idle > _ACTIVE_WITHIN and min([touched.at, *read_times]) < limit

    removed = 0
    for day in (f"{dag_folder}/{name}" for name in files.names(dag_folder)):
        folders = [f"{day}/{name}" for name in files.names(day)]
        old = list(filter(is_old, folders))
        for folder in old:
            files.delete(folder)
        if old and not files.names(day):
            files.delete(day)
        removed += len(old)
    return removed

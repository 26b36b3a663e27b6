"""Removing old results and old run folders.

Age counts from when something was last written, not from its day, so a day that was just
backfilled is new.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from peakflow.results import ledger, outputs
from peakflow.results.ledger_tables import Status, parts, runs
from peakflow.results.parquet import result_folder, write_index
from peakflow.results.tables import FindKind
from peakflow.storage.files import Files, model_of
from peakflow.storage.summary_files import read_summary, write_summary
from peakflow.store.database import exclusive
from peakflow.summaries import Summary

_KEPT_DAYS = 2  # the latest, and the one that a rollback falls back to
_FINISHED = (Status.PUBLISHED, Status.REPLACED, Status.WITHDRAWN)
_LONGEST_WRITE = timedelta(days=2)  # well past the time that a task is allowed


@dataclass(frozen=True, kw_only=True)
class _LastUse(Summary):
    step = "touched"
    at: datetime


def expire_results(
    engine: sa.Engine, files: Files, root: str, output: str, days: int, find_kind: FindKind
) -> int:
    """Take an output's old results out of the views, then delete their rows and models."""
    mine, old = runs.c.output == output, runs.c.changed_at < ledger.now() - timedelta(days=days)
    with exclusive(engine) as connection:
        if outputs.owner(connection, output) is None:
            return 0
        tables = outputs.tables_of(connection, output, find_kind)
        kept = [each.result_id for each in ledger.published(connection, output)[:_KEPT_DAYS]]
        finished = runs.c.status.in_(_FINISHED)
        ledger.mark(connection, Status.EXPIRED, mine, old, finished, runs.c.result_id.not_in(kept))
        stalled = runs.c.changed_at < ledger.now() - max(timedelta(days=days), _LONGEST_WRITE)
        ledger.mark(connection, Status.ABANDONED, mine, stalled, runs.c.status == Status.WRITING)
        dead = runs.c.status.in_([Status.EXPIRED, Status.ABANDONED])
        with_rows = runs.c.result_id.in_(sa.select(parts.c.result_id))
        removed = ledger.results(connection, mine, dead, with_rows)
    write_index(engine, files, root, output, find_kind)
    for result in removed:
        files.delete(model_of(root, result.result_id))
        if result.parquet_folder:
            files.delete(result_folder(root, output, result.result_id))
        with engine.begin() as connection:
            for table in (parts, *tables.metadata.tables.values()):
                connection.execute(table.delete().where(table.c.result_id == result.result_id))
    return len(removed)


def expire_table(
    engine: sa.Engine,
    files: Files,
    root: str,
    output: str,
    name: str,
    days: int,
    find_kind: FindKind,
) -> int:
    """Delete one table's rows of an output's old results, and leave the rest of each."""
    old = runs.c.changed_at < ledger.now() - timedelta(days=days)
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
            connection.execute(table.delete().where(table.c.result_id == result.result_id))
            removed = [*(result.removed_tables or ()), name]
            mine = runs.c.result_id == result.result_id
            connection.execute(runs.update().where(mine).values(removed_tables=removed))
        if result.parquet_folder:
            write_index(engine, files, root, output, find_kind)
            files.delete(f"{result_folder(root, output, result.result_id)}/{name}")
    return len(due)


def touch(files: Files, folder: str) -> None:
    """Note that a run is at work in its folder."""
    write_summary(files, folder, _LastUse(at=ledger.now()))


def expire_folders(engine: sa.Engine, files: Files, dag_folder: str, days: int) -> int:
    """Delete a DAG's old run folders, but not that of any output's latest result."""
    with engine.connect() as connection:
        shown = ledger.results(connection, runs.c.status == Status.PUBLISHED)
    latest = {each.output: each.folder for each in reversed(shown)}.values()
    cutoff, removed = ledger.now() - timedelta(days=days), 0
    for day in (f"{dag_folder}/{name}" for name in files.names(dag_folder)):
        folders = [f"{day}/{name}" for name in files.names(day)]
        old = [each for each in folders if each not in latest and _idle(files, each, cutoff)]
        for folder in old:
            files.delete(folder)
        if old and not files.names(day):
            files.delete(day)
        removed += len(old)
    return removed


def _idle(files: Files, folder: str, since: datetime) -> bool:
    """Whether no run has used the folder since then. One that none ever used is not ours."""
    touched = read_summary(files, folder, _LastUse) if files.names(folder) else None
    return touched is not None and touched.at < since

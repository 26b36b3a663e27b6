"""Reading the ledger, and moving results from one status to the next."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.errors import InputError, choices
from peakflow.results import ledger_tables
from peakflow.results.ledger_tables import Status, runs
from peakflow.store.database import exclusive

Result = sa.Row[Any]  # a row of `peakflow_runs`
LINKED_ROWS = "linked_rows"  # in a result's metrics, the rows of each table that refers to its rows


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def results(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Sequence[Result]:
    """Return the results that meet the conditions, newest day first."""
    if not ledger_tables.exists(connection):
        return []
    order = runs.c.day.desc(), runs.c.started_at.desc()
    return connection.execute(runs.select().where(*conditions).order_by(*order)).all()


def published(connection: sa.Connection, output: str) -> Sequence[Result]:
    return results(connection, runs.c.output == output, runs.c.status == Status.PUBLISHED)


def last_published(connection: sa.Connection, output: str, day: date) -> Result | None:
    """Return the published result for `day`, or else for the newest day before it."""
    return next((each for each in published(connection, output) if each.day <= day), None)


def mark(
    connection: sa.Connection, status: Status, *conditions: sa.ColumnElement[bool], **values: Any
) -> int:
    """Give results a status, and return how many there were."""
    update = runs.update().where(*conditions).values(status=status, changed_at=now(), **values)
    return connection.execute(update).rowcount


def abandon(connection: sa.Connection, request: Request) -> None:
    """Mark as abandoned the results that a run began to write and will not finish."""
    if ledger_tables.exists(connection):
        mark(connection, Status.ABANDONED, runs.c.status == Status.WRITING, of_run(request))


def of_run(request: Request) -> sa.ColumnElement[bool]:
    return sa.and_(
        runs.c.dag_id == request.dag_id,
        runs.c.task_group == request.task_group,
        runs.c.run_id == request.run_id,
    )


def find_published(connection: sa.Connection, which: str, day: date | None) -> Result | None:
    """Return the published result with this id, or the latest one of the output of this name."""
    shown = results(connection, runs.c.status == Status.PUBLISHED)
    named = (each for each in shown if which in (each.result_id, each.output))
    return next((each for each in named if day in (None, each.day)), None)


def roll_back(
    engine: sa.Engine,
    which: str,
    day: date | None,
    prepare: Callable[[sa.Connection, Result, Result], None] = lambda *_: None,
) -> tuple[Result, Result | None]:
    """Withdraw a result, given its id or its output, and restore the result that it replaced.

    Before anything changes, `prepare` is given the withdrawn result and the one that will be shown
    in its place. Returns the withdrawn result and the one that is now the output's latest.
    """
    with exclusive(engine) as connection:
        result = find_published(connection, which, day)
        if result is None:
            shown = results(connection, runs.c.status == Status.PUBLISHED)
            raise InputError(
                f"No published result {which!r}{f' for {day}' if day else ''}. Name a result id "
                f"from `peakflow runs`, or an output: {choices(sorted({r.output for r in shown}))}."
            )
        before = runs.c.result_id == result.replaces, runs.c.status == Status.REPLACED
        latest, *earlier = published(connection, result.output)
        is_latest = latest.result_id == result.result_id
        if returning := results(connection, *before) or (earlier if is_latest else []):
            prepare(connection, result, returning[0])
        mark(connection, Status.WITHDRAWN, runs.c.result_id == result.result_id)
        mark(connection, Status.PUBLISHED, *before)
        return result, next(iter(published(connection, result.output)), None)

"""A SQLite connection that waits a long time for a lock, and logs that it is waiting."""

import logging
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

QUIET_WAIT = 1  # seconds; a shorter wait is not worth a line
_PATIENCE = 600  # seconds; publishing a large result holds the lock for minutes
_PAUSE = 0.05  # seconds between tries, since some statements fail without waiting

log = logging.getLogger("peakflow")
T = TypeVar("T")


class PatientConnection(sqlite3.Connection):
    def cursor(self) -> sqlite3.Cursor:  # type: ignore[override]
        return super().cursor(_PatientCursor)

    def commit(self) -> None:
        _when_unlocked(super().commit)


class _PatientCursor(sqlite3.Cursor):
    def execute(self, *arguments: Any) -> Any:
        return _when_unlocked(partial(super().execute, *arguments))

    def executemany(self, *arguments: Any) -> Any:
        # The first row takes the lock, so a second try repeats no row.
        return _when_unlocked(partial(super().executemany, *arguments))


def _when_unlocked(action: Callable[[], T]) -> T:
    started, told = time.monotonic(), False
    while True:
        try:
            return action()
        except sqlite3.OperationalError as error:
            waited = time.monotonic() - started
            is_busy = error.sqlite_errorcode in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)
            if not is_busy or waited > _PATIENCE:
                raise
        if waited >= QUIET_WAIT and not told:
            log.warning(
                "Waiting up to %d minutes for another program's lock on the SQLite database.",
                _PATIENCE // 60,
            )
            told = True
        time.sleep(_PAUSE)

"""Lets Airflow create a backfill on SQLite while its scheduler is writing.

Airflow opens a savepoint, reads, and then writes. If another process has written in between,
SQLite fails at once with "database is locked", whatever its timeout. A transaction that takes
the write lock at its start waits for it instead.
"""

import sqlite3
from typing import Any


class _Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> "_Cursor":
        if sql.startswith("SAVEPOINT") and not self.connection.in_transaction:
            super().execute("BEGIN IMMEDIATE")
        return super().execute(sql, parameters)


class _Connection(sqlite3.Connection):
    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)


CONNECT_ARGS = {"factory": _Connection}

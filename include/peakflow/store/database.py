"""Connecting to SQLite, PostgreSQL, MySQL or MariaDB."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

_SQLITE_PATIENCE = 600  # seconds to wait for its one writer
_LOCK = 0x7065616B  # "peak"


def connect(url: str) -> sa.Engine:
    """An engine that keeps no connection open between uses, and no value in its errors."""
    options: dict[str, object]
    match sa.make_url(url).get_backend_name():
        case "sqlite":
            options = {"timeout": _SQLITE_PATIENCE}
        case "postgresql":
            options = {"connect_timeout": 20, "client_encoding": "utf8"}
        case _:
            options = {
                "connect_timeout": 20,
                "charset": "utf8mb4",
                "init_command": "SET time_zone = '+00:00', net_write_timeout = 3600",
            }
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, connect_args=options)


@contextmanager
def exclusive(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that waits for every other `exclusive` one on this database."""
    with engine.begin() as connection:
        match engine.dialect.name:
            case "sqlite":
                _turn_on_write_ahead_log(connection)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            case "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            case _:
                # Held until the connection closes, since MySQL commits at each CREATE.
                if not connection.scalar(sa.select(sa.func.get_lock("peakflow", 3600))):
                    raise TimeoutError("Waited an hour for the database lock 'peakflow'.")
        yield connection


def _turn_on_write_ahead_log(connection: sa.Connection) -> None:
    """So that readers go on while a result is written. For this, SQLite waits for no writer."""
    deadline = time.monotonic() + _SQLITE_PATIENCE
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except sa.exc.OperationalError as error:
            if "database is locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)

"""Connecting to SQLite, PostgreSQL, MySQL or MariaDB."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from peakflow.store.mysql_tls import tls_arguments
from peakflow.store.sqlite import QUIET_WAIT, PatientConnection

# These databases can also hold results. Any other is read through its Airflow provider.
OWN_DIALECTS = ("sqlite", "postgresql", "mysql")
NO_TIMEOUT = "SET LOCAL statement_timeout = 0"

CONNECT_TIMEOUT = 20  # seconds, unless the URL has its own
_LOCK = 0x7065616B  # "peak"
# A site's own `sql_select_limit` would silently cut a table short.
_MYSQL_SESSION = (
    f"SET time_zone = '+00:00', net_write_timeout = 3600, sql_select_limit = {2**64 - 1}"
)


def connect(url: str) -> sa.Engine:
    """Return an engine that keeps no idle connection, and shows no values in its errors."""
    address = sa.make_url(url)
    timeout = {} if "connect_timeout" in address.query else {"connect_timeout": CONNECT_TIMEOUT}
    options: dict[str, Any]
    isolation: Any = None  # the database's own
    match address.get_backend_name():
        case "sqlite":
            options = {"timeout": QUIET_WAIT, "factory": PatientConnection}
        case "postgresql":
            options = {**timeout, "client_encoding": "utf8"}
            if address.get_driver_name() == "psycopg":
                options["prepare_threshold"] = None  # a pooler may not keep prepared statements
            # At a higher level, a transaction that waited for the lock would see the older rows.
            isolation = "READ COMMITTED"
        case _:
            options = {
                **timeout,
                **tls_arguments(address.query),
                "charset": "utf8mb4",
                "init_command": _MYSQL_SESSION,
            }
            if address.password:
                options["password"] = address.password.encode()  # PyMySQL would try Latin-1
            tls = [name for name in address.query if name.startswith("ssl_")]
            address = address.difference_update_query(tls)
    return sa.create_engine(
        address,
        poolclass=sa.NullPool,
        hide_parameters=True,
        connect_args=options,
        isolation_level=isolation,
        enable_from_linting=False,  # on MySQL, it warns that any chain of joins is a cross join
    )


def allow_long_statements(connection: sa.Connection) -> None:
    """Lift PostgreSQL's `statement_timeout` until the end of the transaction, as `pg_dump` does."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(NO_TIMEOUT)


@contextmanager
def exclusive(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Open a transaction that waits for every other `exclusive` transaction on this database."""
    with engine.begin() as connection:
        allow_long_statements(connection)
        match engine.dialect.name:
            case "sqlite":
                # With a write-ahead log, readers go on while a result is written. The mode is
                # stored in the file, so it is set only in a file that peakflow creates.
                if not connection.exec_driver_sql("PRAGMA page_count").scalar():
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            case "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            case _:
                # Held until the connection closes, since MySQL commits at each CREATE.
                if not connection.scalar(sa.select(sa.func.get_lock("peakflow", 3600))):
                    raise TimeoutError("Waited an hour for the database lock 'peakflow'.")
        yield connection

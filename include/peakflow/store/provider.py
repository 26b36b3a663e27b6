"""Reaching any other kind of database through the hook of its Airflow provider.

Hooks log in by keys, tokens and roles that no URL can hold. So a job's driver, which runs on the
Airflow worker, calls the hook itself. Executors never do.
"""

import copy
import json
from typing import Any

import sqlalchemy as sa

from peakflow.errors import InputError

CONNECTION = "source_connection"  # its key among a job's secrets

# The engine that these hooks make may log in otherwise than the hook does: without TLS, a token or
# a role. So the hook opens each connection, and SQLAlchemy gets only the dialect for its driver.
_DIALECTS = {
    "clickhouse": "clickhousedb",
    "mssql": "mssql+pymssql",
    "oracle": "oracle+oracledb",
    "redshift": "redshift+redshift_connector",
    "snowflake": "snowflake",
    "trino": "trino",
}


def engine(connection: Any) -> sa.Engine:
    """Return a SQLAlchemy engine for an Airflow connection."""
    from airflow.sdk.exceptions import AirflowException

    name = f"The connection {connection.conn_id!r} has the type {connection.conn_type!r}"
    try:
        hook = connection.get_hook()
    except (AirflowException, ImportError) as error:
        raise InputError(f"{name}. Install its Airflow provider: {error}") from None
    if not hasattr(hook, "get_sqlalchemy_engine"):
        raise InputError(f"{name}, whose provider has no SQLAlchemy engine.")
    try:
        return _engine(connection, hook)
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise InputError(f"{name}. Install its SQLAlchemy dialect: {error}") from None


def _engine(connection: Any, hook: Any) -> sa.Engine:
    options = {"poolclass": sa.NullPool, "hide_parameters": True}
    if connection.conn_type == "gcpbigquery":  # the hook's own engine impersonates nobody
        client = hook.get_client(hook.project_id, hook.location)
        url = f"bigquery://{client.project}?user_supplied_client=True"
        return sa.create_engine(url, connect_args={"client": client}, **options)
    if connection.conn_type not in _DIALECTS:
        return hook.get_sqlalchemy_engine(options)
    if connection.conn_type == "trino" and "schema" in connection.extra_dejson:
        hook.get_connection = lambda _: _as_in_trinos_uri(connection)
    place = {"host": connection.host, "port": connection.port, "database": connection.schema}
    address = sa.URL.create(_DIALECTS[connection.conn_type], **place)
    return sa.create_engine(address, creator=lambda: hook.get_conn(), **options)


def _as_in_trinos_uri(connection: Any) -> Any:
    """Return a copy of the connection whose field `schema` is the catalog, as in the hook's URI."""
    extra, same = connection.extra_dejson, copy.copy(connection)
    same.schema = extra["schema"]
    same.extra = json.dumps({"catalog": connection.schema or "hive"} | extra)
    return same

"""Reaching a database that peakflow has no name for, through its Airflow provider's hook.

Hooks log in by keys, tokens and roles that no URL can hold. So a job's driver, which runs on the
Airflow worker, is handed the whole connection and calls the hook itself. Executors never do.
"""

from typing import Any

import sqlalchemy as sa

from peakflow.errors import InputError

_CONN_ID = "peakflow_source"
CONNECTION = f"AIRFLOW_CONN_{_CONN_ID.upper()}"  # the variable that hands it to the driver


def engine(connection: Any = None) -> sa.Engine:
    """An engine for an Airflow connection, or for the one that this driver was handed."""
    from airflow.sdk import Connection
    from airflow.sdk.exceptions import AirflowException

    connection = connection or Connection.get(_CONN_ID)
    name = f"The connection {connection.conn_id!r} has the type {connection.conn_type!r}"
    try:
        hook = connection.get_hook()
    except (AirflowException, ImportError) as error:
        raise InputError(f"{name}. Install its Airflow provider: {error}") from None
    if not hasattr(hook, "get_sqlalchemy_engine"):
        raise InputError(f"{name}, whose provider has no SQLAlchemy engine.")
    try:
        return hook.get_sqlalchemy_engine({"poolclass": sa.NullPool, "hide_parameters": True})
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise InputError(f"{name}. Install its SQLAlchemy dialect: {error}") from None

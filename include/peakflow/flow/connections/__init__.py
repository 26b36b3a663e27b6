"""Finding Airflow connections, and settling which of them takes the results."""

from urllib.parse import quote

from airflow.sdk import Connection

from peakflow.core.request import DEFAULT_SOURCE_CONN_ID
from peakflow.errors import InputError
from peakflow.flow.airflow_internals import find_connection
from peakflow.flow.connections.databases import database_url
from peakflow.storage.files import locate

DEFAULT_RESULTS_CONN_ID, DEFAULT_SPARK_CONN_ID = "peakflow_results", "spark_default"


class MissingConnectionError(InputError):
    pass


def connection(conn_id: str) -> Connection:
    if (found := find_connection(conn_id)) is None:
        raise MissingConnectionError(
            f"The Airflow connection {conn_id!r} is missing. Add it under Admin > Connections, "
            f"or set AIRFLOW_CONN_{conn_id.upper()}."
        )
    return found


def url_of(conn_id: str) -> str:
    return database_url(connection(conn_id))


def default_results_conn_id(source_conn_id: str = DEFAULT_SOURCE_CONN_ID) -> str:
    """Return `peakflow_results` if the site has that connection, and else the source's."""
    has_own = find_connection(DEFAULT_RESULTS_CONN_ID) is not None
    return DEFAULT_RESULTS_CONN_ID if has_own else source_conn_id


def results_marker(root: str, output: str) -> str:
    """Return the path of the empty file that marks an output as published to `peakflow_results`.

    When a secrets backend fails inside Airflow's API server, a task is told that there is no such
    connection. The marker distinguishes that fault from a site that never had the connection.
    """
    return locate(root, f"_outputs/{quote(output, safe='')}.{DEFAULT_RESULTS_CONN_ID}")

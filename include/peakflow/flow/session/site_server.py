"""A site's own Spark Connect server, which a connection of the type `spark_connect` names."""

from urllib.parse import urlsplit

from airflow.sdk import Connection

from peakflow.core.endpoint import Endpoint
from peakflow.errors import InputError

_PORT = 15002


def site_server(connection: Connection) -> Endpoint | None:
    """Return the site's server, or None if the connection names a master to submit to."""
    if connection.conn_type != "spark_connect":
        return None
    address = urlsplit(f"//{(connection.host or '').rpartition('://')[2]}")
    if not address.hostname or address.path.strip("/") or ";" in address.netloc:
        raise InputError(
            f"The connection {connection.conn_id!r} needs a host such as sc://spark.example, with "
            "nothing after it. Its token is its password."
        )
    return Endpoint(
        host=f"[{address.hostname}]" if ":" in address.hostname else address.hostname,
        port=connection.port or address.port or _PORT,
        token=connection.password or None,
        user=connection.login or None,
        use_ssl=str(connection.extra_dejson.get("use_ssl")).lower() == "true",
    )

"""An Airflow connection as a URL that `store.database.connect` opens without Airflow.

Extras are read as each provider's hook reads them. Only PostgreSQL's hook is called: MySQL's
provider needs a compiler, and the URL from SQLite's hook makes SQLAlchemy ignore `mode=ro`.
"""

import json
import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

import sqlalchemy as sa
from airflow.sdk import Connection
from airflow.sdk.log import mask_secret

from peakflow.errors import InputError, choices
from peakflow.store.mysql_tls import tls_arguments

_SQLITE_EXTRAS = ("mode", "cache", "immutable", "nolock", "psow", "vfs", "modeof")
# These extras are passed on, as are `ssl` and `ssl_*`. Others, such as `cursor`, `client` and
# `charset`, only choose how the hook hands rows to its caller.
_MYSQL_EXTRAS = (
    *("unix_socket", "bind_address", "connect_timeout", "read_timeout", "write_timeout"),
    *("read_default_file", "read_default_group", "program_name", "sql_mode", "collation"),
)


def has_url(connection: Connection) -> bool:
    """Tell whether peakflow opens this database directly, rather than through its provider."""
    return connection.conn_type in _BUILDERS


def database_url(connection: Connection) -> str:
    """Return the connection's URL with its password, and mask the password in Airflow's logs."""
    build = _BUILDERS.get(connection.conn_type or "")
    if build is None:
        raise InputError(
            f"The connection {connection.conn_id!r} has the type {connection.conn_type!r}, which "
            f"peakflow can only read. It writes to: {choices(_BUILDERS)}. Add a connection "
            "'peakflow_results' of such a type for the results."
        )
    try:
        url = build(connection)
    except (ValueError, TypeError) as error:
        raise InputError(f"The connection {connection.conn_id!r}: {error}") from None
    in_query = [str(value) for name, value in url.query.items() if "password" in name]
    for secret in filter(None, [url.password, *in_query]):
        mask_secret([secret, quote(secret, safe=" +"), quote_plus(secret)])
    return url.render_as_string(hide_password=False)


def _sqlite(connection: Connection) -> sa.URL:
    # A URI's path is cut into a host and a schema. An absolute one has no host.
    name = os.path.expandvars(connection.host or "/")
    path = Path(name, (connection.schema or "").lstrip("/")).absolute()
    extras = {key: value for key, value in connection.extra_dejson.items() if key in _SQLITE_EXTRAS}
    if not extras:
        return sa.URL.create("sqlite", database=str(path))
    query = _as_text(extras) | {"uri": "true"}
    return sa.URL.create("sqlite", database=f"file:{quote(str(path))}", query=query)


def _postgres(connection: Connection) -> sa.URL:
    _require("postgres", "psycopg", "adbc_driver_postgresql", "airflow.providers.postgres")
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    # Results are written with psycopg's COPY, whichever driver the connection names.
    hook = PostgresHook(connection=connection, sqlalchemy_scheme="postgresql+psycopg")
    url = hook.sqlalchemy_url
    # The hook gives these to the driver, but leaves them out of its URL.
    extras = {
        key: value
        for key, value in connection.extra_dejson.items()
        if key not in hook.ignored_extra_options
    }
    if (url.host or "").startswith("/"):  # a socket's folder, which a URL's host can't hold
        url, extras = url.set(host=""), {"host": url.host} | extras
    return url.update_query_dict(_as_text(extras))


def _mysql(connection: Connection) -> sa.URL:
    _require("mysql", "pymysql")
    extras = connection.extra_dejson
    if str(extras.get("iam")).lower() == "true":
        raise InputError("peakflow can't log in to MySQL by `iam`. Give it a password.")
    known = {k: v for k, v in extras.items() if k in _MYSQL_EXTRAS or k.startswith("ssl_")}
    query = _as_text(_mysql_ssl(extras.get("ssl"))) | _as_text(known)
    tls_arguments(query)  # refuses wrong TLS options here, so the error names the connection
    return sa.URL.create(
        "mysql+pymysql",
        username=connection.login,
        password=connection.password,
        host=connection.host,
        port=connection.port,
        database=connection.schema,
        query=query,
    )


def _mysql_ssl(ssl: Any) -> dict[str, Any]:
    """Convert the extra `ssl`, which is JSON in a connection's URI, to `ssl_*` options."""
    ssl = json.loads(ssl) if ssl and isinstance(ssl, str) else ssl
    if not ssl:
        return {}
    if ssl is True:
        return {"ssl_mode": "REQUIRED"}
    # As in MySQL's own client, an authority alone asks for no check of the host's name.
    options = {"check_hostname": False} | dict(ssl)
    options["key_password"] = options.pop("password", None)
    if not options.keys() & {"ca", "capath"}:
        options.setdefault("mode", "VERIFY_IDENTITY" if options["check_hostname"] else "REQUIRED")
    return {f"ssl_{name}": value for name, value in options.items()}


def _as_text(extras: Mapping[str, Any]) -> dict[str, str]:
    """Convert extras to text. Booleans become 1 and 0, since not every driver reads `True`."""
    return {
        key: str(int(value) if isinstance(value, bool) else value)
        for key, value in extras.items()
        if value not in (None, "")
    }


def _require(extra: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise InputError(f"{module} is missing: install peakflow's `{extra}` extra.")


_BUILDERS = {"sqlite": _sqlite, "postgres": _postgres, "mysql": _mysql, "mariadb": _mysql}

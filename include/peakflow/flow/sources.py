"""Reaching a run's source: a database, a warehouse behind its provider, or a lake."""

import os
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.flow import preflight
from peakflow.flow.connections import connection
from peakflow.flow.databases import database_url, has_url
from peakflow.flow.storage import files_for
from peakflow.request import SOURCE_URL, Request
from peakflow.store import provider
from peakflow.store.database import connect
from peakflow.store.export_plan import ExportPlan
from peakflow.store.table import is_hive_table, is_in_lake, lake_name

_LONGEST_NAME = 255  # as the ledger stores it
# A server, a database of the metastore's own, or a stand-in such as AWS Glue.
_METASTORE = re.compile(
    r"hive\.metastore\.(uris|client\.factory\.class)|javax\.jdo\.option\.ConnectionURL"
)
_SERVER = re.compile(r"thrift://([^\s:,<]+):(\d+)")
_SECONDS_TO_ANSWER = 5


def source_engine(conn_id: str) -> sa.Engine:
    source = connection(conn_id)
    return connect(database_url(source)) if has_url(source) else provider.engine(source)


def source_secrets(request: Request) -> dict[str, str]:
    """What the export's driver needs in its environment."""
    if is_in_lake(request.settings.table):
        return {}
    source = connection(request.source_conn_id)
    if has_url(source):
        return {SOURCE_URL: database_url(source)}
    return {provider.CONNECTION: source.as_json()}


def find_source(request: Request) -> str:
    """Check as much of the table as can be seen without Spark, and return its own name."""
    if not is_in_lake(request.settings.table):
        return ExportPlan.of(source_engine(request.source_conn_id), request).rows.source.name
    names = list(map(lake_name, request.settings.tables))
    if len(names[0]) > _LONGEST_NAME:
        raise InputError(f"table may have at most {_LONGEST_NAME} characters.")
    for name in filterfalse(is_hive_table, names):
        if not files_for(name).names(name):
            raise InputError(f"{name} is no folder, or is empty. Name a folder of Parquet files.")
    return names[0]


def hive_conf(request: Request, conf: Mapping[str, str]) -> dict[str, str]:
    """What the export needs in Spark's conf, besides this."""
    if not any(map(is_hive_table, request.settings.tables)):
        return {}
    if not _metastore_setting(conf):  # Spark would make an empty one in the working folder
        raise InputError(
            "No Hive metastore is configured. Put hive-site.xml in SPARK_CONF_DIR or "
            "HADOOP_CONF_DIR, or set spark.hadoop.hive.metastore.uris in spark_conf."
        )
    return {"spark.sql.catalogImplementation": "hive"}


def check_metastore(conf: Mapping[str, str]) -> str | None:
    """The first of the Hive metastore's servers that answers. None if the site has none."""
    if not (setting := _metastore_setting(conf)):
        return None
    servers = _SERVER.findall(setting)
    for host, port in servers:
        with suppress(OSError), socket.create_connection((host, int(port)), _SECONDS_TO_ANSWER):
            return f"{host}:{port}"
    if servers:
        raise ConnectionError(f"No answer from {choices(map(':'.join, servers))}.")
    return "configured, with no server to ask"


def metastore_address(conf: Mapping[str, str]) -> str | None:
    """The host and port of the Hive metastore's first server, if it has one."""
    server = _SERVER.search(_metastore_setting(conf) or "")
    return ":".join(server.groups()) if server else None


def _metastore_setting(conf: Mapping[str, str]) -> str | None:
    """The text from which Spark will learn of a Hive metastore, if there is one."""
    own = os.environ.get("SPARK_CONF_DIR") or preflight.spark_home() / "conf"
    folders = filter(None, [own, *map(os.environ.get, ("HADOOP_CONF_DIR", "YARN_CONF_DIR"))])
    files = [Path(own, "spark-defaults.conf"), *(Path(each, "hive-site.xml") for each in folders)]
    texts = [str(conf), *(each.read_text(errors="replace") for each in files if each.is_file())]
    return next(filter(_METASTORE.search, texts), None)

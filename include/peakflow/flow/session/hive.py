"""Finding the Hive metastore that Spark will use."""

import os
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from peakflow.core.lake_names import is_hive_table
from peakflow.core.request import Request
from peakflow.errors import InputError, choices
from peakflow.flow.session import preflight

# A server, a database of the metastore's own, or a stand-in such as AWS Glue.
_METASTORE = re.compile(
    r"hive\.metastore\.(uris|client\.factory\.class)|javax\.jdo\.option\.ConnectionURL"
)
_SERVER = re.compile(r"thrift://([^\s:,<]+):(\d+)")
_SECONDS_TO_ANSWER = 5


def hive_conf(request: Request, conf: Mapping[str, str]) -> dict[str, str]:
    """Return the extra Spark settings that a run needs if it reads a Hive table."""
    if not any(map(is_hive_table, getattr(request.settings, "tables", ()))):
        return {}
    if not _metastore_setting(conf):  # Spark would make an empty one in the working folder
        raise InputError(
            "No Hive metastore is configured. Put hive-site.xml in SPARK_CONF_DIR or "
            "HADOOP_CONF_DIR, or set spark.hadoop.hive.metastore.uris in spark_conf."
        )
    return {"spark.sql.catalogImplementation": "hive"}


def check_metastore(conf: Mapping[str, str]) -> str | None:
    """Return the first Hive metastore server that answers, or None if the site has no metastore."""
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
    """Return the host and port of the Hive metastore's first server, if it has one."""
    server = _SERVER.search(_metastore_setting(conf) or "")
    return ":".join(server.groups()) if server else None


def _metastore_setting(conf: Mapping[str, str]) -> str | None:
    """Return the text of the conf or the file that configures a Hive metastore, if any does."""
    own = preflight.spark_conf_folder()
    folders = filter(None, [own, *map(os.environ.get, ("HADOOP_CONF_DIR", "YARN_CONF_DIR"))])
    files = [Path(own, "spark-defaults.conf"), *(Path(each, "hive-site.xml") for each in folders)]
    texts = [str(conf), *(each.read_text(errors="replace") for each in files if each.is_file())]
    return next(filter(_METASTORE.search, texts), None)

"""Check that an `hdfs://` URI is on the cluster that a WebHDFS connection leads to.

Spark follows the URI and Airflow the connection. Were they two clusters, Airflow would read and
delete the same path on the wrong one.
"""

import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

from airflow.sdk import Connection

from peakflow.errors import InputError

HADOOP_CONF_VARIABLES = ("HADOOP_CONF_DIR", "YARN_CONF_DIR")


def servers_of(connection: Connection) -> list[str]:
    """Return each NameNode's `host:port`. With high availability, commas separate the hosts."""
    port = f":{connection.port}" if connection.port else ""
    hosts = _listed(connection.host or "")
    return [host if urlsplit(f"//{host}").port else f"{host}{port}" for host in hosts]


def hosts_of(connection: Connection) -> list[str]:
    return [_host(server) for server in servers_of(connection)]


def check_all_are_listed(location: str, connection: Connection) -> None:
    """Refuse a connection that omits a NameNode, unless `hdfs_hosts` marks it as a gateway."""
    name_service = urlsplit(location).hostname or ""
    namenodes = _namenodes_of(name_service)
    if len(namenodes) > len(hosts_of(connection)) and "hdfs_hosts" not in connection.extra_dejson:
        raise InputError(
            f"hdfs://{name_service} has {len(namenodes)} NameNodes, and the connection "
            f"{connection.conn_id!r} lacks some. Set its host to {','.join(namenodes)}."
        )


def check_host(authority: str, connection: Connection) -> None:
    """Refuse a URI's `host:port` unless it is the connection's. `hdfs:///path` names no host."""
    host, hosts = _host(authority), hosts_of(connection)
    known = [*hosts, *_listed(connection.extra_dejson.get("hdfs_hosts", ""))]
    if not host or host in known:
        return
    namenodes = _namenodes_of(host) or [host]
    if set(namenodes).isdisjoint(known) and _addresses(namenodes).isdisjoint(_addresses(hosts)):
        raise InputError(
            f"hdfs://{authority} is not the HDFS of the connection {connection.conn_id!r}, which "
            f"leads to {', '.join(hosts)}. Correct one of them. If they are one cluster, add "
            f'{{"hdfs_hosts": "{host}"}} to the connection\'s extra.'
        )


def _namenodes_of(name_service: str) -> list[str]:
    """Return the hosts behind a name service, from the hdfs-site.xml that Spark reads."""
    folders = filter(None, map(os.environ.get, (*HADOOP_CONF_VARIABLES, "SPARK_CONF_DIR")))
    key = f"dfs.namenode.rpc-address.{name_service}."
    addresses = dict.fromkeys(
        entry.findtext("value", "").strip()
        for folder in folders
        for file in Path(folder).glob("hdfs-site.xml")
        for entry in ElementTree.parse(file).iter("property")
        if f"{entry.findtext('name', '').strip().lower()}.".startswith(key)
    )
    return [_host(address) for address in addresses]


def _addresses(hosts: Iterable[str]) -> set[object]:
    found: set[object] = set()
    for host in hosts:
        with suppress(socket.gaierror):
            found.update(address[0] for *_, address in socket.getaddrinfo(host, None))
    return found


def _host(authority: str) -> str:
    return urlsplit(f"//{authority}").hostname or ""


def _listed(names: str) -> list[str]:
    return names.lower().replace(",", " ").split()

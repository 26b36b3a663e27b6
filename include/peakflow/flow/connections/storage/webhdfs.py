"""Small files on HDFS, through a `webhdfs` connection.

The provider's hook is not used: it waits for ever, takes any certificate by default, and
reports every error of a NameNode as "no valid server". Its connection fields mean the same here.
"""

import io
import logging
import re
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import hdfs
import requests
from airflow.sdk import Connection
from requests.adapters import HTTPAdapter, Retry

from peakflow.errors import InputError, error_line
from peakflow.flow.connections import kerberos
from peakflow.flow.connections.storage.hdfs_hosts import (
    check_all_are_listed,
    check_host,
    hosts_of,
    servers_of,
)
from peakflow.storage.files import draft_of

T = TypeVar("T")

logging.getLogger("hdfs").setLevel(logging.ERROR)  # it would log every call

_TIMEOUT_SECONDS = 30
# In a failover, no NameNode is active until the old one is fenced and the new one has caught up.
_FAILOVER_SECONDS = 90
_SECONDS_BETWEEN_ROUNDS = 2
# With Kerberos, the URL of a DataNode holds a token that is as good as a ticket.
_TOKEN = re.compile(r"(?<=delegation=)[\w-]+")
# A busy server gets 7 seconds in all. A longer outage is left to the task's own retries.
_WHILE_UNAVAILABLE = Retry(
    total=4,
    connect=0,
    read=False,
    other=0,
    backoff_factor=0.5,
    status_forcelist=[HTTPStatus.SERVICE_UNAVAILABLE],
    allowed_methods=None,
    respect_retry_after_header=False,
    raise_on_status=False,
)
# HDFS answers 403 to most faults, so the exception's name tells them apart.
_ASK_THE_NEXT_NAMENODE = ("StandbyException", "RetriableException")
# A NameNode that has just restarted says this to a write, before it would say that it is standby.
_KNOWS_NO_DATANODE = "Failed to find datanode"
_ERRORS: dict[tuple[int, str | None], type[OSError]] = {
    (HTTPStatus.NOT_FOUND, "FileNotFoundException"): FileNotFoundError,
    (HTTPStatus.FORBIDDEN, "AccessControlException"): PermissionError,
    (HTTPStatus.FORBIDDEN, "SecurityException"): PermissionError,
    (HTTPStatus.FORBIDDEN, None): PermissionError,
}


class WebHdfsFiles:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._servers = connection, servers_of(connection)
        self._client = _client(connection, self._servers)

    def read(self, location: str) -> bytes:
        def read(path: str) -> bytes:
            with self._client.read(path) as reader:
                return reader.read()

        return self._through_failover(read, self._path(location))

    def tail(self, location: str, length: int) -> bytes:
        def tail(path: str) -> bytes:
            with self._client.read(path, self._client.status(path)["length"] - length) as reader:
                return reader.read()

        return self._through_failover(tail, self._path(location))

    def write(self, location: str, content: bytes) -> None:
        path = self._path(draft := draft_of(location))
        # The content is streamed, or the timeout would apply to the whole of a large file.
        self._through_failover(
            lambda: self._client.write(path, io.BytesIO(content), overwrite=True)
        )
        self._replace(draft, location)

    def rename(self, source: str, target: str) -> None:
        self._through_failover(self._client.makedirs, self._path(target).rpartition("/")[0])
        self._replace(source, target)

    def _replace(self, source: str, target: str) -> None:
        old, new = self._path(source), self._path(target)
        try:
            if not self._through_failover(self._move_over, old, new):
                self._through_failover(self._client.status, old)
                self._through_failover(self._client.delete, new)
                self._through_failover(self._client.rename, old, new)
        except (hdfs.HdfsError, FileNotFoundError):
            # A NameNode may have renamed the file, and died before it could answer.
            if self.sizes(source) or not self.sizes(target):
                raise

    def _move_over(self, old: str, new: str) -> bool:
        """Try to replace a file atomically. HttpFS returns False if the target exists."""
        destination = self._client.resolve(new)
        answer = self._client._rename(old, destination=destination, renameoptions="OVERWRITE")
        return not answer.content or answer.json()["boolean"]

    def names(self, location: str) -> list[str]:
        return sorted(filter(None, self._listing(location)))

    def sizes(self, location: str) -> dict[str, int]:
        own_name = location.rpartition("/")[2]
        return {name or own_name: size for name, size in self._listing(location).items()}

    def _listing(self, location: str) -> dict[str, int]:
        """Ask once for the sizes of a folder's entries. A file lists as itself, with no name."""
        try:
            answer = self._through_failover(self._client._list_status, self._path(location))
        except FileNotFoundError:
            return {}
        entries = answer.json()["FileStatuses"]["FileStatus"]
        return {each["pathSuffix"]: each["length"] for each in entries}

    def delete(self, location: str) -> None:
        path = self._path(location)
        self._through_failover(lambda: self._client.delete(path, recursive=True))

    def _path(self, location: str) -> str:
        authority, _, path = location.removeprefix("hdfs://").partition("/")
        check_host(authority, self._connection)
        return f"/{path}"

    def _through_failover(self, call: Callable[..., T], *arguments: str) -> T:
        """Make a call, and repeat it while a failover leaves no NameNode active."""
        deadline = time.monotonic() + _FAILOVER_SECONDS
        while True:
            try:
                return call(*arguments)
            except (hdfs.HdfsError, requests.ConnectionError, requests.Timeout) as error:
                if len(self._servers) == 1 or not self._may_be_failover(error):
                    raise
                if time.monotonic() >= deadline:
                    raise ConnectionError(
                        f"No NameNode of {', '.join(self._servers)} has been active for "
                        f"{_FAILOVER_SECONDS} seconds. The last answer: {error_line(error)}"
                    ) from None
            time.sleep(_SECONDS_BETWEEN_ROUNDS)

    def _may_be_failover(self, error: Any) -> bool:
        if isinstance(error, hdfs.HdfsError):
            return error.exception in _ASK_THE_NEXT_NAMENODE
        is_namenode = error.request and urlsplit(error.request.url).netloc in self._servers
        return bool(is_namenode) and not isinstance(error, requests.exceptions.SSLError)


def check_failover(connection: Connection, location: str) -> str | None:
    """Return the NameNodes' states if there are several. Fail if one is down or none is active."""
    check_all_are_listed(location, connection)
    if len(servers := servers_of(connection)) < 2:
        return None
    states = {server: _state(_client(connection, [server])) for server in servers}
    found = ", ".join(f"{server} is {state}" for server, state in states.items())
    if "active" not in states.values() or "down" in states.values():
        raise ConnectionError(f"{found}.")
    return found


def _state(client: hdfs.Client) -> str:
    try:
        client.status("/")
    except hdfs.HdfsError:
        return "standby"
    except requests.exceptions.SSLError:
        raise
    except (requests.ConnectionError, requests.Timeout):
        return "down"
    return "active"


def _client(connection: Connection, servers: list[str]) -> hdfs.Client:
    scheme = "https" if _flag(connection.extra_dejson.get("use_ssl")) else "http"
    urls = [f"{scheme}://{server}/{connection.schema or ''}" for server in servers]
    options = {"url": ";".join(urls), "session": _Session(connection), "timeout": _TIMEOUT_SECONDS}
    if kerberos.is_on():
        return hdfs.Client(**options)
    return hdfs.InsecureClient(user=connection.login, **options)


class _Session(requests.Session):
    """Retries while the server is unavailable, and raises an error that names any bad answer."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        extra = connection.extra_dejson
        self.verify = True if extra.get("verify") in (None, "") else _flag(extra["verify"])
        if cert := extra.get("cert"):
            self.cert = (cert, extra["key"]) if extra.get("key") else cert
        self._namenodes = hosts_of(connection)
        if kerberos.is_on():
            self.auth = self._negotiate
        elif connection.password:
            self.auth = (connection.login or "", connection.password)
        self.cookies.update(extra.get("cookies") or {})
        self.headers.update(extra.get("headers") or {})
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=_WHILE_UNAVAILABLE))

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        # Given with each request, or REQUESTS_CA_BUNDLE would overrule the connection.
        options["verify"] = self.verify
        try:
            response = super().request(*arguments, **options)
        except requests.RequestException as error:
            if not _TOKEN.search(str(error)):
                raise
            masked = type(error)(_TOKEN.sub("***", str(error)))
        else:
            if not response.ok:
                _raise_unless_standby(response)
            return response
        raise masked  # outside `except`, so that it is not chained to the error with the token

    def _negotiate(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if (host := urlsplit(request.url or "").hostname) in self._namenodes:
            request.headers["Authorization"] = kerberos.authorization(host)
        return request


def _raise_unless_standby(response: requests.Response) -> None:
    try:
        remote = response.json()["RemoteException"]
    except (ValueError, KeyError):  # the answer of a proxy
        remote = {}
    if remote.get("exception") in _ASK_THE_NEXT_NAMENODE:
        return
    url, detail = urlsplit(response.url), (remote.get("message") or "").partition("\n")[0]
    if "Negotiate" in response.headers.get("WWW-Authenticate", "") and not kerberos.is_on():
        raise InputError(
            f"WebHDFS at {url.netloc} asks for Kerberos. In Airflow's configuration, set [core] "
            "security = kerberos, and [kerberos] keytab and principal."
        )
    message = (
        f"WebHDFS at {url.netloc} answered {response.status_code} {response.reason} for "
        f"{unquote(url.path).partition('/webhdfs/v1')[2]}. {detail}".rstrip()
    )
    if detail.startswith(_KNOWS_NO_DATANODE):  # at this error, the client asks the next NameNode
        raise requests.ConnectionError(message, request=response.request)
    raise _ERRORS.get((response.status_code, remote.get("exception")), OSError)(message)


def _flag(value: Any) -> Any:
    """Convert the text `true` or `false`, as a connection's URI gives it, to a boolean."""
    return {"true": True, "false": False}.get(str(value).lower(), value)

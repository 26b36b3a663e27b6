"""Small files on HDFS, through a `webhdfs` connection.

The provider's hook is passed over: it waits for ever, takes any certificate by default, and
reports every error of a NameNode as "no valid server". Its connection fields mean the same here.
"""

from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urlsplit

import hdfs
import requests
from airflow.sdk import Connection
from airflow.sdk.configuration import conf
from requests.adapters import HTTPAdapter, Retry

from peakflow.flow.hdfs_hosts import check_host, hosts_of
from peakflow.store.files import draft_of

_TIMEOUT_SECONDS = 30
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
_ERRORS: dict[tuple[int, str | None], type[OSError]] = {
    (HTTPStatus.NOT_FOUND, "FileNotFoundException"): FileNotFoundError,
    (HTTPStatus.FORBIDDEN, "AccessControlException"): PermissionError,
    (HTTPStatus.FORBIDDEN, "SecurityException"): PermissionError,
    (HTTPStatus.FORBIDDEN, None): PermissionError,
}


class WebHdfsFiles:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._client = _client(connection)

    def read(self, location: str) -> bytes:
        with self._client.read(self._path(location)) as reader:
            return reader.read()

    def write(self, location: str, content: bytes) -> None:
        path = self._path(location)
        draft = draft_of(path)
        self._client.write(draft, content)
        self._client.delete(path)
        self._client.rename(draft, path)

    def names(self, location: str) -> list[str]:
        path = self._path(location)
        try:
            is_folder = self._client.status(path)["type"] == "DIRECTORY"
            return sorted(self._client.list(path)) if is_folder else []
        except FileNotFoundError:
            return []

    def delete(self, location: str) -> None:
        self._client.delete(self._path(location), recursive=True)

    def _path(self, location: str) -> str:
        authority, _, path = location.removeprefix("hdfs://").partition("/")
        check_host(authority, self._connection)
        return f"/{path}"


def _client(connection: Connection) -> hdfs.Client:
    scheme = "https" if _flag(connection.extra_dejson.get("use_ssl")) else "http"
    port = f":{connection.port}" if connection.port else ""
    urls = [f"{scheme}://{host}{port}/{connection.schema or ''}" for host in hosts_of(connection)]
    options = {"url": ";".join(urls), "session": _Session(connection), "timeout": _TIMEOUT_SECONDS}
    if conf.get("core", "security", fallback=None) == "kerberos":
        from hdfs.ext.kerberos import KerberosClient

        return KerberosClient(**options)
    return hdfs.InsecureClient(user=connection.login, **options)


class _Session(requests.Session):
    """Retries while the server is unavailable, and raises an error that names any bad answer."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        extra = connection.extra_dejson
        self.verify = True if extra.get("verify") in (None, "") else _flag(extra["verify"])
        if cert := extra.get("cert"):
            self.cert = (cert, extra["key"]) if extra.get("key") else cert
        if connection.password:
            self.auth = (connection.login or "", connection.password)
        self.cookies.update(extra.get("cookies") or {})
        self.headers.update(extra.get("headers") or {})
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=_WHILE_UNAVAILABLE))

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        # Given with each request, or REQUESTS_CA_BUNDLE would overrule the connection.
        options["verify"] = self.verify
        response = super().request(*arguments, **options)
        if not response.ok:
            _raise_unless_standby(response)
        return response


def _raise_unless_standby(response: requests.Response) -> None:
    try:
        remote = response.json()["RemoteException"]
    except (ValueError, KeyError):  # the answer of a proxy
        remote = {}
    if remote.get("exception") in _ASK_THE_NEXT_NAMENODE:
        return
    url, detail = urlsplit(response.url), (remote.get("message") or "").partition("\n")[0]
    raise _ERRORS.get((response.status_code, remote.get("exception")), OSError)(
        f"WebHDFS at {url.netloc} answered {response.status_code} {response.reason} for "
        f"{unquote(url.path).partition('/webhdfs/v1')[2]}. {detail}".rstrip()
    )


def _flag(value: Any) -> Any:
    """In a connection that is given as a URI, true and false are text."""
    return {"true": True, "false": False}.get(str(value).lower(), value)

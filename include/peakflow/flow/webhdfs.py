"""Small files on HDFS, through Airflow's HDFS provider."""

from typing import Any

from airflow.providers.apache.hdfs.hooks.webhdfs import WebHDFSHook

from peakflow.store.files import draft_of

_TIMEOUT = 30  # seconds


class _CarefulHook(WebHDFSHook):
    """The provider waits for ever, and by default takes any certificate."""

    def _get_client(
        self, namenode: str, port: int, login: str, password: str | None, schema: str, extra: dict
    ) -> Any:
        verified = {"verify": True} | extra
        client = super()._get_client(namenode, port, login, password, schema, verified)
        client._timeout = _TIMEOUT
        return client


class WebHdfsFiles:
    def __init__(self, conn_id: str) -> None:
        self._client = _CarefulHook(conn_id).get_conn()

    def read(self, location: str) -> bytes:
        if not self._client.status(_path(location), strict=False):
            raise FileNotFoundError(location)
        with self._client.read(_path(location)) as reader:
            return reader.read()

    def write(self, location: str, content: bytes) -> None:
        draft = _path(draft_of(location))
        self._client.write(draft, content)
        self._client.delete(_path(location))
        self._client.rename(draft, _path(location))

    def names(self, location: str) -> list[str]:
        status = self._client.status(_path(location), strict=False)
        is_folder = status and status["type"] == "DIRECTORY"
        return sorted(self._client.list(_path(location))) if is_folder else []

    def delete(self, location: str) -> None:
        self._client.delete(_path(location), recursive=True)


def _path(location: str) -> str:
    return "/" + location.removeprefix("hdfs://").partition("/")[2]

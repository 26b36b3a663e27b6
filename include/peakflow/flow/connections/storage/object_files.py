"""Small files in object storage, through the file system that an Airflow provider registers."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from airflow.sdk.io import get_fs, has_fs

from peakflow.errors import InputError, error_line
from peakflow.flow.connections import connection
from peakflow.flow.connections.storage.bucket_access import access_by
from peakflow.storage.files import STATE
from peakflow.storage.object_location import AZURE, GCS, S3, ObjectLocation, object_location

logging.getLogger("azure").setLevel(logging.WARNING)  # it would log every call

_PACKAGES = {
    S3: "peakflow's `s3` extra",
    GCS: "apache-airflow-providers-google",
    AZURE: "apache-airflow-providers-microsoft-azure",
}
_CALLS_AT_ONCE = 8  # within the clients' pools of connections


class ObjectFiles:
    def __init__(self, place: ObjectLocation) -> None:
        self._place = place
        self._system = _file_system(place)

    def read(self, location: str) -> bytes:
        with self._path_of(location) as path:
            return self._system.cat_file(path)

    def tail(self, location: str, length: int) -> bytes:
        with self._path_of(location) as path:
            size = self._system.size(path)
            return self._system.cat_file(path, start=size - length, end=size)

    def write(self, location: str, content: bytes) -> None:
        """Write the object directly. It appears atomically, so it needs no temporary name."""
        try:
            with self._path_of(location) as path:
                self._system.pipe_file(path, content)
        except FileNotFoundError:
            raise InputError(f"There is no bucket {self._place.bucket!r}. Create it.") from None

    def names(self, location: str) -> list[str]:
        with suppress(FileNotFoundError), self._path_of(location) as path:
            listed = {name.rstrip("/") for name in self._system.ls(path, detail=False)}
            return sorted(name.removeprefix(f"{path}/") for name in listed - {path})
        return []

    def sizes(self, location: str) -> dict[str, int]:
        with suppress(FileNotFoundError), self._path_of(location) as path:
            return {
                each["name"].rstrip("/").rpartition("/")[2]: each["size"] or 0
                for each in self._system.ls(path, detail=True)
                if each["name"].rstrip("/") != path or _is_file(each)
            }
        return {}

    def rename(self, source: str, target: str) -> None:
        """Copy the object on the server, and then delete the original."""
        with self._path_of(target) as new, self._path_of(source) as old:
            self._system.cp_file(old, new)
            self._remove(old)

    def delete(self, location: str) -> None:
        """Delete objects one by one, since fsspec's `rm` would take `*` and `[` for a pattern.

        Summaries go last, so that retention still recognizes a half-deleted folder as a run's.
        """
        with suppress(FileNotFoundError), self._path_of(location) as path:
            found = self._entries(path)
            folders = {name for name, each in found.items() if each["type"] == "directory"}
            summaries = {name for name in found if name.rpartition("/")[0].endswith(f"/{STATE}")}
            with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
                list(pool.map(self._remove, found.keys() - folders - summaries))
                list(pool.map(self._remove, summaries - folders))
            for folder in sorted(folders, reverse=True):  # some servers have real folders
                self._remove(f"{folder.rstrip('/')}/")

    def _entries(self, path: str) -> dict[str, dict[str, Any]]:
        """List a file, or a folder and its contents. Azure's client cannot `find` a file."""
        if _is_file(entry := self._system.info(path)):
            return {path: entry}
        return self._system.find(path, withdirs=True, detail=True)

    def _remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._system.rm_file(path)

    @contextmanager
    def _path_of(self, location: str) -> Iterator[str]:
        """Yield the location's path, and name the connection in any error."""
        place = object_location(location)
        assert place is not None
        try:
            yield f"{place.bucket.partition('@')[0]}/{place.key}".rstrip("/")
        except FileNotFoundError:
            raise FileNotFoundError(location) from None
        except Exception as error:  # each client has errors of its own
            kind = PermissionError if isinstance(error, PermissionError) else OSError
            raise kind(
                f"The connection {place.conn_id!r} failed on {place.uri}: {error_line(error)}"
            ) from error


def _is_file(entry: dict[str, Any]) -> bool:
    """Tell whether an entry is a file, and not Hadoop's empty marker of a folder."""
    return entry["type"] == "file" and not entry["name"].endswith("/")


def _file_system(place: ObjectLocation) -> Any:
    service = place.service
    missing = InputError(f"{place.uri} is in {service.name}: install {_PACKAGES[service]}.")
    if not has_fs(service.scheme):
        raise missing
    # A provider would take a missing connection, or half a key, for the machine's own identity.
    found = connection(place.conn_id)
    access_by(place, found)
    fields = found.host, found.login, found.password, found.extra
    try:
        return _connect(service.scheme, found.conn_id, place.bucket.partition("@")[2], fields)
    except ImportError:
        raise missing from None


@lru_cache
def _connect(scheme: str, conn_id: str, azure_host: str, fields: tuple[Any, ...]) -> Any:
    """Return a cached client. `fields` is in the cache key, so a changed login gets a new one."""
    options = {}
    if azure_host:  # the provider tells its client of the account in a way that the client ignores
        options["account_name"] = azure_host.partition(".")[0]
        if not connection(conn_id).extra_dejson.get("account_host"):
            options["account_host"] = azure_host.replace(".dfs.", ".blob.", 1)
    system = get_fs(scheme, conn_id, options)
    system.dircache.use_listings_cache = False  # other machines write here too
    return system

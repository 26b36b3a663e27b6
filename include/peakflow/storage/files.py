"""Small files on the storage root, and where a run keeps them."""

import hashlib
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Protocol

STATE = "_peakflow"  # the subfolder for summaries and manifests, which Parquet readers skip
MODELS = "models"  # the folder in a storage root
REPORT = "report.html"
LOCATIONS = "an absolute path or an hdfs://, s3://, gs:// or abfss:// URI"


class Files(Protocol):
    """A file system. A location is an absolute path or a URI, never percent-encoded."""

    def read(self, location: str) -> bytes:
        """Return a file's contents. Raise FileNotFoundError if there is no such file."""

    def tail(self, location: str, length: int) -> bytes:
        """Return the last `length` bytes of a file."""

    def write(self, location: str, content: bytes) -> None:
        """Make or replace a file, and its folders. A reader never sees half of it."""

    def names(self, location: str) -> list[str]:
        """Return the names in a folder, or an empty list if there is no such folder."""

    def sizes(self, location: str) -> dict[str, int]:
        """Return the size in bytes of each entry of a folder. A file lists only itself."""

    def rename(self, source: str, target: str) -> None:
        """Move a file, replacing any at the target. Outside buckets, a folder can be moved too."""

    def delete(self, location: str) -> None:
        """Remove a file or a whole folder, if it is there."""


class LocalFiles:
    def read(self, location: str) -> bytes:
        return _path(location).read_bytes()

    def tail(self, location: str, length: int) -> bytes:
        with _path(location).open("rb") as file:
            file.seek(-length, os.SEEK_END)
            return file.read()

    def write(self, location: str, content: bytes) -> None:
        draft = _path(draft_of(location))
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(_path(location))

    def names(self, location: str) -> list[str]:
        folder = _path(location)
        return sorted(entry.name for entry in folder.iterdir()) if folder.is_dir() else []

    def sizes(self, location: str) -> dict[str, int]:
        path = _path(location)
        entries = path.iterdir() if path.is_dir() else [path] * path.exists()
        return {entry.name: entry.stat().st_size for entry in entries}

    def rename(self, source: str, target: str) -> None:
        _path(target).parent.mkdir(parents=True, exist_ok=True)
        _path(source).replace(_path(target))

    def delete(self, location: str) -> None:
        if _path(location).is_dir():
            shutil.rmtree(_path(location))
        else:
            _path(location).unlink(missing_ok=True)


def _path(location: str) -> Path:
    return Path(location.removeprefix("file://"))


def draft_of(location: str) -> str:
    """Return a temporary name beside `location`, to write under before renaming."""
    return f"{location.rpartition('/')[0]}/_draft-{uuid.uuid4().hex}"


def locate(root: str, path: str) -> str:
    """Resolve a URI, an absolute path, or a path under the storage root."""
    whole = path if "://" in path or path.startswith("/") else f"{root.rstrip('/')}/{path}"
    return whole.rstrip("/")


def run_folder(root: str, instance: str, day: str, run_id: str) -> str:
    # HDFS allows no colon in a name. The digest separates run ids that differ only in punctuation.
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", run_id)[:48]
    digest = hashlib.sha256(run_id.encode()).hexdigest()[:8]
    return locate(root, f"{instance}/{day}/{readable}-{digest}")


def model_of(root: str, result_id: str) -> str:
    return locate(root, f"{MODELS}/{result_id}.npz")

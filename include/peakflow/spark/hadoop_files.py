"""Small files through Spark's own Hadoop client: one code path for every file system."""

import re
from typing import Any

from pyspark.sql import SparkSession

from peakflow.storage.files import draft_of
from peakflow.storage.object_location import object_location


class HadoopFiles:
    """The driver's `Files`."""

    def __init__(self, spark: SparkSession) -> None:
        jvm: Any = spark._jvm
        self._path_class = getattr(jvm, "org.apache.hadoop.fs.Path")
        self._conf = spark._jsc.hadoopConfiguration()

    def _open(self, location: str) -> tuple[Any, Any]:
        path = self._path_class(qualified(location))
        system = path.getFileSystem(self._conf)
        # Local checksum files would go stale when anything but Hadoop rewrites a file.
        return system.getRawFileSystem() if _is_local(location) else system, path

    def exists(self, location: str) -> bool:
        system, path = self._open(location)
        return system.exists(path)

    def read(self, location: str) -> bytes:
        system, path = self._open(location)
        if not system.exists(path):
            raise FileNotFoundError(location)
        stream = system.open(path)
        try:
            return bytes(stream.readAllBytes())
        finally:
            stream.close()

    def write(self, location: str, content: bytes) -> None:
        # An object appears whole when its stream is closed.
        draft = location if object_location(location) else draft_of(location)
        system, path = self._open(draft)
        stream = system.create(path)
        stream.write(bytearray(content))
        stream.close()
        if draft != location:
            self.rename(draft, location)

    def rename(self, source: str, target: str) -> None:
        """Move a file or folder. A file at `target` is replaced.

        The move is one step, except in object storage, where files are copied and then deleted.
        """
        system, path = self._open(source)
        destination = self._path_class(qualified(target))
        system.mkdirs(destination.getParent())
        if not _is_local(target) and system.isFile(destination):
            system.delete(destination, False)
        if not system.rename(path, destination):
            raise OSError(f"Could not move {source} to {target}.")

    def sizes(self, location: str) -> dict[str, int]:
        """What a folder holds, with each entry's size in bytes."""
        system, path = self._open(location)
        if not system.exists(path):
            return {}
        return {each.getPath().getName(): each.getLen() for each in system.listStatus(path)}

    def names(self, location: str) -> list[str]:
        return sorted(self.sizes(location))

    def delete(self, location: str) -> None:
        system, path = self._open(location)
        system.delete(path, True)


def qualified(location: str) -> str:
    """A location as Spark reads it. An absolute path is local, whatever the default file system."""
    if place := object_location(location):
        return place.hadoop_uri
    return location if "://" in location else f"file://{location}"


def _is_local(location: str) -> bool:
    return location.startswith(("/", "file:"))


def pattern_for(location: str) -> str:
    """What to hand to Spark's readers, which take brackets and stars for wildcards."""
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", qualified(location))

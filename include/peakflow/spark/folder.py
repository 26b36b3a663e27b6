"""A step's folder: Parquet tables and small files that are whole, or not there at all.

Each entry is written aside and then renamed, and has a manifest of its files. So a missing
file is noticed, and nothing is deleted that peakflow did not write. In object storage a
rename is a slow copy that can stop half way, so there the manifest is written last, and commits.
"""

import io
import json
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from peakflow.core.attempt import Attempt
from peakflow.errors import InputError
from peakflow.spark.arrow_rows import ArrowRows, Batches, arrow_schema
from peakflow.spark.hadoop_files import pattern_for, qualified
from peakflow.spark.parquet_files import ROWS_A_FILE, even_shares, read_share, write_files
from peakflow.storage.fence import is_latest_try
from peakflow.storage.files import STATE, Files, LocalFiles, local_path
from peakflow.storage.object_location import object_location
from peakflow.storage.summary_files import S, read_summary, summary_location, write_summary
from peakflow.summaries import Summary

# A table of one partition that is no larger is worked on by the driver, sooner than a task starts.
_BYTES_ON_THE_DRIVER = 16 * 2**20
# Sites on S3 often choose version 2, which keeps the files of a task that failed as it committed.
_COMMITTER = {"mapreduce.fileoutputcommitter.algorithm.version": "1"}


class Folder:
    def __init__(
        self,
        spark: SparkSession,
        location: str,
        files: Files | None = None,
        partitions: Callable[[], int | None] = lambda: None,
    ) -> None:
        """`partitions` says in how many a table is scanned. Else each file is one."""
        self.location = location
        self.partitions = partitions
        self._spark = spark
        self._files = files or LocalFiles()
        self._state = f"{location}/{STATE}"
        self._attempt: Attempt | None = None
        self._writer = uuid.uuid4().hex
        self._drafts = f"{self._state}/drafts/{self._writer}"

    def claim(self, attempt: Attempt | None = None) -> None:
        """Become the one writer here, unless a higher try of the task has started.

        The claim is a file among the writer's drafts, and the next writer deletes them all.
        """
        self._attempt = attempt
        self._check_fence()
        # Not empty, so that on HDFS a dead DataNode is found here.
        self._files.write(f"{self._drafts}/claim", self._writer.encode())
        writers = set(self._files.names(f"{self._state}/drafts"))
        # Checked after listing: however long this try now stalls, the list holds no later one.
        self._check_fence()
        for writer in writers - {self._writer}:
            self._files.delete(f"{self._state}/drafts/{writer}/claim")
            self._files.delete(f"{self._state}/drafts/{writer}")

    def check_attempt(self) -> None:
        """Raise unless this job may still commit."""
        if "claim" not in self._files.names(self._drafts):
            raise self._taken_over()
        self._check_fence()

    def write(self, name: str, rows: DataFrame | ArrowRows) -> int:
        """Write or replace a Parquet table, and return its number of rows."""
        draft = self._draft()
        if local_path(draft):
            count = self._write_in_tasks(
                rows if isinstance(rows, ArrowRows) else ArrowRows.of(rows), draft
            )
        else:
            frame, counter = rows.frame() if isinstance(rows, ArrowRows) else rows, Observation()
            write_parquet(frame.observe(counter, F.count(F.lit(1)).alias("rows")), draft)
            count = counter.get["rows"]
        self._commit(name, draft, {"rows": count, "schema": rows.schema.jsonValue()})
        return count

    def scan(self, name: str, columns: Sequence[str] = ()) -> ArrowRows:
        """A table, or some of its columns, for functions on batches."""
        whole = self.schema(name)
        schema = StructType([whole[each] for each in columns or whole.names])
        return self.scan_together([(self, name)], schema)

    def scan_together(
        self, tables: Sequence[tuple["Folder", str]], schema: StructType
    ) -> ArrowRows:
        """Tables of any folders as one. A column that a table lacks is NULL in its rows."""
        sizes = {
            f"{folder.location}/{name}": _visible(folder._verified_manifest(name)["files"])
            for folder, name in tables
        }
        if not all(map(local_path, sizes)):
            return ArrowRows.of(self._parquet(schema, *sizes))
        paths = [f"{local_path(table)}/{each}" for table in sizes for each in sorted(sizes[table])]
        tasks = self.partitions() or len(paths)
        shares, wanted = even_shares(paths, tasks), arrow_schema(schema)

        def read(numbers: Batches) -> Batches:
            own = (shares[at] for each in numbers for at in each["id"].to_pylist())
            return (batch for share in own for batch in read_share(share, wanted))

        size = sum(sum(files.values()) for files in sizes.values())
        return ArrowRows.in_tasks(self._spark, tasks, read, schema, size <= _BYTES_ON_THE_DRIVER)

    @contextmanager
    def keeping(self, name: str, rows: ArrowRows) -> Iterator[ArrowRows]:
        """Work the rows out once, for several uses: here if it is a folder, else on executors."""
        if local_path(self.location):
            self.write(name, rows)
            yield self.scan(name)
            self.clear(name)
            return
        frame = rows.frame().persist(StorageLevel.DISK_ONLY)
        try:
            yield ArrowRows(frame, iter, rows.schema)
        finally:
            frame.unpersist()

    def schema(self, name: str) -> StructType:
        return StructType.fromJson(self._verified_manifest(name)["schema"])

    def read(self, name: str) -> DataFrame:
        """A table as it was written. Reading back is also what cuts Spark's lineage."""
        return self._parquet(self.schema(name), f"{self.location}/{name}")

    def read_files(self, name: str) -> DataFrame:
        """A row with the `content` of each of a table's files."""
        self._verified_manifest(name)
        files = self._spark.read.format("binaryFile").load(pattern_for(f"{self.location}/{name}"))
        return files.select("content")

    def stage(self, batches: Iterable[pa.RecordBatch], schema: StructType) -> DataFrame:
        """Hand the driver's rows to Spark, a file for each batch. They last until the summary."""
        staged = self._staged()
        for number, batch in enumerate(batches):
            self._files.write(f"{staged}/part-{number:05}.parquet", _as_parquet(pa.table(batch)))
        if not self._files.names(staged):
            return self._spark.createDataFrame([], schema)
        return self._parquet(schema, staged)

    def fetch(self, frame: DataFrame) -> Iterator[pa.Table]:
        """Hand Spark's rows to the driver, a file for each partition, in their order.

        The server would hold all of a query's answer until it had ended.
        """
        staged = self._staged()
        write_parquet(frame, staged)
        for part in sorted(_visible(self._files.sizes(staged))):
            yield _from_parquet(self._files.read(f"{staged}/{part}"))
        self._files.delete(staged)

    def write_small(self, name: str, table: pa.Table) -> int:
        """Write or replace a table that the driver holds, with no Spark job."""
        draft = self._draft()
        self._files.write(f"{draft}/part-00000-{uuid.uuid4().hex}.parquet", _as_parquet(table))
        schema = from_arrow_schema(table.schema).jsonValue()
        self._commit(name, draft, {"rows": len(table), "schema": schema})
        return len(table)

    def read_small(self, name: str) -> pa.Table:
        """A table that fits on the driver, with no Spark job."""
        parts = sorted(_visible(self._verified_manifest(name)["files"]))
        contents = (self._files.read(f"{self.location}/{name}/{part}") for part in parts)
        return pa.concat_tables(map(_from_parquet, contents))

    def rows(self, name: str) -> int:
        return self._verified_manifest(name)["rows"]

    def put(self, name: str, content: bytes) -> None:
        """Write or replace a small file."""
        draft = self._draft()
        self._files.write(draft, content)
        self._commit(name, draft, {})

    def get(self, name: str) -> bytes:
        self._verified_manifest(name)
        return self._files.read(f"{self.location}/{name}")

    def clear(self, *patterns: str) -> None:
        """Remove what peakflow wrote here under names such as `iter_[1-9]*`."""
        self.check_attempt()
        for entry in self._files.names(f"{self._state}/manifests"):
            name = unquote(entry)
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                self._remove(name)
                self._files.delete(self._manifest_of(name))
                parent = f"{self.location}/{name}".rpartition("/")[0]
                if not self._files.names(parent):
                    self._files.delete(parent)

    def summary(self, kind: type[S]) -> S | None:
        return read_summary(self._files, self.location, kind)

    def save_summary(self, summary: Summary) -> None:
        self._files.delete(f"{self._drafts}/staged")
        self.check_attempt()
        write_summary(self._files, self.location, summary)

    def drop_summary(self, kind: type[Summary]) -> None:
        self.check_attempt()
        self._files.delete(summary_location(self.location, kind))

    def _write_in_tasks(self, rows: ArrowRows, draft: str) -> int:
        """A task may run twice, so only the files that Spark reports are taken into the draft."""
        scratch, schema = self._draft(), arrow_schema(rows.schema)
        self._files.write(f"{scratch}/empty.parquet", _as_parquet(schema.empty_table()))
        tasks = rows.gather(partial(write_files, str(local_path(scratch)), schema))
        files = {name: count for task in tasks for name, count in task.items()}
        for number, name in enumerate(files or ["empty.parquet"]):
            self._files.rename(f"{scratch}/{name}", f"{draft}/part-{number:05}-{name}")
        self._files.delete(scratch)
        return sum(files.values())

    def _check_fence(self) -> None:
        if self._attempt and not is_latest_try(self._files, self.location, self._attempt):
            raise self._taken_over()

    def _taken_over(self) -> RuntimeError:
        return RuntimeError(f"A newer attempt has taken over {self.location}.")

    def _parquet(self, schema: StructType, *locations: str) -> DataFrame:
        return self._spark.read.schema(schema).parquet(*map(pattern_for, locations))

    def _draft(self) -> str:
        return f"{self._drafts}/{uuid.uuid4().hex}"

    def _staged(self) -> str:
        """A new folder for rows on their way to or from the driver. The summary removes it."""
        return f"{self._drafts}/staged/{uuid.uuid4().hex}"

    def _commit(self, name: str, draft: str, manifest: dict[str, Any]) -> None:
        sizes = self._files.sizes(draft)
        self.check_attempt()
        self._remove(name)
        if not manifest:  # a single file lists as itself, under the name that it will have
            sizes = {name.rpartition("/")[2]: size for size in sizes.values()}
        manifest = manifest | {"files": sizes}
        if object_location(self.location):
            self._commit_copy(name, draft, manifest)
        else:
            self._write_manifest(name, manifest)
            self._files.rename(draft, f"{self.location}/{name}")

    def _commit_copy(self, name: str, draft: str, manifest: dict[str, Any]) -> None:
        """Until the copy has ended, the manifest names no entry, only files that are uncommitted.

        Those of an interrupted copy stay on the list, since one of them may yet arrive.
        """
        abandoned = set(self._manifest(name).get("uncommitted", ())) - set(manifest["files"])
        self._write_manifest(name, {"uncommitted": [*abandoned, *manifest["files"]]})
        self._files.rename(draft, f"{self.location}/{name}")
        self.check_attempt()
        self._write_manifest(name, manifest | {"uncommitted": [*abandoned]})

    def _remove(self, name: str) -> None:
        location = f"{self.location}/{name}"
        manifest = self._manifest(name)
        ours = {*manifest.get("files", ()), *manifest.get("uncommitted", ())}
        if foreign := set(self._files.sizes(location)) - ours:
            raise InputError(
                f"{location} is in the way, and peakflow did not write {min(foreign)}. "
                "Move it, or choose another output_path."
            )
        self._files.delete(location)

    def _verified_manifest(self, name: str) -> dict[str, Any]:
        manifest, location = self._manifest(name), f"{self.location}/{name}"
        sizes = self._files.sizes(location) if "files" in manifest else {}
        for late in sizes.keys() & manifest.get("uncommitted", ()):
            self._files.delete(f"{location}/{late}")
            del sizes[late]
        if "files" not in manifest or _visible(sizes) != _visible(manifest["files"]):
            raise InputError(
                f"{location} is missing, or its files have changed since it was written. "
                "Run the pipeline again from its first step."
            )
        return manifest

    def _manifest_of(self, name: str) -> str:
        return f"{self._state}/manifests/{quote(name, safe='')}"

    def _write_manifest(self, name: str, manifest: dict[str, Any]) -> None:
        self._files.write(self._manifest_of(name), json.dumps(manifest).encode())

    def _manifest(self, name: str) -> dict[str, Any]:
        try:
            return json.loads(self._files.read(self._manifest_of(name)))
        except FileNotFoundError:
            return {}


def write_parquet(frame: DataFrame, location: str) -> None:
    # A dictionary of ids or measurements takes a quarter of the time, and saves little space.
    numbers = (name for name, kind in frame.dtypes if kind in ("bigint", "double"))
    options = {f"parquet.enable.dictionary#{name}": "false" for name in numbers} | _COMMITTER
    frame.write.options(maxRecordsPerFile=ROWS_A_FILE, **options).parquet(qualified(location))


def _from_parquet(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read()


def _as_parquet(table: pa.Table) -> bytes:
    content = io.BytesIO()
    pq.write_table(table, content)
    return content.getvalue()


def _visible(sizes: dict[str, int]) -> dict[str, int]:
    return {name: size for name, size in sizes.items() if not name.startswith((".", "_"))}

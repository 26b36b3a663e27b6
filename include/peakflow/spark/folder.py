"""A step's folder, as a job sees it: Parquet tables, small files and summaries."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import pyarrow as pa

from peakflow.core.request import Attempt
from peakflow.rows.arrow_rows import ArrowRows, SparkPlan
from peakflow.spark import parquet_files
from peakflow.spark.compute import Compute
from peakflow.storage.background import BackgroundWriter
from peakflow.storage.commits import Committer
from peakflow.storage.files import Files, LocalFiles
from peakflow.storage.summary_files import S, as_json, read_summary, summary_location
from peakflow.summaries import Summary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Written tables up to this size stay in memory, so that reading them need not await the upload.
_BYTES_KEPT = 16 * 2**20


@dataclass(frozen=True)
class _Table:
    rows: int
    contents: Callable[[], Iterable[bytes]]  # yields the bytes of each file; there is at least one


class Folder:
    def __init__(self, compute: Compute, location: str, files: Files | None = None) -> None:
        self.location, self._compute = location, compute
        self._files = files or LocalFiles()
        self._committer, self._writer = (
            Committer(location, self._files),
            BackgroundWriter(self._files),
        )
        self._written: dict[str, _Table | None] = {}  # by this job; a small table is kept here

    def claim(self, attempt: Attempt | None = None) -> None:
        """Become the one writer here, unless a higher try of the task has started."""
        self._committer.claim(attempt)

    def check_attempt(self) -> None:
        """Raise unless this job may still commit."""
        self._committer.check_attempt()

    def writing_in_background(self) -> AbstractContextManager[None]:
        """Let writes return before they are committed. All are committed, in order, by the exit."""
        return self._writer.without_waiting()

    def wait(self) -> None:
        """Wait until all that was written has been committed."""
        self._writer.wait()

    def write(self, name: str, rows: ArrowRows | pa.Table | DataFrame) -> int:
        """Write or replace a Parquet table, and return its number of rows."""
        if isinstance(rows, pa.Table):
            rows = ArrowRows.of(rows)
        elif not isinstance(rows, ArrowRows):
            rows = ArrowRows.of_frame(rows)
        count, contents = self._write(rows, partial(self._committer.commit_table, name))
        self._written[name] = _Table(count, contents.copy) if contents else None
        return count

    def write_elsewhere(self, location: str, rows: ArrowRows) -> int:
        """Write a Parquet table into a new folder on the same storage, with no manifest."""
        count, _ = self._write(rows, lambda drafts, _: self._committer.move_table(drafts, location))
        self.wait()
        return count

    def scan(self, name: str, columns: Sequence[str] = ()) -> ArrowRows:
        """Return a table, or some of its columns, for functions on batches."""
        table = self._table(name)
        whole = parquet_files.schema_of(next(iter(table.contents())))
        schema = pa.schema(map(whole.field, columns or whole.names))
        return self._scan([(self, name)], [table], schema)

    def scan_together(self, names: Sequence[tuple[Folder, str]], schema: pa.Schema) -> ArrowRows:
        """Return tables of any folders as one. A column that a table lacks is NULL in its rows."""
        return self._scan(names, [folder._table(name) for folder, name in names], schema)

    def read(self, name: str) -> DataFrame:
        """Return a table as a DataFrame, which starts Spark."""
        parts = map(parquet_files.pattern_for, self._committed(name))
        return self._compute.spark.read.parquet(*parts)

    def read_small(self, name: str) -> pa.Table:
        """Return a table that fits in this process's memory."""
        rows = self.scan(name)
        return pa.Table.from_batches(rows.batches(), rows.schema)

    def rows(self, name: str) -> int:
        return self._table(name).rows

    def put(self, name: str, content: bytes) -> None:
        """Write or replace a small file."""
        upload = self._writer.upload(draft := self._committer.draft(), content)
        self._writer.commit([upload], partial(self._committer.commit_file, name, draft))

    def get(self, name: str) -> bytes:
        self.wait()
        try:
            return self._files.read(f"{self.location}/{name}")
        except FileNotFoundError:
            raise self._committer.missing(name) from None

    def clear(self, *patterns: str) -> None:
        """Remove what peakflow wrote here under names such as `iter_[1-9]*`."""
        self.wait()
        self._written.clear()
        self._committer.clear(*patterns)

    def summary(self, kind: type[S]) -> S | None:
        """Return the summary that was last committed."""
        return read_summary(self._files, self.location, kind)

    def save_summary(self, summary: Summary) -> None:
        """Save a summary, after all that was written before it."""

        def commit() -> None:
            self.check_attempt()
            self._files.rename(draft, summary_location(self.location, type(summary)))

        draft = self._committer.draft()
        self._writer.commit([self._writer.upload(draft, as_json(summary))], commit)

    def drop_summary(self, kind: type[Summary]) -> None:
        self.wait()
        self.check_attempt()
        self._files.delete(summary_location(self.location, kind))

    def _write(
        self, rows: ArrowRows, commit: Callable[[dict[str, int], int], object]
    ) -> tuple[int, list[bytes]]:
        """Write drafts, and have `commit` called with their sizes and the number of rows.

        Return that number, and the files' contents if they are small and were written here.
        """
        folder, sizes, count = self._committer.draft(), {}, 0
        if not rows.is_local:
            count = parquet_files.write_in_tasks(rows, folder)
            written = self._files.sizes(folder)
            parts = (name for name in written if name.startswith("part-") and written[name])
            sizes = {f"{folder}/{name}": written[name] for name in sorted(parts, key=_position)}
        files = parquet_files.encode_files(rows.batches() if rows.is_local else ())
        # An empty table has one file, so that it keeps its columns.
        first = (
            [] if sizes else [next(files, None) or parquet_files.encode(rows.schema.empty_table())]
        )
        uploads = []
        contents: list[bytes] = []
        for at, (length, content) in enumerate(chain(first, files)):
            uploads.append(self._writer.upload(draft := f"{folder}/{at}", content))
            sizes[draft], count = len(content), count + length
            contents = [*contents, content] if sum(sizes.values()) <= _BYTES_KEPT else []
        self._writer.commit(uploads, partial(commit, sizes, count))
        return count, contents

    def _table(self, name: str) -> _Table:
        if kept := self._written.get(name):
            return kept
        if name in self._written:
            self.wait()
        parts, rows = self._committer.table(name)
        return _Table(rows, lambda: map(self._files.read, parts))

    def _committed(self, name: str) -> list[str]:
        """Return the locations of a table's files, once Spark can find them there."""
        self.wait()
        return self._committer.table(name)[0]

    def _scan(
        self, names: Sequence[tuple[Folder, str]], tables: list[_Table], schema: pa.Schema
    ) -> ArrowRows:
        compute = self._compute

        def read() -> Iterable[pa.RecordBatch]:
            contents = chain.from_iterable(table.contents() for table in tables)
            return parquet_files.decode_files(schema, contents)

        def files() -> DataFrame:
            parts = [part for folder, name in names for part in folder._committed(name)]
            return parquet_files.read_in_tasks(compute.spark, parts, compute.partitions)

        plan = SparkPlan(files, partial(parquet_files.decode_rows, schema))
        return ArrowRows(schema, read, plan, compute.is_local(sum(each.rows for each in tables)))


def _position(part: str) -> tuple[int, int]:
    """Read the task's number and the file's from a name like `part-00003-...-c012.txt`."""
    numbers = re.findall(r"\d+", part)
    return int(numbers[0]), int(numbers[-1])

"""The `Step` through which a job reaches its settings, its folders and Spark."""

from __future__ import annotations

import hashlib
import logging
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from peakflow.core.names import match
from peakflow.core.request import Attempt, Request
from peakflow.core.spark_conf import tasks_travel_safely
from peakflow.errors import InputError
from peakflow.pipeline import Job, Loop, Pipeline, find_pipeline
from peakflow.rows.arrow_rows import ArrowRows, Shared
from peakflow.spark.compute import Compute
from peakflow.spark.folder import Folder
from peakflow.storage.files import Files, LocalFiles, locate, model_of
from peakflow.summaries import ExportSummary, LoopSummary, PreviousSummary, Summary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Settings = TypeVar("Settings")
T = TypeVar("T")
S = TypeVar("S", bound=Summary)
L = TypeVar("L", bound=LoopSummary)

log = logging.getLogger("peakflow")


@dataclass(frozen=True)
class PreviousResult:
    day: date
    model: Any  # the file's bytes, or what was read from them
    stable_ids: dict[int, int]  # by cluster number


@dataclass
class Step(Generic[Settings]):
    open_session: Callable[[], SparkSession]  # called once, if the job needs Spark
    request: Request
    job: Job
    pass_number: int = 1
    attempt: Attempt | None = None  # None outside Airflow, where nothing is retried
    files: Callable[[str], Files] = lambda _: LocalFiles()  # how the driver reaches a location
    secrets: Mapping[str, Any] = field(default_factory=dict, repr=False)
    has_private_link: bool = True  # whether nobody else can read a task on its way to the server
    _folders: dict[str, Folder] = field(default_factory=dict, init=False)

    @cached_property
    def compute(self) -> Compute:
        return Compute(self.open_session, self.request.partitions)

    @property
    def spark(self) -> SparkSession:
        return self.compute.spark

    @property
    def pipeline(self) -> Pipeline:
        return find_pipeline(self.request.pipeline)

    @property
    def settings(self) -> Settings:
        return self.request.settings

    @property
    def passes(self) -> int:
        return self.job.passes if isinstance(self.job, Loop) else 1

    @cached_property
    def input(self) -> Folder:
        return self.folder(self.request.input)

    @cached_property
    def output(self) -> Folder:
        folder = self.folder(self.request.output)
        folder.claim(self.attempt)
        return folder

    def folder(self, location: str) -> Folder:
        if location not in self._folders:
            self._folders[location] = Folder(self.compute, location, self.files(location))
        return self._folders[location]

    def upstream(self, kind: type[S]) -> S:
        """Return the summary that an earlier step saved in this step's input folder."""
        summary = self.input.summary(kind)
        if summary is None:
            raise InputError(f"{self.input.location} holds no output of the {kind.step} step.")
        return summary

    def exported(self, columns: Sequence[str], names: Sequence[str]) -> DataFrame:
        """Return the exported rows as `id`, followed by the source's `columns` under `names`."""
        available = self.upstream(ExportSummary).columns
        # By position, since a source's column names may hold anything.
        rows = self.input.read("rows").toDF(*(f"c{at}" for at in range(len(available))))
        picks = zip(self._exported_names(columns), ["id", *names], strict=True)
        return rows.selectExpr(*(f"c{available.index(old)} AS {new}" for old, new in picks))

    def scan_exported(self, columns: Sequence[str], names: Sequence[str]) -> ArrowRows:
        """Return the rows of `exported` as Arrow batches, which need no Spark if they are few."""
        old = self._exported_names(columns)
        rows = self.input.scan("rows", list(dict.fromkeys(old)))
        return rows.select(**dict(zip(["id", *names], old, strict=True)))

    def user_file(self, setting: str) -> bytes | None:
        """Return the contents of the file that a setting names, or None if it names no file."""
        path = getattr(self.settings, setting)
        if path is None:
            return None
        location = locate(self.request.root, path)
        return self.files(location).read(location)

    def previous(self, read: Callable[[bytes], Any] = bytes) -> PreviousResult | None:
        """Return the result that `prepare` chose to build on, if any. `read` parses its model.

        If the model is missing, or `read` raises, the run starts afresh and says so.
        """
        if not self.request.builds_on:
            return None
        chosen = self.upstream(PreviousSummary)
        location = model_of(self.request.root, chosen.result_id)
        try:
            content = self.files(location).read(location)
        except FileNotFoundError:
            return self._start_afresh(chosen, f"{location} is missing")
        try:
            return PreviousResult(chosen.day, read(content), chosen.stable_ids)
        except MemoryError:
            raise
        except Exception as error:  # damaged bytes can make a reader raise anything
            log.info("Reading %s failed: %r", location, error)
            return self._start_afresh(chosen, f"{location} is damaged")

    @property
    def cores(self) -> int:
        """Return how many of Spark's tasks can run at once."""
        return self.compute.cores

    @cached_property
    def tasks_keep_secrets(self) -> bool:
        """Return whether a task stays private on its way to the executors, passwords and all."""
        return self.has_private_link and tasks_travel_safely(self.spark.conf)

    def share(self, value: T) -> Shared[T]:
        """Wrap a large value, such as a model, so that tasks can read it as `.value`."""
        return Shared(value)

    def size_for(self, rows: int, cost: float = 1) -> int:
        """Choose the number of partitions for so many rows, as `Compute.size_for` does."""
        return self.compute.size_for(rows, cost)

    def begin(self) -> None:
        """Delete the job's summary, so that later steps see no output until `save` is called."""
        self.output.drop_summary(self.job.summary)

    def resume(self, kind: type[L], upstream: Summary) -> L | None:
        """Return the last checkpoint, if it was made from the same input and the same settings."""
        saved = self.output.summary(kind)
        return saved if saved and saved.basis == self._basis(upstream) else None

    def checkpoint(self, summary: L, upstream: Summary) -> L:
        """Save a loop's state after a whole round, while the next round begins."""
        return self._stamp(replace(summary, basis=self._basis(upstream)))

    def save(self, summary: S) -> S:
        """Save the job's summary, and wait until all of its output is committed."""
        stamped = self._stamp(summary)
        self.output.wait()
        return stamped

    def _stamp(self, summary: S) -> S:
        stamped = replace(summary, stamp=uuid.uuid4().hex)
        self.output.save_summary(stamped)
        return stamped

    def _exported_names(self, columns: Sequence[str]) -> list[str]:
        export = self.upstream(ExportSummary)
        table = f"table {export.table}"
        return [export.id_column, *(match(c, export.columns, "column", table) for c in columns)]

    def _start_afresh(self, chosen: PreviousSummary, reason: str) -> PreviousResult | None:
        notice = (
            f"It started afresh, because the model of {chosen.day} cannot be read: {reason}. "
            f"Each {self.pipeline.cluster_noun} that is found again keeps its id."
        )
        log.warning("%s", notice)
        self.output.save_summary(replace(chosen, notice=notice))
        return None

    def _basis(self, upstream: Summary) -> str:
        return hashlib.sha256(f"{upstream.stamp} {self.settings}".encode()).hexdigest()

"""What a job is given to work with."""

import hashlib
import logging
import math
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructField, StructType

from peakflow.core.attempt import Attempt
from peakflow.core.names import match
from peakflow.core.request import Request
from peakflow.core.spark_conf import tasks_travel_safely
from peakflow.errors import InputError
from peakflow.pipeline import Job, Loop, Pipeline, find_pipeline
from peakflow.spark.arrow_rows import ArrowRows, Shared
from peakflow.spark.folder import Folder
from peakflow.storage.files import Files, LocalFiles, locate, model_of
from peakflow.summaries import ExportSummary, LoopSummary, PreviousSummary, Summary

Settings = TypeVar("Settings")
T = TypeVar("T")
S = TypeVar("S", bound=Summary)
L = TypeVar("L", bound=LoopSummary)

log = logging.getLogger("peakflow")

_ROWS_A_PARTITION = 250_000  # what one Python worker holds with ease
_ROWS_WORTH_A_CORE = 20_000  # fewer are done before another task has started
_ROWS_WORTH_COMPILING = 40_000  # on fewer, Spark interprets a query sooner than it compiles it


@dataclass(frozen=True)
class PreviousResult:
    day: date
    model: Any  # the file's bytes, or what was read from them
    stable_ids: dict[int, int]  # by cluster number


@dataclass
class Step(Generic[Settings]):
    spark: SparkSession
    request: Request
    job: Job
    pass_number: int = 1
    attempt: Attempt | None = None  # None outside Airflow, where nothing is retried
    files: Callable[[str], Files] = lambda _: LocalFiles()  # how the driver reaches a location
    secrets: Mapping[str, Any] = field(default_factory=dict, repr=False)
    has_private_link: bool = True  # to the server, so that no one else can read a task on its way
    _partitions: int | None = field(default=None, init=False)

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
        return self._folder(self.request.input)

    @cached_property
    def output(self) -> Folder:
        folder = self._folder(self.request.output)
        folder.claim(self.attempt)
        return folder

    def upstream(self, kind: type[S]) -> S:
        """The summary of the step whose output is this one's input."""
        summary = self.input.summary(kind)
        if summary is None:
            raise InputError(f"{self.input.location} holds no output of the {kind.step} step.")
        return summary

    def exported(self, columns: Sequence[str], names: Sequence[str]) -> DataFrame:
        """The exported rows: `id`, then the source's `columns` under `names`."""
        available = self.upstream(ExportSummary).columns
        # By position, since a source's column names may hold anything.
        rows = self.input.read("rows").toDF(*(f"c{at}" for at in range(len(available))))
        picks = zip(self._exported_names(columns), ["id", *names], strict=True)
        return rows.selectExpr(*(f"c{available.index(old)} AS {new}" for old, new in picks))

    def scan_exported(self, columns: Sequence[str], names: Sequence[str]) -> ArrowRows:
        """The same, for functions on batches."""
        old, new = self._exported_names(columns), ["id", *names]
        rows = self.input.scan("rows", list(dict.fromkeys(old)))
        fields = [StructField(b, rows.schema[a].dataType) for a, b in zip(old, new, strict=True)]
        return rows.map(
            lambda batches: (pa.record_batch(b.select(old).columns, names=new) for b in batches),
            StructType(fields),
        )

    def user_file(self, setting: str) -> bytes | None:
        """The contents of the file that a setting names, if it names one."""
        path = getattr(self.settings, setting)
        if path is None:
            return None
        location = locate(self.request.root, path)
        return self.files(location).read(location)

    def previous(self, read: Callable[[bytes], Any] = bytes) -> PreviousResult | None:
        """The earlier result to build on, if `prepare` chose one. `read` parses its model.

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

    @cached_property
    def cores(self) -> int:
        """How many tasks can run at once. Spark cuts a range into as many, and says so."""
        ((plan,),) = self.spark.sql("EXPLAIN SELECT * FROM range(1)").collect()
        return int(re.findall(r"splits=(\d+)", plan)[0])

    @cached_property
    def tasks_keep_secrets(self) -> bool:
        """Whether a function may hold a password on its whole way to the executors."""
        return self.has_private_link and tasks_travel_safely(self.spark.conf)

    def share(self, value: T) -> Shared[T]:
        """A large value, such as a model, for functions in tasks to read as `.value`."""
        return Shared(value)

    def size_for(self, rows: int) -> int:
        """Choose the number of partitions for so many rows, and scan and shuffle in as many."""
        cores = self.cores if rows >= 2 * _ROWS_WORTH_A_CORE else 1
        waves = math.ceil(rows / _ROWS_A_PARTITION / cores)
        needed = max(1, min(waves * cores, rows // _ROWS_WORTH_A_CORE))
        partitions = self.request.partitions or needed
        self.spark.conf.set("spark.sql.shuffle.partitions", partitions)
        export = self.input.summary(ExportSummary)
        if (export.rows + sum(export.links.values()) if export else rows) < _ROWS_WORTH_COMPILING:
            self.spark.conf.set("spark.sql.codegen.wholeStage", False)
            self.spark.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
        self._partitions = partitions
        return partitions

    def begin(self) -> None:
        """Start afresh: until `save`, the next step finds nothing to build on."""
        self.output.drop_summary(self.job.summary)

    def resume(self, kind: type[L], upstream: Summary) -> L | None:
        """The last `checkpoint`, if it was made from this very input with these settings."""
        saved = self.output.summary(kind)
        return saved if saved and saved.basis == self._basis(upstream) else None

    def checkpoint(self, summary: L, upstream: Summary) -> L:
        """Save a loop's state after a whole round."""
        return self.save(replace(summary, basis=self._basis(upstream)))

    def save(self, summary: S) -> S:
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

    def _folder(self, location: str) -> Folder:
        return Folder(
            self.spark,
            location,
            self.files(location),
            lambda: self.request.partitions or self._partitions,
        )

    def _basis(self, upstream: Summary) -> str:
        return hashlib.sha256(f"{upstream.stamp} {self.settings}".encode()).hexdigest()

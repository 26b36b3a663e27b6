"""What a job is given to work with."""

import hashlib
import logging
import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame, SparkSession

from peakflow.attempt import Attempt
from peakflow.errors import InputError
from peakflow.names import match
from peakflow.request import Request
from peakflow.settings import Settings
from peakflow.spark.folder import Folder
from peakflow.spark.hadoop_files import HadoopFiles
from peakflow.store.files import Summary, locate

log = logging.getLogger("peakflow")

_ROWS_A_PARTITION = 250_000
_ROWS_WORTH_A_CORE = 20_000


@dataclass
class Step:
    spark: SparkSession
    request: Request
    name: str
    pass_number: int = 1
    passes: int = 1
    attempt: Attempt | None = None  # None outside Airflow, where nothing is retried

    @property
    def settings(self) -> Settings:
        return self.request.settings

    @cached_property
    def input(self) -> Folder:
        return Folder(self.spark, self.request.input)

    @cached_property
    def output(self) -> Folder:
        folder = Folder(self.spark, self.request.output)
        folder.claim(self.attempt)
        return folder

    def upstream(self, step: str) -> Summary:
        """The summary of the step whose output is this one's input."""
        summary = self.input.summary(step)
        if summary is None:
            raise InputError(f"{self.input.location} holds no output of the {step} step.")
        return summary

    def exported(self, columns: Sequence[str], names: Sequence[str]) -> DataFrame:
        """The exported rows: `id`, then the source's `columns` under `names`."""
        export = self.upstream("export")
        available = export["columns"]
        wanted = [match(each, available, "column", f"table {export['table']}") for each in columns]
        # By position, since a source's column names may hold anything.
        rows = self.input.read("rows").toDF(*(f"c{at}" for at in range(len(available))))
        picks = zip([export["id_column"], *wanted], ["id", *names], strict=True)
        return rows.selectExpr(*(f"c{available.index(old)} AS {new}" for old, new in picks))

    def user_file(self, setting: str) -> bytes | None:
        """The contents of the file that a setting names, if it names one."""
        path = getattr(self.settings, setting)
        if path is None:
            return None
        return HadoopFiles(self.spark).read(locate(self.request.root, path))

    def size_for(self, rows: int) -> int:
        """Choose the number of partitions for so many rows, and shuffle into as many."""
        cores = self.spark.sparkContext.defaultParallelism
        waves = math.ceil(rows / _ROWS_A_PARTITION / cores)
        needed = max(1, min(waves * cores, rows // _ROWS_WORTH_A_CORE))
        partitions = self.request.partitions or needed
        self.spark.conf.set("spark.sql.shuffle.partitions", partitions)
        return partitions

    def begin(self) -> None:
        """Start afresh: until `save`, the next step finds nothing to build on."""
        self.output.drop_summary(self.name)

    def resume(self, upstream: Summary) -> Summary | None:
        """The last `checkpoint`, if it was made from this very input with these settings."""
        saved = self.output.summary(self.name)
        return saved if saved and saved.get("basis") == self._basis(upstream) else None

    def checkpoint(self, summary: Summary, upstream: Summary) -> Summary:
        """Save a loop's state after a whole round."""
        return self.save(summary | {"basis": self._basis(upstream)})

    def save(self, summary: Summary) -> Summary:
        stamped = summary | {"stamp": uuid.uuid4().hex}
        self.output.save_summary(self.name, stamped)
        return stamped

    def _basis(self, upstream: Summary) -> str:
        return hashlib.sha256(f"{upstream['stamp']} {self.settings}".encode()).hexdigest()

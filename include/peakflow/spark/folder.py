"""A step's folder: Parquet tables and small files that are whole, or not there at all.

Each entry is written aside and then renamed, and has a manifest of its files. So a missing
file is noticed, and nothing is deleted that peakflow did not write.
"""

import io
import json
import re
import uuid
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from peakflow.errors import InputError
from peakflow.spark.hadoop_files import HadoopFiles, qualified
from peakflow.store.files import STATE, Summary, read_summary, write_summary

_ROWS_A_FILE = 250_000


class Folder:
    def __init__(self, spark: SparkSession, location: str) -> None:
        self.location = location
        self._spark = spark
        self._files = HadoopFiles(spark)
        self._state = f"{location}/{STATE}"
        self._attempt = uuid.uuid4().hex

    def claim(self) -> None:
        """Become the one writer here. An earlier attempt that lives on can commit no more."""
        self._files.write(f"{self._state}/attempt", self._attempt.encode())
        self._files.delete(f"{self._state}/drafts")

    def check_attempt(self) -> None:
        if self._files.read(f"{self._state}/attempt").decode() != self._attempt:
            raise RuntimeError(f"A newer attempt has taken over {self.location}.")

    def write(self, name: str, frame: DataFrame) -> int:
        """Write or replace a Parquet table, and return its number of rows."""
        draft = self._draft()
        counter = Observation()
        counted = frame.observe(counter, F.count(F.lit(1)).alias("rows"))
        counted.write.option("maxRecordsPerFile", _ROWS_A_FILE).parquet(qualified(draft))
        rows = counter.get["rows"]
        self._commit(name, draft, {"rows": rows, "schema": frame.schema.jsonValue()})
        return rows

    def read(self, name: str) -> DataFrame:
        """A table as it was written. Reading back is also what cuts Spark's lineage."""
        manifest = self._whole(name)
        pattern = re.sub(r"([*?\[\]{}\\])", r"\\\1", qualified(f"{self.location}/{name}"))
        reader = self._spark.read.schema(StructType.fromJson(manifest["schema"]))
        return reader.parquet(pattern)

    def write_small(self, name: str, table: pa.Table) -> int:
        """Write or replace a table that the driver holds, with no Spark job."""
        draft, content = self._draft(), io.BytesIO()
        pq.write_table(table, content)
        self._files.write(f"{draft}/part-00000.parquet", content.getvalue())
        schema = from_arrow_schema(table.schema).jsonValue()
        self._commit(name, draft, {"rows": len(table), "schema": schema})
        return len(table)

    def read_small(self, name: str) -> pa.Table:
        """A table that fits on the driver, with no Spark job."""
        parts = sorted(_visible(self._whole(name)["files"]))
        contents = (self._files.read(f"{self.location}/{name}/{part}") for part in parts)
        return pa.concat_tables(pq.ParquetFile(pa.BufferReader(each)).read() for each in contents)

    def rows(self, name: str) -> int:
        return self._whole(name)["rows"]

    def put(self, name: str, content: bytes) -> None:
        """Write or replace a small file."""
        draft = self._draft()
        self._files.write(draft, content)
        self._commit(name, draft, {})

    def get(self, name: str) -> bytes:
        self._whole(name)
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

    def summary(self, step: str) -> Summary | None:
        return read_summary(self._files, self.location, step)

    def save_summary(self, step: str, summary: Summary) -> None:
        self.check_attempt()
        write_summary(self._files, self.location, step, summary)

    def drop_summary(self, step: str) -> None:
        self._files.delete(f"{self._state}/{step}.json")

    def _draft(self) -> str:
        return f"{self._state}/drafts/{uuid.uuid4().hex}"

    def _commit(self, name: str, draft: str, manifest: dict[str, Any]) -> None:
        self.check_attempt()
        self._remove(name)
        sizes = self._files.sizes(draft)
        if not manifest:  # a single file lists as itself, under the name that it will have
            sizes = {name.rpartition("/")[2]: size for size in sizes.values()}
        self._files.write(self._manifest_of(name), json.dumps(manifest | {"files": sizes}).encode())
        self._files.rename(draft, f"{self.location}/{name}")

    def _remove(self, name: str) -> None:
        location = f"{self.location}/{name}"
        if not self._files.exists(location):
            return
        if foreign := set(self._files.sizes(location)) - set(self._manifest(name).get("files", ())):
            raise InputError(
                f"{location} is in the way, and peakflow did not write {min(foreign)}. "
                "Move it, or choose another output_path."
            )
        self._files.delete(location)

    def _whole(self, name: str) -> dict[str, Any]:
        manifest, location = self._manifest(name), f"{self.location}/{name}"
        if not manifest or _visible(self._files.sizes(location)) != _visible(manifest["files"]):
            raise InputError(
                f"{location} is missing, or its files have changed since it was written. "
                "Run the pipeline again from its first step."
            )
        return manifest

    def _manifest_of(self, name: str) -> str:
        return f"{self._state}/manifests/{quote(name, safe='')}"

    def _manifest(self, name: str) -> dict[str, Any]:
        try:
            return json.loads(self._files.read(self._manifest_of(name)))
        except FileNotFoundError:
            return {}


def _visible(sizes: dict[str, int]) -> dict[str, int]:
    return {name: size for name, size in sizes.items() if not name.startswith((".", "_"))}

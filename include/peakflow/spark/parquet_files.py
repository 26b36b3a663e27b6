"""Parquet files as bytes. Arrow encodes and decodes them, and Spark only moves the bytes.

So a task needs no access of its own to the storage root: Spark's Hadoop client has the login, and
works alike on a folder, on HDFS and in a bucket.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from peakflow.rows.arrow_rows import ROWS_A_BATCH, ArrowRows, Batches, conform
from peakflow.storage.object_location import object_location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# A file is held whole by the task or the process that writes or reads it.
ROWS_A_FILE, _BYTES_A_FILE = 250_000, 32 * 2**20

_MAGIC = "PAR1"  # the last four bytes of every Parquet file
_RAW_BYTES_OPTIONS = {
    "lineSep": _MAGIC,
    "maxRecordsPerFile": "1",
    "compression": "none",
    # With another committer, as Hadoop chooses for GCS, Spark's tasks would write in place.
    "mapreduce.outputcommitter.factory.class": (
        "org.apache.hadoop.mapreduce.lib.output.FileOutputCommitterFactory"
    ),
    # Sites on S3 often choose version 2, which keeps the files of a task that failed to commit.
    "mapreduce.fileoutputcommitter.algorithm.version": "1",
}


def encode_files(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, bytes]]:
    """Yield each file's number of rows and content. A thread encodes one while the next is read."""
    with ThreadPoolExecutor(1) as pool:
        encodings = (pool.submit(encode, table) for table in _group_into_files(batches))
        for encoding, _ in pairwise(chain(encodings, [None])):
            assert encoding is not None
            yield encoding.result()


def encode(table: pa.Table) -> tuple[int, bytes]:
    # Dictionaries of ids or measurements would cost a quarter of the time, and save little space.
    repetitive = [each.name for each in table.schema if each.type not in (pa.int64(), pa.float64())]
    content = pa.BufferOutputStream()
    pq.write_table(table, content, use_dictionary=repetitive)
    return len(table), content.getvalue().to_pybytes()


def decode_files(schema: pa.Schema, contents: Iterable[bytes | pa.Buffer]) -> Batches:
    """Read the schema's columns. A column that a file lacks is NULL."""
    for content in contents:
        file = pq.ParquetFile(pa.BufferReader(content))
        rows = file.read(schema.names, use_threads=False)
        for field in (each for each in schema if each.name not in rows.column_names):
            rows = rows.append_column(field, pa.nulls(len(rows), field.type))
        yield from (conform(batch, schema) for batch in rows.to_batches(ROWS_A_BATCH))


def schema_of(content: bytes) -> pa.Schema:
    return pq.read_schema(pa.BufferReader(content)).remove_metadata()


def read_in_tasks(spark: SparkSession, files: Sequence[str], tasks: int) -> DataFrame:
    """Return a row with the `content` of each of these files, spread over so many tasks."""
    spark.conf.set("spark.sql.files.minPartitionNum", tasks)
    return spark.read.format("binaryFile").load(list(map(pattern_for, files))).select("content")


def decode_rows(schema: pa.Schema, files: Batches) -> Batches:
    """Decode the files that `read_in_tasks` hands to a task."""
    return decode_files(schema, (each.as_buffer() for batch in files for each in batch["content"]))


def write_in_tasks(rows: ArrowRows, folder: str) -> int:
    """Have Spark's tasks write the rows into a new folder, and return their number.

    Spark has no writer of binary files, but its text writer copies a line's bytes as they are and
    adds the line separator. So each file is one line, and Parquet's last bytes are the separator.
    Spark's committer keeps one attempt of each task. The files' names end in `.txt`.
    """
    from pyspark.sql import Observation
    from pyspark.sql import functions as F

    assert rows.plan is not None
    counter, lines = Observation(), rows.plan.then(_as_lines).frame("value string, rows long")
    counted = lines.observe(counter, F.sum("rows").alias("rows")).select("value")
    counted.write.options(**_RAW_BYTES_OPTIONS).text(qualified(folder))
    return counter.get["rows"] or 0


def qualified(location: str) -> str:
    """Return a location as Hadoop's URI. An absolute path is local, whatever Hadoop's default."""
    if place := object_location(location):
        return place.hadoop_uri
    return location if "://" in location else f"file://{location}"


def pattern_for(location: str) -> str:
    """Return a location with its brackets and stars escaped, which Spark would take for globs."""
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", qualified(location))


def _as_lines(batches: Batches) -> Batches:
    for count, content in encode_files(batches):
        line = pa.array([content[: -len(_MAGIC)]]).view(pa.string())
        yield pa.record_batch({"value": line, "rows": [count]})


def _group_into_files(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in chain.from_iterable(map(_split_to_fit, batches)):
        if held and (rows + len(batch) > ROWS_A_FILE or size + batch.nbytes > _BYTES_A_FILE):
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
    if held:
        yield pa.Table.from_batches(held)


def _split_to_fit(batch: pa.RecordBatch) -> Batches:
    """Halve a batch until each part fits in a file."""
    if len(batch) > 1 and (len(batch) > ROWS_A_FILE or batch.nbytes > _BYTES_A_FILE):
        yield from _split_to_fit(batch[: len(batch) // 2])
        yield from _split_to_fit(batch[len(batch) // 2 :])
    else:
        yield batch

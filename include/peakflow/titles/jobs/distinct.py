"""Collapse the exported rows into distinct titles, each with the ids of its rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, LongType, StringType, StructType

from peakflow.core.text_digest import DIGESTED_CHARACTERS, TEXT_DIGEST
from peakflow.spark import parcels
from peakflow.spark.arrow_rows import ArrowRows, Batches
from peakflow.spark.step import Step
from peakflow.titles.algorithm.text.distinct import text_keys
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import MAX_CHARACTERS

# What Python strips. The ideographic space is the last such character.
_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(ord("\u3000") + 1))))


def distinct_titles(step: Step, tasks: int) -> ArrowRows:
    """Each task collapses its own rows first, so a much repeated title is shuffled as its ids."""
    exported = step.exported([step.settings.text_column], ["title"])
    title = F.coalesce(F.col("title").cast("string"), F.lit(""))
    digest = F.crc32(F.substring(title, 1, DIGESTED_CHARACTERS).cast("binary"))
    rows = ArrowRows.of(
        exported.select("id", digest.alias(TEXT_DIGEST), _shortened(title).alias("title"))
    )
    row = StructType().add("id", rows.schema["id"].dataType).add(TEXT_DIGEST, LongType())
    schema = StructType().add("key", LongType()).add("weight", LongType())
    schema = schema.add("title", StringType()).add("rows", ArrayType(row))
    packed = rows.map(partial(_by_task, tasks), parcels.PARCEL).frame()
    addressed = ArrowRows.of(packed.repartitionById(tasks, "task"))
    return addressed.map(_merged, schema)


def _shortened(title: Column) -> Column:
    """`normalization.shorten` in SQL, so that no long title leaves the task that reads it."""
    cut = F.substring(F.ltrim(title, F.lit(_WHITE_SPACE)), 1, MAX_CHARACTERS)
    return F.when(F.length(title) > MAX_CHARACTERS, cut).otherwise(title)


def _by_task(tasks: int, batches: Batches) -> Batches:
    for batch in batches:
        keys = text_keys([plain_text(title) for title in batch["title"].to_pylist()])
        each = batch.select(["id", TEXT_DIGEST]).to_struct_array()
        rows = pa.ListArray.from_arrays(np.arange(len(batch) + 1), each)
        titles = _collapsed(pa.table({"key": keys, "title": batch["title"], "rows": rows}))
        yield from parcels.parcels_by_task("titles", titles, titles["key"].to_numpy() % tasks)


def _merged(batches: Batches) -> Iterator[pa.RecordBatch]:
    parts = [parcels.unpack(each.as_buffer()) for batch in batches for each in batch["content"]]
    if parts:
        yield _collapsed(pa.concat_tables(parts))


def _collapsed(titles: pa.Table) -> pa.RecordBatch:
    """Join the `rows` of equal keys. The first spelling in code point order is kept."""
    titles = titles.sort_by([("key", "ascending"), ("title", "ascending")])
    keys, firsts = np.unique(titles["key"].to_numpy(), return_index=True)
    rows = titles["rows"].combine_chunks()
    weights = np.add.reduceat(pc.list_value_length(rows).to_numpy().astype(np.int64), firsts)
    return pa.record_batch(
        {
            "key": keys,
            "weight": weights,
            "title": titles["title"].take(firsts).combine_chunks(),
            "rows": pa.ListArray.from_arrays(np.append(0, np.cumsum(weights)), rows.flatten()),
        }
    )

"""Collapse the exported rows into distinct titles, each with the ids of its rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.core.text_digest import TEXT_DIGEST, text_digest
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.rows.shuffle import by_number, shuffle
from peakflow.spark.step import Step
from peakflow.titles.algorithm.text.distinct import text_keys
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import shorten


def distinct_titles(step: Step, tasks: int) -> ArrowRows:
    """Return the distinct titles. Each task collapses its own first, to shuffle less text."""
    rows = step.scan_exported([step.settings.text_column], ["title"])
    row = pa.struct([rows.schema.field("id"), (TEXT_DIGEST, pa.int64())])
    schema = pa.schema(
        {"key": pa.int64(), "weight": pa.int64(), "title": pa.string(), "rows": pa.list_(row)}
    )
    titles = rows.map_each(_as_titles, schema)
    return shuffle(tasks, lambda own: [_collapsed(own)], schema, (titles, by_number("key")))


def _as_titles(batch: pa.RecordBatch) -> pa.RecordBatch:
    whole = batch["title"].cast(pa.string()).fill_null("").to_pylist()
    texts = list(map(shorten, whole))  # so that no long title leaves the task that reads it
    digests = pa.array(map(text_digest, whole), pa.int64())
    each = pa.StructArray.from_arrays([batch["id"], digests], ["id", TEXT_DIGEST])
    rows = pa.ListArray.from_arrays(np.arange(len(batch) + 1), each)
    keys = text_keys(list(map(plain_text, texts)))
    return _collapsed(pa.table({"key": keys, "title": texts, "rows": rows}))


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

"""Count what the exported columns hold."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from peakflow.friends.algorithm.features.columns import Contents
from peakflow.friends.algorithm.features.frames import as_floats
from peakflow.friends.algorithm.features.tally import ColumnTally, count_texts, holds_numbers
from peakflow.friends.algorithm.space import numbered
from peakflow.rows.arrow_rows import Batches
from peakflow.rows.shuffle import aggregate
from peakflow.spark.step import Step

_COUNTS = pa.schema(
    {"text": pa.string(), "column": pa.int64(), "is_tag": pa.bool_(), "rows": pa.int64()}
)
# These nullable types keep pandas from turning whole numbers into floats when one is NULL.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def as_series(rows: pa.RecordBatch | pa.Table) -> list[pd.Series]:
    """Return the columns after `id` as pandas series."""
    return [each.to_pandas(types_mapper=_NULLABLE.get) for each in rows.columns[1:]]


def survey(step: Step, names: Sequence[str], kinds: Mapping[str, str]) -> dict[str, Contents]:
    """Count what each of these columns holds. `kinds` are the user's choices."""
    empty = step.scan_exported(names, numbered(len(names))).schema.empty_table()
    columns = (each.rename(name) for each, name in zip(as_series(empty), names, strict=True))
    numeric = [each.name for each in columns if holds_numbers(each, kinds.get(each.name))]
    texts = [name for name in names if name not in numeric]
    totals = dict.fromkeys(names, ColumnTally())
    for at, tally in _tally_numbers(step, numeric):
        totals[numeric[at]] += tally
    for at, tally in _tally_texts(step, texts, [kinds.get(name) for name in texts]):
        totals[texts[at]] += tally
    return {name: tally.contents(kinds.get(name)) for name, tally in totals.items()}


def _tally_numbers(step: Step, names: list[str]) -> list[tuple[int, ColumnTally]]:
    def tally(batches: Batches) -> list[tuple[int, ColumnTally]]:
        columns = (each for batch in batches for each in enumerate(as_series(batch)))
        return [(at, ColumnTally.of_numbers(as_floats(column))) for at, column in columns]

    tasks = step.scan_exported(names, numbered(len(names))).gather(tally) if names else []
    return [each for task in tasks for each in task]


def _tally_texts(
    step: Step, names: list[str], kinds: list[str | None]
) -> list[tuple[int, ColumnTally]]:
    """Tally the text columns. Equal texts meet in one task, so that their counts are exact."""
    if not names:
        return []
    counts = step.scan_exported(names, numbered(len(names))).map_each(
        partial(_count, kinds), _COUNTS
    )
    totals = aggregate(step.compute.partitions, counts, ["text", "column", "is_tag"], "rows", "sum")
    return [each for task in totals.gather(_tallies) for each in task]


def _count(kinds: list[str | None], batch: pa.RecordBatch) -> pa.RecordBatch:
    parts = {
        (at, bool(is_tag)): counts
        for at, column in enumerate(as_series(batch))
        for is_tag, counts in enumerate(count_texts(column, kinds[at]))
    }
    counts = pd.concat(parts, names=["column", "is_tag", "text"]).reset_index(name="rows")
    return pa.RecordBatch.from_pandas(counts, _COUNTS)


def _tallies(batches: Batches) -> list[tuple[int, ColumnTally]]:
    counts = pa.Table.from_batches(batches, _COUNTS).to_pandas().set_index("text")
    return [
        (at, ColumnTally.of_texts(own["rows"][~own["is_tag"]], own["rows"][own["is_tag"]]))
        for at, own in counts.groupby("column")
    ]

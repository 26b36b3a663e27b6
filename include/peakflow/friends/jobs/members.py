"""Gather every row and its group from the folders that the rounds wrote."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.summaries import CentersSummary
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.spark.step import Step
from peakflow.summaries import Round

OUTLIER = "outlier"


def all_rows(step: Step, rounds: Sequence[Round], features: Sequence[str]) -> ArrowRows:
    """Return each row's `id` and these features, with its `group_id` or else a `reason`."""
    tables = [
        (step.input, "iter_0/clustered"),
        *((step.output, f"iter_{each.round}/clustered") for each in rounds),
        (step.output, last := f"iter_{len(rounds)}/unclustered"),
        *([(step.input, "unusable")] if step.upstream(CentersSummary).unusable else []),
    ]
    known = step.output.scan(last, ["id", *features, "group_id"]).schema
    schema = with_columns(known, reason=pa.string())
    rows = step.output.scan_together(tables, with_columns(schema, gap=pa.float64()))
    return rows.map_each(_without_outliers_groups, schema)


def _without_outliers_groups(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Mark the rows that still have a gap as outliers, and clear their nearest `group_id`."""
    is_outlier = batch["gap"].is_valid()
    rows = batch.drop_columns(["group_id", "reason"])
    rows = rows.append_column("group_id", pc.if_else(is_outlier, None, batch["group_id"]))
    return rows.append_column("reason", pc.if_else(is_outlier, OUTLIER, batch["reason"]))

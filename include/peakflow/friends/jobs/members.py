"""Every row and its group, gathered from the rounds' folders."""

from collections.abc import Sequence
from functools import reduce

import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from peakflow.friends.summaries import CentersSummary
from peakflow.spark.arrow_rows import ArrowRows, Batches
from peakflow.spark.folder import Folder
from peakflow.spark.step import Step
from peakflow.summaries import Round

OUTLIER = "outlier"


def grouped_rows(step: Step, rounds: Sequence[Round]) -> DataFrame:
    """Return `id`, the features and `group_id` of every row that has a group."""
    return reduce(DataFrame.unionByName, (each.read(name) for each, name in _grouped(step, rounds)))


def all_rows(step: Step, rounds: Sequence[Round]) -> DataFrame:
    """Return the same of all rows. The outliers and the unusable rows have no `group_id`."""
    others = (each.read(name).drop("group_id") for each, name in _others(step, rounds))
    frames = [grouped_rows(step, rounds), *(each.drop("gap", "reason") for each in others)]
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)


def scan_all_rows(step: Step, rounds: Sequence[Round], features: Sequence[str]) -> ArrowRows:
    """Return each row's `id` and these features, with its `group_id` or else a `reason`."""
    left = step.input.schema("iter_0/unclustered")
    fields = [left[name] for name in ("id", *features, "group_id")]
    tables = [*_grouped(step, rounds), *_others(step, rounds)]
    schema = StructType(fields).add("reason", "string")
    rows = step.output.scan_together(tables, StructType([*schema, left["gap"]]))
    return rows.map(_without_outliers_groups, schema)


def _grouped(step: Step, rounds: Sequence[Round]) -> list[tuple[Folder, str]]:
    later = [(step.output, f"iter_{each.round}/clustered") for each in rounds]
    return [(step.input, "iter_0/clustered"), *later]


def _others(step: Step, rounds: Sequence[Round]) -> list[tuple[Folder, str]]:
    unusable = [(step.input, "unusable")] if step.upstream(CentersSummary).unusable else []
    return [(step.output, f"iter_{len(rounds)}/unclustered"), *unusable]


def _without_outliers_groups(batches: Batches) -> Batches:
    """A row that still has a gap is an outlier, and its `group_id` only that of the nearest."""
    for batch in batches:
        is_outlier = batch["gap"].is_valid()
        rows = batch.drop_columns(["group_id", "reason", "gap"])
        rows = rows.append_column("group_id", pc.if_else(is_outlier, None, batch["group_id"]))
        yield rows.append_column("reason", pc.if_else(is_outlier, OUTLIER, batch["reason"]))

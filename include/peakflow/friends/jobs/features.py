"""A table's feature columns, which every file holds as doubles `x0`, `x1`, ... in its own units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from peakflow.core.names import match
from peakflow.errors import InputError
from peakflow.friends.algorithm.features.columns import (
    NO_FEATURE,
    Column,
    check_count,
    choose_columns,
)
from peakflow.friends.algorithm.features.scaling import largest_usable, no_usable_row, values_needed
from peakflow.friends.jobs.survey import as_number, survey
from peakflow.spark.step import Step
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import CenterSettings


def feature_names(width: int) -> list[str]:
    return [f"x{at}" for at in range(width)]


def values_of(rows: pa.Table | pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([rows[name].to_numpy(zero_copy_only=False) for name in names])


def exported_names(step: Step, wanted: Sequence[str]) -> list[str]:
    export = step.upstream(ExportSummary)
    return [match(name, export.columns, "column", f"table {export.table}") for name in wanted]


class Features:
    """The exported rows, parted into those with enough usable values and the rest."""

    def __init__(self, step: Step[CenterSettings]) -> None:
        self._scale = step.settings.scale
        self.columns, self.left_out = _choose(step)
        self.names = feature_names(len(self.columns))
        self._rows = _read(step, self.columns, self.names)
        # Spark orders NaN above every number.
        limit = largest_usable(self._scale)
        self._checks = [f"(abs({name}) <= {limit!r}D)" for name in self.names]
        present = " + ".join(f"if({check}, 1, 0)" for check in self._checks)
        self._enough = f"{present} >= {values_needed(self._scale, len(self.names))}"

    def usable(self) -> DataFrame:
        """Return `id` and the features of the usable rows, with NaN for a missing value."""
        values = (
            f"if({check}, {name}, double('nan')) AS {name}"
            for name, check in zip(self.names, self._checks, strict=True)
        )
        return self._rows.where(self._enough).selectExpr("id", *values)

    def unusable(self) -> DataFrame:
        """Return `id` and a `reason`, which names the first column at fault, of the other rows."""
        faults = [
            F.concat(F.lit(column.name), F.expr(_fault(column, name, check, self._scale)))
            for column, name, check in zip(self.columns, self.names, self._checks, strict=True)
        ]
        rows = self._rows.where(f"NOT ({self._enough})")
        return rows.select("id", F.coalesce(*faults).alias("reason"))

    def refusal(self) -> InputError:
        """Build the error that says why no row is usable."""
        (counts,) = self._rows.selectExpr(*map("count_if({})".format, self._checks)).collect()
        return no_usable_row(
            {c.name: n for c, n in zip(self.columns, counts, strict=True)}, self._scale
        )


def _read(step: Step, columns: list[Column], names: list[str]) -> DataFrame:
    """Return `id`, and each column both as it was exported and as numbers."""
    raw = [f"raw_{name}" for name in names]
    if columns == [NO_FEATURE]:
        return step.exported([], []).withColumns(dict.fromkeys([*raw, *names], F.lit(0.0)))
    rows = step.exported([column.name for column in columns], raw)
    fields = zip(rows.schema.fields[1:], columns, strict=True)
    numbers = (as_number(field, column, step.request.day) for field, column in fields)
    return rows.withColumns(dict(zip(names, numbers, strict=True)))


def _choose(step: Step[CenterSettings]) -> tuple[list[Column], dict[str, str]]:
    """Return the feature columns, and why `*` leaves out each of the others."""
    settings, export = step.settings, step.upstream(ExportSummary)
    # The `find_centers` DAG makes no profiles or lists, and so has no such settings.
    others = exported_names(step, getattr(settings, "other_columns", ()))
    names = [name for name in export.columns if name not in (export.id_column, *others)]
    has_friends = getattr(settings, "friends_table", None)
    if not settings.takes_all_columns and (names or not has_friends):
        names = exported_names(step, settings.feature_columns)
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"feature_columns names {twice[0]!r} twice. Name each column once.")
        if settings.scale != "auto":
            return list(map(Column, names)), {}
    kinds, weights = settings.overrides(names)
    raw = dict(zip(names, feature_names(len(names)), strict=True))
    table = survey(step.exported(names, list(raw.values())), raw, kinds)
    named_in = None if settings.takes_all_columns else "feature_columns"
    columns, left_out = choose_columns(table, kinds, weights, named_in, settings.scale)
    left_out = export.left_out | left_out
    if has_friends and not columns:
        return [NO_FEATURE], left_out
    check_count(columns, left_out)
    return columns, left_out


def _fault(column: Column, name: str, check: str, scale: str) -> str:
    expected = "a date" if column.kind == "date" else "a number"
    unread = "blank" if column.levels else f"not {expected}"
    return f"""CASE
        WHEN raw_{name} IS NULL THEN ' is NULL'
        WHEN {name} IS NULL THEN ' is {unread}'
        WHEN isnan({name}) THEN ' is NaN'
        WHEN abs({name}) = double('inf') THEN ' is infinite'
        WHEN NOT {check} THEN ' is too large for scale={scale}'
    END"""

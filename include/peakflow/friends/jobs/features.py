"""Read a table's feature columns as the unscaled doubles `x0`, `x1`, ... that the files hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from peakflow.core.names import fold, match
from peakflow.errors import InputError
from peakflow.friends.algorithm.features.columns import (
    NO_FEATURE,
    Column,
    check_count,
    choose_columns,
    plain_numbers,
)
from peakflow.friends.algorithm.features.frames import read_columns, usable_values
from peakflow.friends.algorithm.features.scaling import no_usable_row
from peakflow.friends.algorithm.space import numbered
from peakflow.friends.jobs.survey import as_series, survey
from peakflow.rows.arrow_rows import ArrowRows, Batches, with_columns
from peakflow.spark.step import Step
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import CenterSettings


def exported_names(step: Step, wanted: Sequence[str]) -> list[str]:
    export = step.upstream(ExportSummary)
    return [match(name, export.columns, "column", f"table {export.table}") for name in wanted]


class Features:
    """Splits the exported rows into those with enough usable values and the rest."""

    def __init__(self, step: Step[CenterSettings]) -> None:
        self.columns, self.left_out = _choose(step)
        self.names = numbered(len(self.columns))
        read = [] if self.columns == [NO_FEATURE] else [each.name for each in self.columns]
        self._rows = step.scan_exported(read, numbered(len(read)))
        self._reader = _Reader(self.columns, step.settings.scale, step.request.day)

    def usable(self) -> ArrowRows:
        """Return `id` and the features of the usable rows, with NaN for a missing value."""
        features = dict.fromkeys(self.names, pa.float64())
        schema = with_columns(self._rows.select("id").schema, **features)
        return self._rows.map(self._reader.usable, schema)

    def unusable(self) -> ArrowRows:
        """Return each unusable row's `id`, and a `reason` that names the first column at fault."""
        schema = with_columns(self._rows.select("id").schema, reason=pa.string())
        return self._rows.map(self._reader.unusable, schema)

    def refusal(self) -> InputError:
        """Build the error that says why no row is usable."""
        counts = np.sum(self._rows.gather(self._reader.count), axis=0).tolist()
        names = (each.name for each in self.columns)
        return no_usable_row(dict(zip(names, counts, strict=True)), self._reader.scale)


@dataclass(frozen=True)
class _Reader:
    columns: list[Column]
    scale: str
    day: date

    def usable(self, batches: Batches) -> Batches:
        for batch in batches:
            values, enough = usable_values(self._numbers(batch) + 0, self.scale)  # -0 becomes 0
            columns = [batch["id"].filter(enough), *values[enough].T]
            yield pa.record_batch(columns, names=["id", *numbered(len(self.columns))])

    def unusable(self, batches: Batches) -> Batches:
        for batch in batches:
            values, enough = usable_values(numbers := self._numbers(batch), self.scale)
            rows = np.flatnonzero(~enough)
            firsts = np.isnan(values[rows]).argmax(axis=1).tolist()
            reasons = [
                f"{self.columns[at].name} is {self._fault(at, batch[at + 1][row], number)}"
                for row, at, number in zip(rows, firsts, numbers[rows, firsts], strict=True)
            ]
            yield batch.select(["id"]).take(rows).append_column("reason", pa.array(reasons, "utf8"))

    def count(self, batches: Batches) -> np.ndarray:
        """Count each column's usable values."""
        values = (usable_values(self._numbers(batch), self.scale)[0] for batch in batches)
        return sum((np.isfinite(v).sum(axis=0) for v in values), np.zeros(len(self.columns), int))

    def _numbers(self, batch: pa.RecordBatch) -> np.ndarray:
        if self.columns == [NO_FEATURE]:
            return np.zeros((len(batch), 1))
        return read_columns(as_series(batch), self.columns, self.day)

    def _fault(self, at: int, value: pa.Scalar, number: float) -> str:
        column = self.columns[at]
        if not value.is_valid:
            return "NULL"
        if not np.isnan(number):
            return "infinite" if np.isinf(number) else f"too large for scale={self.scale}"
        if column.missing_codes:
            return "unreadable, or one of missing_values"
        if column.kind == "date" or column.levels:
            return "blank" if column.levels else "not a date"
        return "NaN" if str(value).lower() == "nan" else "not a number"


def _choose(step: Step[CenterSettings]) -> tuple[list[Column], dict[str, str]]:
    """Return the feature columns, and why `*` leaves out each of the others."""
    settings, export = step.settings, step.upstream(ExportSummary)
    # The `find_centers` DAG makes no profiles or lists, and so has no such settings.
    others = exported_names(step, getattr(settings, "other_columns", ()))
    names = [name for name in export.columns if name not in (export.id_column, *others)]
    codes = settings.missing_codes([*names, *others])
    has_friends = getattr(settings, "friends_table", None)
    if not settings.takes_all_columns:  # a column that is only for the reasons is no feature
        in_reasons = exported_names(step, getattr(settings, "reason_columns", None) or ())
        wanted = set(map(fold, settings.feature_columns))
        names = [name for name in names if name not in in_reasons or fold(name) in wanted]
    if not settings.takes_all_columns and (names or not has_friends):
        names = exported_names(step, settings.feature_columns)
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"feature_columns names {twice[0]!r} twice. Name each column once.")
        if settings.scale != "auto":
            return plain_numbers(names, codes), {}
    kinds, weights = settings.overrides(names)
    table = survey(step, names, kinds)
    named_in = None if settings.takes_all_columns else "feature_columns"
    columns, left_out = choose_columns(table, kinds, weights, codes, named_in, settings.scale)
    left_out = export.left_out | left_out
    if has_friends and not columns:
        return [NO_FEATURE], left_out
    check_count(columns, left_out)
    return columns, left_out

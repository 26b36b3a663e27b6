"""A table's feature columns, which every file holds as doubles `x0`, `x1`, ... in its own units."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NumericType

from peakflow.errors import InputError
from peakflow.friends.algorithm.features.scaling import largest_usable, no_usable_row
from peakflow.names import match
from peakflow.spark.step import Step
from peakflow.summaries import ExportSummary


def feature_names(width: int) -> list[str]:
    return [f"x{at}" for at in range(width)]


def values_of(rows: pa.Table | pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([rows[name].to_numpy(zero_copy_only=False) for name in names])


class Features:
    """The exported rows, parted into those with a number in every column and the rest."""

    def __init__(self, step: Step) -> None:
        export = step.upstream(ExportSummary)
        self.columns = [
            match(column, export.columns, "column", f"table {export.table}")
            for column in step.settings.feature_columns
        ]
        for column in self.columns:
            if self.columns.count(column) > 1:
                raise InputError(f"feature_columns names {column!r} twice. Name each column once.")
        self.names = feature_names(len(self.columns))
        rows = step.exported(self.columns, [f"raw_{name}" for name in self.names])
        self._rows = rows.selectExpr("*", *(_as_number(rows, name) for name in self.names))
        # Spark orders NaN above every number.
        limit = largest_usable(step.settings.scale)
        self._checks = [f"(abs({name}) <= {limit!r}D)" for name in self.names]
        self._all_pass = " AND ".join(self._checks)

    def usable(self) -> DataFrame:
        """Return `id` and the features of the usable rows."""
        return self._rows.where(self._all_pass).select("id", *self.names)

    def unusable(self) -> DataFrame:
        """Return `id` and a `reason`, which names the first column at fault, of the other rows."""
        faults = [
            F.concat(F.lit(column), F.expr(_fault(name, check)))
            for column, name, check in zip(self.columns, self.names, self._checks, strict=True)
        ]
        rows = self._rows.where(f"({self._all_pass}) IS NOT TRUE")
        return rows.select("id", F.coalesce(*faults).alias("reason"))

    def refusal(self) -> InputError:
        """Build the error that says why no row is usable."""
        (counts,) = self._rows.selectExpr(*map("count_if({})".format, self._checks)).collect()
        return no_usable_row(dict(zip(self.columns, counts, strict=True)))


def _as_number(rows: DataFrame, name: str) -> str:
    numeric = isinstance(rows.schema[f"raw_{name}"].dataType, NumericType | BooleanType)
    source = f"raw_{name}" if numeric else f"cast(raw_{name} AS string)"
    return f"try_cast({source} AS double) AS {name}"


def _fault(name: str, check: str) -> str:
    return f"""CASE
        WHEN raw_{name} IS NULL THEN ' is NULL'
        WHEN {name} IS NULL THEN ' is not a number'
        WHEN isnan({name}) THEN ' is NaN'
        WHEN abs({name}) = double('inf') THEN ' is infinite'
        WHEN NOT {check} THEN ' is too large for scale=none'
    END"""

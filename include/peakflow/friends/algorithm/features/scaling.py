"""Scale a table's values into the space in which distances are measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from peakflow.errors import InputError, choices
from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.features.kinds import (
    COUNT_KNEE,
    ColumnScale,
    keep_proportions,
    share_axes,
)
from peakflow.friends.algorithm.features.missing import DONORS, fill_from_donors, gaps_beside_zeros

# Between these magnitudes a squared distance neither overflows nor vanishes.
LARGEST = 1e150
_SMALLEST = 1e-130


def largest_usable(scale: str) -> float:
    """Return the largest magnitude that a feature may have."""
    return LARGEST if scale in ("none", "auto") else float(np.finfo(float).max)


def values_needed(scale: str, columns: int) -> int:
    """Return how many of a row's values must be usable for it to be grouped."""
    return -(-columns // 2) if scale == "auto" else columns


def no_usable_row(numbers: Mapping[object, int], scale: str) -> InputError:
    """Build the error for a table with no usable row, from each column's count of numbers."""
    if empty := [column for column, count in numbers.items() if not count]:
        return InputError(
            f"These feature columns hold no usable number at all: {choices(empty)}. "
            f"Choose columns of finite numbers (up to {LARGEST:g} with scale=none)."
        )
    counts = choices(f"{column} has {count:,}" for column, count in numbers.items())
    enough = "a value in half the feature columns" if scale == "auto" else None
    return InputError(
        f"No row has {enough or 'a number in every feature column'} ({counts}). "
        "Leave out the sparse columns."
    )


@dataclass(frozen=True)
class Scaling:
    """Holds a `scale`, and what it has learnt from the table. Every field is plain JSON."""

    scale: str
    # For `standard`:
    mean: list[float] | None = None
    deviation: list[float] | None = None
    # For `auto`: the fields of each column's `ColumnScale`, and the rows to impute from.
    columns: Sequence[dict] = ()
    donors: Sequence[list[float | None]] = ()

    @classmethod
    def fit(
        cls, scale: str, values: np.ndarray, weights: np.ndarray, columns: Sequence[Column] = ()
    ) -> "Scaling":
        """Learn from distinct rows in random order. `auto` needs the `columns`."""
        if scale == "auto":
            is_number = np.array([not column.levels for column in columns])
            gaps_mean_none = np.zeros_like(is_number)
            gaps_mean_none[is_number] = gaps_beside_zeros(values[:, is_number], weights)
            fitted = [
                ColumnScale.fit(column, values[:, at], weights, gaps_mean_none[at])
                for at, column in enumerate(columns)
            ]
            fitted = share_axes(keep_proportions(fitted, values))
            donors = np.ma.masked_invalid(values[:DONORS]).tolist()  # None for NaN
            return cls(scale, columns=list(map(vars, fitted)), donors=donors)
        if scale != "standard":
            return cls(scale)
        varies = values.min(axis=0) < values.max(axis=0)
        unit = np.where(varies, np.abs(values).max(axis=0), 1)
        shares = np.where(varies, values / unit, 0)
        mean = np.average(shares, axis=0, weights=weights)
        deviation = np.sqrt(np.average((shares - mean) ** 2, axis=0, weights=weights)) * unit
        mean = np.where(varies, mean * unit, values[0])
        return cls(scale, mean.tolist(), np.where(deviation > 0, deviation, 1).tolist())

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Scale usable rows. With `auto`, a category becomes one axis for each of its levels."""
        if self.scale == "auto":
            values = self._by_kind(values)
        elif self.scale == "log":
            values = np.copysign(np.log1p(np.abs(values) / COUNT_KNEE), values)
        elif self.scale == "standard":
            with np.errstate(over="ignore"):
                halves = (values / 2 - np.asarray(self.mean) / 2) / self.deviation
                values = np.clip(halves * 2, -LARGEST, LARGEST)
        return np.where(np.abs(values) < _SMALLEST, 0.0, values)

    @property
    def column_scales(self) -> list[ColumnScale]:
        return [ColumnScale(**fields) for fields in self.columns]

    @property
    def takes_logs(self) -> bool:
        return self.scale == "log" or any(each.knee for each in self.column_scales)

    def _by_kind(self, values: np.ndarray) -> np.ndarray:
        scales = self.column_scales

        def axes(rows: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore"):
                each = [scale(column) for scale, column in zip(scales, rows.T, strict=True)]
            return np.hstack(each).clip(-LARGEST, LARGEST)

        points = axes(values)
        if (lacking := np.isnan(points).any(axis=1)).any():
            donors = axes(np.array(self.donors, dtype=float))
            points[lacking] = fill_from_donors(points[lacking], donors)
        return points

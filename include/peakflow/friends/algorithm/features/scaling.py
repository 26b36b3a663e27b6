"""Scale a table's values into the space in which distances are measured."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from peakflow.errors import InputError, choices

# Between these magnitudes a squared distance neither overflows nor vanishes.
LARGEST = 1e150
_SMALLEST = 1e-130
# The log scale is close to linear below this count. A lower value spreads the small counts, whose
# steps then look like groups; a higher one lets the large counts rule the distances.
_LOG_KNEE = 10


def largest_usable(scale: str) -> float:
    """Return the largest magnitude that a feature may have."""
    return LARGEST if scale == "none" else float(np.finfo(float).max)


def no_usable_row(numbers: Mapping[object, int]) -> InputError:
    """Build the error for a table with no usable row, from each column's count of numbers."""
    if empty := [column for column, count in numbers.items() if not count]:
        return InputError(
            f"These feature columns hold no usable number at all: {choices(empty)}. "
            f"Choose columns of finite numbers (up to {LARGEST:g} with scale=none)."
        )
    counts = choices(f"{column} has {count:,}" for column, count in numbers.items())
    return InputError(
        f"No row has a number in every feature column ({counts}). Leave out the sparse columns."
    )


@dataclass(frozen=True)
class Scaling:
    """A `scale`, and for `standard` each column's mean and standard deviation."""

    scale: str
    mean: list[float] | None = None
    deviation: list[float] | None = None

    @classmethod
    def fit(cls, scale: str, values: np.ndarray, weights: np.ndarray) -> "Scaling":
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
        """Scale rows of usable values."""
        if self.scale == "log":
            values = np.copysign(np.log1p(np.abs(values) / _LOG_KNEE), values)
        elif self.scale == "standard":
            with np.errstate(over="ignore"):
                halves = (values / 2 - np.asarray(self.mean) / 2) / self.deviation
                values = np.clip(halves * 2, -LARGEST, LARGEST)
        return np.where(np.abs(values) < _SMALLEST, 0.0, values)

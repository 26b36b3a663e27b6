"""Tell a column's kind from its values, and scale it as that kind needs."""

from dataclasses import dataclass, replace

import numpy as np

from peakflow.friends.algorithm.features.columns import Column

# The log scale is close to linear below this count. A lower value spreads the small counts, whose
# steps then look like groups; a higher one lets the large counts rule the distances.
COUNT_KNEE = 10
# A column with more skewness than this is an amount. Less would take the logarithm of columns
# whose upper values are a group and not a tail.
_LONG_TAIL = 1.5
# So is one whose positive values have a mean of this many medians, however many are large.
_MEAN_TO_MEDIAN = 3
# Up to this many different values are a score, such as 1 to 10, however skewed.
SCORE_STEPS = 12
# Up to this many are codes. Their rows lie at the ends of the range, so that with a whole range
# they would spread twice as far as other columns do, and rule the groups. They get half.
CODE_STEPS = 3
# An amount's logarithm starts at this quantile of its positive values. An amount may also have
# this share of negative values, such as refunds.
_LOW_SHARE = 0.1
# A column's range is at most this many times the range between these quantiles of its different
# values, so that one mistyped value cannot squeeze all the others together.
_RANGE_SLACK, _RANGE_QUANTILES = 1.5, (0.02, 0.98)
# Up to this many axes, a table may be a map or a shape, and density is measured well.
FEW_AXES = 3
# The ranges of coordinates in one unit differ by no more than this ratio.
_ASPECT = 10


@dataclass(frozen=True)
class ColumnScale:
    """Maps a column to a range of about `weight`, with its median at 0."""

    kind: str
    weight: float
    knee: float = 0.0  # for an amount, where its logarithm begins
    median: float = 0.0
    extent: float = 1.0
    levels: int = 0  # for a category

    @classmethod
    def fit(cls, column: Column, values: np.ndarray, weights: np.ndarray) -> "ColumnScale":
        """Learn from the distinct rows. A crowd of empty rows therefore changes nothing."""
        weight = 1.0 if column.weight is None else column.weight
        if len(column.levels) > 2:
            return cls("category", weight, levels=len(column.levels))
        present = ~np.isnan(values)
        values, weights = values[present], weights[present]
        if not len(values):
            return cls(column.kind or "measure", weight)
        kind = column.kind or _kind(values)
        knee = _knee(values, weights) if kind == "amount" else 0.0
        values = _compress(values, knee)
        steps = np.unique(values)
        low, high = np.quantile(steps, _RANGE_QUANTILES)
        extent = min(np.ptp(steps), _RANGE_SLACK * (high - low))
        if len(steps) <= CODE_STEPS:
            extent *= 2
        return cls(kind, weight, knee, float(np.median(values)), float(extent) or 1.0)

    @property
    def axes(self) -> int:
        return self.levels or 1

    @property
    def treatment(self) -> str:
        details = {
            "amount": f", by its logarithm from about {self.knee:.3g}",
            "category": f" of {self.levels} levels",
            "date": ", as an age in days",
        }
        weight = "" if self.weight == 1 else f", with weight {self.weight:g}"
        return self.kind + details.get(self.kind, "") + weight

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Return the column's axes. A missing value stays NaN."""
        column = values[:, None]
        if self.levels:  # two levels lie as far apart as a flag's two values
            one_hot = np.where(np.isnan(column), np.nan, column == np.arange(self.levels))
            return one_hot * self.weight / np.sqrt(8)
        return (_compress(column, self.knee) - self.median) * self.weight / self.extent


def keep_proportions(scales: list[ColumnScale], values: np.ndarray) -> list[ColumnScale]:
    """Give one unit to columns that look like coordinates, since stretching would join shapes."""
    extents = [each.extent for each in scales]
    if (
        len(scales) > FEW_AXES
        or any(each.kind not in ("measure", "rate") for each in scales)
        or max(extents) > _ASPECT * min(extents)
        or is_rounded(values)
    ):
        return scales
    return [replace(each, extent=max(extents)) for each in scales]


def is_rounded(rows: np.ndarray) -> bool:
    """Tell whether the columns of distinct rows mostly repeat their values, as a table's do."""
    return bool(np.median([len(np.unique(column)) for column in rows.T]) < len(rows) / 2)


def _kind(values: np.ndarray) -> str:
    steps = np.unique(values)
    if len(steps) == 2:
        return "flag"
    if steps[0] >= 0 and steps[-1] <= 1:
        return "rate"
    if len(steps) <= SCORE_STEPS or (values < 0).mean() > _LOW_SHARE:
        return "measure"
    offsets = (values - values.mean()) / np.ptp(steps)
    skewness = (offsets**3).mean() / offsets.var() ** 1.5
    positive = values[values > 0]
    spans_magnitudes = positive.mean() > _MEAN_TO_MEDIAN * np.median(positive)
    return "amount" if skewness > _LONG_TAIL or spans_magnitudes else "measure"


def _knee(values: np.ndarray, weights: np.ndarray) -> float:
    if not (positive := values > 0).any():
        return COUNT_KNEE
    low = np.quantile(
        values[positive], _LOW_SHARE, weights=weights[positive], method="inverted_cdf"
    )
    return float(max(low, COUNT_KNEE) if (values % 1 == 0).all() else low)


def _compress(values: np.ndarray, knee: float) -> np.ndarray:
    if not knee:
        return values
    return np.copysign(np.log(np.abs(values) + knee) - np.log(knee), values)

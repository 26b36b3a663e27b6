"""Tell a column's kind from its values, and scale it as that kind needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from peakflow.friends.algorithm.features.columns import Column, has_levels
from peakflow.friends.algorithm.features.conventions import is_longitude_name

# The log scale is close to linear below this count. A lower value spreads the small counts, whose
# steps then look like groups; a higher one lets the large counts rule the distances.
COUNT_KNEE = 10
# A column with more skewness than this is an amount. Less would take the logarithm of columns
# whose upper values are a group and not a tail.
_LONG_TAIL = 1.5
# A column is also an amount if its mean is this many times its median magnitude.
_MEAN_TO_MEDIAN = 3
# A column with up to this many different values is a score, such as 1 to 10, however skewed.
SCORE_STEPS = 12
# A column with up to this many values is a code, and gets half the usual range. Its rows lie at the
# ends of the range, so it would otherwise spread twice as far as others and decide the groups.
CODE_STEPS = 3
# An amount's logarithm starts at this quantile of its magnitudes.
_LOW_SHARE = 0.1
# A column's range is at most this many times the range between these quantiles of its different
# values, so that one mistyped value cannot squeeze all the others together.
_RANGE_SLACK, _RANGE_QUANTILES = 1.5, (0.02, 0.98)
# An amount's range is at most this many standard deviations. Where most customers have bought once,
# the number of orders would otherwise count for almost nothing.
_AMOUNT_DEVIATIONS = 4
# Up to this many axes, a table may be a map or a shape, and density is measured well.
FEW_AXES = 3
# The ranges of coordinates in one unit differ by no more than this ratio.
_ASPECT = 10
# The most axes of all categories together. More tell levels apart better, and need more memory.
MOST_LEVEL_AXES = 600


@dataclass(frozen=True)
class ColumnScale:
    """Maps a column to a range of about `weight`, with its median at 0."""

    kind: str
    weight: float
    knee: float = 0.0  # for an amount, where its logarithm begins
    median: float = 0.0
    extent: float = 1.0
    levels: int = 0  # for a category or tags
    width: int = 0  # the number of axes that the levels share, if they do not have one each
    related: Sequence[list[float]] = ()  # for each tag, how near it is to each tag
    seam: float | None = None  # for a longitude, the empty meridian at which the circle is cut
    absent_at: float | None = None  # the position of rows with no value, or None to impute them

    @classmethod
    def fit(
        cls, column: Column, values: np.ndarray, weights: np.ndarray, gaps_mean_none: bool
    ) -> "ColumnScale":
        """Fit a column's scale to the distinct rows, so that many empty rows cannot distort it.

        With `gaps_mean_none`, a row without a value is placed a whole range beyond the others.
        """
        weight = 1.0 if column.weight is None else column.weight
        present = ~np.isnan(values)
        values, weights = values[present], weights[present]
        if not len(values):
            return cls(column.kind or "measure", weight)
        # Imputed values would form groups of their own, so an emptier column gets less weight.
        filled = 1.0 if gaps_mean_none else float(present.mean())
        if column.kind in ("category", "tags"):
            count = len(column.levels)
            related = _related_tags(values, weights, count) if column.kind == "tags" else ()
            # Rows with nothing in common lie as far apart as a flag's two values.
            return cls(column.kind, weight, extent=8**0.5 / filled, levels=count, related=related)
        kind = column.kind or ("longitude" if is_longitude_name(column.name) else _kind(values))
        knee = _knee(values, weights) if kind == "amount" else 0.0
        seam = _seam(values) if kind == "longitude" else None
        values = _transform(values, knee, seam)
        steps = np.unique(values)
        low, high = np.quantile(steps, _RANGE_QUANTILES)
        extent = float(min(np.ptp(steps), _RANGE_SLACK * (high - low))) or 1.0
        if len(steps) <= CODE_STEPS:
            extent *= 2
        elif kind == "amount":
            extent = min(extent, _AMOUNT_DEVIATIONS * float(values.std()))
        median = float(np.median(values))
        absent_at = float(high + extent) if gaps_mean_none else None
        return cls(kind, weight, knee, median, extent / filled, seam=seam, absent_at=absent_at)

    @property
    def axes(self) -> int:
        return self.width or self.levels or 1

    @property
    def treatment(self) -> str:
        details = {
            "amount": f", by its logarithm from about {self.knee:.3g}",
            "category": f" of {self.levels} levels",
            "tags": f", by the {self.levels} commonest",
            "date": ", as an age in days",
        }
        text = self.kind + details.get(self.kind, "")
        return text + ("" if self.weight == 1 else f", with weight {self.weight:g}")

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Return the column's axes. A value that is to be imputed stays NaN."""
        if self.levels:
            axes = has_levels(values, self.kind, self.levels).astype(float)
            if self.related:
                axes = _product(axes, np.array(self.related))
                axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(np.finfo(float).tiny)
            if self.width:
                axes = _product(axes, _signs(self.levels, self.width)) / np.sqrt(self.width)
            axes[np.isnan(values)] = np.nan
        else:
            axes = _transform(values, self.knee, self.seam)[:, None] - self.median
            if self.absent_at is not None:
                axes[np.isnan(values)] = self.absent_at - self.median
        return axes * self.weight / self.extent


def share_axes(scales: list[ColumnScale]) -> list[ColumnScale]:
    """Narrow the widest categories until all fit in `MOST_LEVEL_AXES`."""
    levels = np.array([each.levels for each in scales])
    width = levels.max()
    while levels.clip(max=width).sum() > MOST_LEVEL_AXES:
        width -= 1
    return [replace(each, width=int(width)) if each.levels > width else each for each in scales]


def keep_proportions(scales: list[ColumnScale], values: np.ndarray) -> list[ColumnScale]:
    """Scale columns that look like coordinates alike, since stretching one could join shapes."""
    extents = [each.extent for each in scales]
    if (
        len(scales) > FEW_AXES
        or any(each.kind not in ("measure", "rate", "longitude") for each in scales)
        or max(extents) > _ASPECT * min(extents)
        or is_rounded(values)
    ):
        return scales
    return [replace(each, extent=max(extents)) for each in scales]


def is_rounded(rows: np.ndarray) -> bool:
    """Tell whether the columns mostly repeat their values even in distinct rows, as prices do."""
    return bool(np.median([len(np.unique(column)) for column in rows.T]) < len(rows) / 2)


def _kind(values: np.ndarray) -> str:
    steps = np.unique(values)
    if len(steps) == 2:
        return "flag"
    if steps[0] >= 0 and steps[-1] <= 1:
        return "rate"
    if len(steps) <= SCORE_STEPS:
        return "measure"
    offsets = (values - values.mean()) / np.ptp(steps)
    skewness = (offsets**3).mean() / offsets.var() ** 1.5
    nonzero = values[values != 0]
    spans_magnitudes = abs(nonzero.mean()) > _MEAN_TO_MEDIAN * np.median(np.abs(nonzero))
    return "amount" if skewness > _LONG_TAIL or spans_magnitudes else "measure"


def counting_unit(values: np.ndarray) -> float:
    """Return the greatest whole number that divides all the values, or 0 if there is none."""
    is_whole = (values % 1 == 0) & (np.abs(values) < np.iinfo(np.int64).max)
    return float(np.gcd.reduce(values.astype(np.int64))) if is_whole.all() else 0.0


def _knee(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the magnitude below which an amount's scale is about linear.

    The more values lie on the other side of zero, the higher it is. A logarithm would otherwise
    tear apart the rows around zero.
    """
    if not (nonzero := values != 0).any():
        return COUNT_KNEE
    values, weights = values[nonzero], weights[nonzero]
    negative = np.average(values < 0, weights=weights)
    share = _LOW_SHARE + min(negative, 1 - negative)
    low = np.quantile(np.abs(values), share, weights=weights, method="inverted_cdf")
    return float(max(low, COUNT_KNEE * counting_unit(values)))


def _seam(longitudes: np.ndarray) -> float | None:
    """Return the middle of the widest gap between longitudes, or None if that gap spans 180°."""
    steps = np.unique(longitudes)
    gaps = np.diff(steps, append=steps[0] + 360)
    widest = gaps.argmax()
    on_the_circle = gaps[-1] >= 0 and widest < len(steps) - 1
    return float(steps[widest] + gaps[widest] / 2) if on_the_circle else None


def _transform(values: np.ndarray, knee: float, seam: float | None) -> np.ndarray:
    if seam is not None:
        return (values - seam) % 360
    if knee:
        return np.copysign(np.log(np.abs(values) + knee) - np.log(knee), values)
    return values


def _related_tags(values: np.ndarray, weights: np.ndarray, count: int) -> list[list[float]]:
    """Return how near each tag is to each other, by a two-step walk over tags that users combine.

    Users who pick different tags of the same taste then lie close together.
    """
    has = has_levels(values, "tags", count)
    together = (has.T * weights) @ has
    step = together / together.sum(axis=1, keepdims=True).clip(1)
    return (step @ step).round(4).tolist()


def _product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply without BLAS, which would round differently in batches of other sizes."""
    return csr_array(rows) @ matrix


def _signs(levels: int, width: int) -> np.ndarray:
    """Give each level its own pattern of ±1, from a Hadamard matrix. Binary digits come first."""
    patterns = np.arange(1, 1 << (levels - 1).bit_length())
    patterns = patterns[np.argsort(np.bitwise_count(patterns), kind="stable")][:width]
    return (-1.0) ** np.bitwise_count(np.arange(levels)[:, None] & patterns)

"""Impute missing values from the most similar rows, and find the columns where they mean "none"."""

import numpy as np

from peakflow.friends.algorithm.features.kinds import CODE_STEPS

# The sampled rows from which values are imputed. More would stand for smaller groups, and
# make the summary larger.
DONORS = 256
# A number is imputed as the mean of this many nearest donors. Fewer leave patches of equal values,
# which look like groups; more reach beyond a small group.
_NEAREST_DONORS = 8
# The rows filled at once. More would save calls and fit the CPU's cache less well.
_ROWS_AT_ONCE = 512
# A column's missing values mean "none" if they correlate this well with another column's zeros.
_SAME_ROWS = 0.8


def gaps_beside_zeros(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mark the columns that are missing in just the rows where another column is 0.

    Such a value is not unknown: a customer with 0 orders has no last order.
    """

    def standardized(marks: np.ndarray) -> np.ndarray:
        shares = np.average(marks, axis=0, weights=weights)
        return (marks - shares) / np.sqrt(shares * (1 - shares)).clip(np.finfo(float).eps)

    gaps, zeros = standardized(np.isnan(values)), standardized(values == 0)
    correlations = (gaps.T * weights) @ zeros / weights.sum()
    return correlations.max(axis=1, initial=0) > _SAME_ROWS


def fill_from_donors(points: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Replace each NaN by the mean of the nearest donors that have a value, or else by 0.

    A code or a level is copied from the single nearest donor. Nearness is the mean squared
    difference on the axes that both rows have.
    """
    filled = points.copy()
    for start in range(0, len(points), _ROWS_AT_ONCE):
        rows = filled[start : start + _ROWS_AT_ONCE]
        distance = _distance_on_shared_axes(rows, donors)
        for axis in np.flatnonzero(np.isnan(rows).any(axis=0)):
            lacking, has_value = np.isnan(rows[:, axis]), ~np.isnan(donors[:, axis])
            if has_value.any():
                known = donors[has_value, axis]
                count = min(_NEAREST_DONORS, len(known)) if len(set(known)) > CODE_STEPS else 1
                nearest = np.argpartition(distance[lacking][:, has_value], count - 1)[:, :count]
                rows[lacking, axis] = known[nearest].mean(axis=1)
    return np.nan_to_num(filled)


def _distance_on_shared_axes(rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
    # Axis by axis, since a matrix product would round differently in batches of other sizes.
    total = np.zeros((len(rows), len(donors)))
    for own, known in zip(rows.T, donors.T, strict=True):
        total += np.fmax(np.square(own[:, None] - known), 0)  # fmax turns NaN into 0
    shared = np.isfinite(rows).astype(float) @ np.isfinite(donors).T
    return np.where(shared > 0, total / shared.clip(1), np.inf)

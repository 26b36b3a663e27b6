"""Give a row its missing values, from the rows most like it (nearest-neighbour imputation)."""

import numpy as np

from peakflow.friends.algorithm.features.kinds import CODE_STEPS

# The rows that lend values. More would stand for smaller groups, and make the summary larger.
DONORS = 256
# A number is the mean of so many donors'. Fewer leave patches of equal values, which look like
# groups; more reach beyond a small group.
_LENDERS = 8
# The rows filled at once. More would save calls and fit the CPU's cache less well.
_ROWS_AT_ONCE = 512


def fill_from_donors(points: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Replace each NaN by the mean of the nearest donors that have a value, or else by 0.

    A code or a level comes from the nearest alone. Nearness is the mean squared difference on the
    axes that both have.
    """
    filled = points.copy()
    for start in range(0, len(points), _ROWS_AT_ONCE):
        rows = filled[start : start + _ROWS_AT_ONCE]
        distance = _distance_on_shared_axes(rows, donors)
        for axis in np.flatnonzero(np.isnan(rows).any(axis=0)):
            lacking, lenders = np.isnan(rows[:, axis]), ~np.isnan(donors[:, axis])
            if lenders.any():
                lent = donors[lenders, axis]
                count = min(_LENDERS, len(lent)) if len(set(lent)) > CODE_STEPS else 1
                nearest = np.argpartition(distance[lacking][:, lenders], count - 1)[:, :count]
                rows[lacking, axis] = lent[nearest].mean(axis=1)
    return np.nan_to_num(filled)


def _distance_on_shared_axes(rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
    # Axis by axis, since a matrix product would round differently in batches of other sizes.
    total = np.zeros((len(rows), len(donors)))
    for own, lent in zip(rows.T, donors.T, strict=True):
        total += np.fmax(np.square(own[:, None] - lent), 0)  # fmax turns NaN into 0
    shared = np.isfinite(rows).astype(float) @ np.isfinite(donors).T
    return np.where(shared > 0, total / shared.clip(1), np.inf)

"""Find the flags, codes and categories that should be ignored when looking for groups.

Such a column has empty space between its values, so it splits any table perfectly.
"""

import numpy as np
from scipy.sparse import coo_array

from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.kinds import CODE_STEPS

# A correlation is ignored if it is weaker than this, or within this many standard errors of 0.
_WEAKEST_RELATION, _STANDARD_ERRORS = 0.1, 4
# The groups merely repeat a column if its value predicts the group of this share of the rows.
_REPEATED_SHARE = 0.98


def unrelated_columns(points: np.ndarray, weights: np.ndarray, owners: np.ndarray) -> list[int]:
    """List the few-valued columns that correlate with no other. `owners` maps axes to columns."""
    low, high = points.min(axis=0), points.max(axis=0)
    coded, varies = _coded(points), low < high
    if not (coded & varies).any():
        return []
    shares = (points - low)[:, varies] / (high - low)[varies]
    covariance = np.atleast_2d(np.cov(shares.T, aweights=weights, bias=True))
    deviation = np.sqrt(covariance.diagonal())
    owners, coded = owners[varies], coded[varies]
    relation = np.abs(covariance / np.outer(deviation, deviation)) * (owners != owners[:, None])
    weakest = max(_WEAKEST_RELATION, _STANDARD_ERRORS / np.sqrt(weights.sum()))
    useful = ~coded | (relation.max(axis=1) > weakest)
    return np.setdiff1d(owners, owners[useful]).tolist()


def repeated_columns(
    points: np.ndarray, weights: np.ndarray, owners: np.ndarray, labels: np.ndarray
) -> list[int]:
    """List the few-valued columns whose value alone predicts a row's group."""

    def predicts(values: np.ndarray) -> bool:
        rows = coo_array((weights, (EqualRows.of(values).of_row, labels))).toarray()
        return rows.max(axis=1).sum() >= _REPEATED_SHARE * weights.sum()

    if np.bincount(labels, weights).max() >= _REPEATED_SHARE * weights.sum():
        return []
    coded = np.unique(owners[_coded(points)]).tolist()
    return [column for column in coded if predicts(points[:, owners == column])]


def _coded(points: np.ndarray) -> np.ndarray:
    return np.array([len(np.unique(axis)) <= CODE_STEPS for axis in points.T])

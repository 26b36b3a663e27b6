"""Find the flags and categories that say nothing about any other column.

Each would cut every group in pieces, with a perfect valley between them.
"""

import numpy as np

# A weaker correlation is no relation worth grouping by, nor is one within this many standard
# errors of none.
_WEAKEST_RELATION, _STANDARD_ERRORS = 0.1, 4


def unrelated_columns(points: np.ndarray, weights: np.ndarray, owners: np.ndarray) -> list[int]:
    """List such columns. `owners` has the column of each axis of the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    two_valued = ((points == low) | (points == high)).all(axis=0)
    varies = low < high
    if not (two_valued & varies).any():
        return []
    shares = (points - low)[:, varies] / (high - low)[varies]
    covariance = np.atleast_2d(np.cov(shares.T, aweights=weights, bias=True))
    deviation = np.sqrt(covariance.diagonal())
    owners, two_valued = owners[varies], two_valued[varies]
    relation = np.abs(covariance / np.outer(deviation, deviation)) * (owners != owners[:, None])
    weakest = max(_WEAKEST_RELATION, _STANDARD_ERRORS / np.sqrt(weights.sum()))
    useful = ~two_valued | (relation.max(axis=1) > weakest)
    return np.setdiff1d(owners, owners[useful]).tolist()

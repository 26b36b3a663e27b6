"""A Gaussian mixture for weighted points, with covariances shrunk towards a common one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

# The share of each covariance that is the groups' pooled one. Less lets a group collapse on
# repeated values; more forces one shape on all.
_POOLING = 0.7
# This share of the mean variance within groups is added on each axis, so that an axis that is
# constant in a group does not decide everything.
_RIDGE = 0.15
# More steps of EM drift from compact groups towards layers of one cloud.
_STEPS = 15
# A variance below this share of the table's is rounding noise.
_LEAST_VARIANCE = 1e-9


@dataclass(frozen=True)
class Mixture:
    """Each group's share of the rows, its mean, and the matrix that whitens its offsets."""

    shares: np.ndarray
    means: np.ndarray
    whitening: np.ndarray

    @classmethod
    def of_groups(cls, points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> "Mixture":
        return cls._estimate(points, (labels[:, None] == np.unique(labels)) * weights[:, None])

    @classmethod
    def _estimate(cls, points: np.ndarray, membership: np.ndarray) -> "Mixture":
        sizes = membership.sum(axis=0) + np.finfo(float).eps
        shares, means = sizes / sizes.sum(), membership.T @ points / sizes[:, None]
        own = np.array(
            [
                ((points - mean).T * members) @ (points - mean) / size
                for mean, members, size in zip(means, membership.T, sizes, strict=True)
            ]
        )
        pooled = np.tensordot(shares, own, 1)
        ridge = _RIDGE * pooled.diagonal().mean() + _LEAST_VARIANCE * points.var(axis=0).mean()
        covariances = (1 - _POOLING) * own + _POOLING * pooled + ridge * np.eye(len(pooled))
        return cls(shares, means, np.linalg.inv(np.linalg.cholesky(covariances)))

    def refined(self, points: np.ndarray, weights: np.ndarray) -> "Mixture":
        """Improve the fit by expectation maximisation."""
        mixture = self
        for _ in range(_STEPS):
            scores = mixture._log_joint(points)
            chances = np.exp(scores - scores.max(axis=1, keepdims=True))
            mixture = self._estimate(points, chances * (weights / chances.sum(axis=1))[:, None])
        return mixture

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self._log_joint(points).argmax(axis=1)

    def log_likelihood(self, points: np.ndarray, weights: np.ndarray) -> float:
        """Return the mean log density of a row."""
        return float(np.average(logsumexp(self._log_joint(points), axis=1), weights=weights))

    def evidence(self, points: np.ndarray, weights: np.ndarray) -> float:
        """Return `log_likelihood`, less what the parameters would gain by chance.

        Means and shares cost what they do in BIC. The shrunk covariances cost their share of AIC.
        """
        rows, axes = points.shape
        cost = (axes + 1) * np.log(rows) / 2 + (1 - _POOLING) * axes * (axes + 1) / 2
        return self.log_likelihood(points, weights) - len(self.shares) * cost / rows

    def _log_joint(self, points: np.ndarray) -> np.ndarray:
        squares = [
            np.square((points - mean) @ whitening.T).sum(axis=1)
            for mean, whitening in zip(self.means, self.whitening, strict=True)
        ]
        heights = np.log(self.whitening.diagonal(axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1)
        return np.log(self.shares) + heights - np.transpose(squares) / 2

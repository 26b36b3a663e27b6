"""A mixture of Student's t distributions for weighted points (Peel and McLachlan, 2000)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

# With more degrees of freedom the tails are a normal distribution's, and a few far rows pull a
# group out of place. With fewer, groups of unlike spread look alike.
_FREEDOM = 30
# A group's covariance is shrunk towards the pooled one, which counts as this many rows per axis.
# Fewer let a small group collapse; more force one shape on all.
_POOLED_ROWS = 2
# This share of the mean variance within groups is added on each axis, so that an axis that is
# constant in a group does not decide everything.
_RIDGE = 0.05
# More steps of EM change little.
_STEPS = 15


@dataclass(frozen=True)
class Mixture:
    """Each group's share of the rows, its mean, and the matrix that whitens its offsets."""

    shares: np.ndarray
    means: np.ndarray
    whitening: np.ndarray

    @classmethod
    def of_groups(cls, points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> "Mixture":
        membership = (labels[:, None] == np.unique(labels)) * weights[:, None]
        return cls._estimate(points, membership, membership)

    @classmethod
    def _estimate(cls, points: np.ndarray, membership: np.ndarray, robust: np.ndarray) -> "Mixture":
        """Run the M step. `robust` is the `membership`, reduced for rows in a group's tail."""
        tiny, axes = np.finfo(float).eps, points.shape[1]
        sizes = membership.sum(axis=0) + tiny
        shares, means = (
            sizes / sizes.sum(),
            robust.T @ points / (robust.sum(axis=0) + tiny)[:, None],
        )
        scatter = np.array(
            [((points - m).T * w) @ (points - m) for m, w in zip(means, robust.T, strict=True)]
        )
        pooled, prior_rows = scatter.sum(axis=0) / sizes.sum(), _POOLED_ROWS * axes
        ridge = _RIDGE * pooled.diagonal().mean() + np.sqrt(tiny) * points.var(axis=0).mean()
        covariances = (scatter + prior_rows * pooled) / (sizes + prior_rows)[:, None, None]
        roots = np.linalg.cholesky(covariances + ridge * np.eye(axes))
        return cls(shares, means, np.linalg.inv(roots))

    def refined(self, points: np.ndarray, weights: np.ndarray) -> "Mixture":
        """Improve the fit by expectation maximisation."""
        mixture = self
        for _ in range(_STEPS):
            squares = mixture._squares(points)
            membership = softmax(mixture._log_joint(squares), axis=1) * weights[:, None]
            robust = membership * (_FREEDOM + points.shape[1]) / (_FREEDOM + squares)
            mixture = self._estimate(points, membership, robust)
        return mixture

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self.log_joint(points).argmax(axis=1)

    def log_joint(self, points: np.ndarray) -> np.ndarray:
        """Return the log density of each point under each group, times the group's share."""
        return self._log_joint(self._squares(points))

    def log_likelihood(self, points: np.ndarray, weights: np.ndarray) -> float:
        """Return the mean log density of a row."""
        densities = logsumexp(self.log_joint(points), axis=1)
        return float(np.average(densities, weights=weights))

    def penalized_log_likelihood(
        self, points: np.ndarray, weights: np.ndarray, rows: float
    ) -> float:
        """Return `log_likelihood`, less what the parameters would gain by chance on so many `rows`.

        Means and shares are penalised as in BIC. A covariance is penalised as in AIC, in proportion
        to how much of it comes from the group's own rows and not from the pooled covariance.
        """
        axes = points.shape[1]
        own = self.shares * rows / (self.shares * rows + _POOLED_ROWS * axes)
        cost = (axes + 1) * (np.log(rows) + own * axes) / 2
        return self.log_likelihood(points, weights) - cost.sum() / rows

    def _squares(self, points: np.ndarray) -> np.ndarray:
        """Return each point's squared Mahalanobis distance to each group."""
        groups = zip(self.means, self.whitening, strict=True)
        return np.transpose([np.square((points - m) @ w.T).sum(axis=1) for m, w in groups])

    def _log_joint(self, squares: np.ndarray) -> np.ndarray:
        power = (_FREEDOM + self.means.shape[1]) / 2
        scales = self.whitening.diagonal(axis1=1, axis2=2) / np.sqrt(np.pi * _FREEDOM)
        heights = gammaln(power) - gammaln(_FREEDOM / 2) + np.log(scales).sum(axis=1)
        return np.log(self.shares) + heights - power * np.log1p(squares / _FREEDOM)

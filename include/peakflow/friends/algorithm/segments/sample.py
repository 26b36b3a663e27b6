"""A small sample of the landmarks, on which segments are fitted and groupings are compared."""

from contextlib import suppress

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from sklearn.cluster import KMeans

from peakflow.friends.algorithm.features.kinds import FEW_AXES
from peakflow.friends.algorithm.features.sampling import take_sample
from peakflow.friends.algorithm.neighbors.graph import find_neighbors
from peakflow.friends.algorithm.segments.mixture import Mixture

# A fixed size keeps the time constant, and makes a border cost the same in a table of any size.
_SAMPLE = 1500
# More starts of k-means miss its best partition less often, and take longer.
_STARTS = 6
# Only this many principal axes are kept. More would cost time, and hold mostly noise.
_MOST_AXES = 50
# Each point is linked to this many neighbours. With more, only wider valleys show as borders.
_NEIGHBORS = 10
# A point is left out if it is this many times as far from the middle as nine points in ten are.
# k-means would spend a group on it.
_FAR = 5
# A row leaves its segment only for one that is this many times as likely. Less follows the rows
# more closely, and sends more of them back and forth.
_ODDS_TO_MOVE = 5
_NORMAL_WIDTH = np.sqrt(2 * np.pi * np.e)  # in σ: a uniform this wide is as likely as a normal


class SegmentSample:
    """Holds the sampled `rows` of two or more distinct points."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        rows, sample_weights = take_sample(points, weights, _SAMPLE)
        radius = np.linalg.norm(points - np.median(points[rows], axis=0), axis=1)
        near = radius <= _FAR * np.quantile(radius[rows], 0.9)
        self.rows, self.weights = rows[near[rows]], sample_weights[near[rows]]
        self._all_weights = weights * near
        points = points - points[self.rows].mean(axis=0)
        if points.shape[1] > _MOST_AXES:
            points = (
                points @ np.linalg.svd(points[self.rows], full_matrices=False).Vh[:_MOST_AXES].T
            )
        self._all, self.points = points, points[self.rows]
        self._neighbors = find_neighbors(self.points, _NEIGHBORS).index

    def compact_segments(self, k: int) -> np.ndarray:
        """Label all points by k-means fitted on them all, since a sample would miss rare points."""
        means = KMeans(k, n_init=_STARTS, random_state=0)
        return means.fit_predict(self._all, None, self._all_weights)

    def segments(self, k: int) -> np.ndarray:
        """Label all the points with `k` segments: k-means on the sample, refined by a mixture."""
        means = KMeans(k, n_init=_STARTS, random_state=0).fit(self.points, None, self.weights)
        labels = means.predict(self._all)
        mixed = self._mixture(labels).refined(self.points, self.weights).predict(self._all)
        emptied = len(np.unique(mixed[self.rows])) < len(np.unique(labels))
        return labels if emptied else mixed

    def adjusted(self, labels: np.ndarray) -> np.ndarray:
        """Move each point to another of these segments if that one is clearly more likely."""
        groups = np.unique(labels[self.rows])
        chances = self._mixture(labels).log_joint(self._all)
        own = np.where(labels[:, None] == groups, chances, -np.inf).max(axis=1)
        moves = (chances.max(axis=1) > own + np.log(_ODDS_TO_MOVE)) & np.isin(labels, groups)
        return np.where(moves, groups[chances.argmax(axis=1)], labels)

    def links(self, labels: np.ndarray) -> tuple[float, float]:
        """Return the modularity of the links between neighbours, and the share that is cut."""
        groups = np.unique(labels[self.rows], return_inverse=True)[1]
        size, theirs = groups.max() + 1, groups[self._neighbors]
        pairs = (groups[:, None] * size + theirs).ravel()
        links = np.bincount(pairs, self.weights.repeat(theirs.shape[1]), size**2).reshape(size, -1)
        links = (links + links.T) / (2 * links.sum())
        inside, total = links.diagonal(), links.sum(axis=1)
        return float((inside - total**2).sum()), float(1 - inside.sum())

    def log_likelihood(self, labels: np.ndarray) -> float:
        """Return the penalised log likelihood per row, with one t distribution for each group."""
        rows = min(self.weights.sum(), _SAMPLE)
        return self._mixture(labels).penalized_log_likelihood(self.points, self.weights, rows)

    def inertia(self, labels: np.ndarray) -> float:
        """Return the mean squared distance to the group's mean, which k-means minimises."""
        groups = np.unique(labels[self.rows], return_inverse=True)[1]
        offsets = self.points - self._mixture(labels).means[groups]
        return float(np.average(np.square(offsets).sum(axis=1), weights=self.weights))

    def flatness(self, labels: np.ndarray) -> float:
        """Return what `log_likelihood` would gain if a group could be uniformly distributed."""
        groups = [labels[self.rows] == group for group in np.unique(labels[self.rows])]
        gains = [_flatness(self.points[each], self.weights[each]) for each in groups]
        return float(np.average(gains, weights=np.array(groups) @ self.weights))

    def _mixture(self, labels: np.ndarray) -> Mixture:
        return Mixture.of_groups(self.points, self.weights, labels[self.rows])


def _flatness(points: np.ndarray, weights: np.ndarray) -> float:
    """Return the log likelihood gained by a uniform fit on each axis, or on the convex hull."""
    points = points[:, np.ptp(points, axis=0) > 0]
    size, axes = points.shape
    if size <= axes + 1:
        return 0.0
    covariance = np.atleast_2d(np.cov(points.T, aweights=weights, bias=True)) * _NORMAL_WIDTH**2
    # n different values cut an interval into n + 1 stretches, and their range covers n - 1.
    steps = np.array([len(np.unique(axis)) for axis in points.T])
    widths = np.ptp(points, axis=0) * (steps + 1) / (steps - 1)
    gain = np.log(np.maximum(np.sqrt(covariance.diagonal()) / widths, 1)).sum()
    if 1 < axes <= FEW_AXES:
        with suppress(QhullError):  # the points lie on a line or in a plane
            hull = ConvexHull(points)
            # The hull misses a share of the volume about equal to the share of the points that are
            # its corners (Efron, 1965). Each corner is also penalised as a parameter.
            cost = np.log(hull.volume) + 2 * len(hull.vertices) / size
            gain = max(gain, np.linalg.slogdet(covariance)[1] / 2 - cost)
    return float(gain)

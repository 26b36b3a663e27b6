"""A small sample of the landmarks, on which segments are fitted and groupings are compared."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples

from peakflow.friends.algorithm.features.sampling import take_sample
from peakflow.friends.algorithm.neighbors.graph import find_neighbors
from peakflow.friends.algorithm.segments.mixture import Mixture

# A fixed size keeps the time constant, and makes a border cost the same in a table of any size.
_SAMPLE = 1500
# More starts of k-means miss its best partition less often, and take longer.
_STARTS = 6
# Only so many principal axes are kept. More would cost time, and hold mostly noise.
_MOST_AXES = 50
# The neighbours that show a border. More see wider valleys only.
_NEIGHBORS = 10
# A point is left out if its neighbours are this many times as far away as those of nine points in
# ten. k-means would spend a group on it.
_FAR = 5
# What a leaky border costs beside modularity. More favours few, clean groups.
_LEAK_COST = 3.0


class SegmentSample:
    """Holds the sampled `rows` of two or more distinct points."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        rows, weights = take_sample(points, weights, _SAMPLE)
        reach = find_neighbors(points[rows], _NEIGHBORS).distance[:, -1]
        near = reach <= _FAR * np.quantile(reach, 0.9)
        self.rows, self.weights = rows[near], weights[near]
        points = points - points[self.rows].mean(axis=0)
        if points.shape[1] > _MOST_AXES:
            points = (
                points @ np.linalg.svd(points[self.rows], full_matrices=False).Vh[:_MOST_AXES].T
            )
        self._all, self.points = points, points[self.rows]
        self._neighbors = find_neighbors(self.points, _NEIGHBORS).index

    def segments(self, k: int) -> np.ndarray:
        """Label all the points with `k` segments: k-means, refined by a Gaussian mixture."""
        means = KMeans(k, n_init=_STARTS, random_state=0).fit(self.points, None, self.weights)
        plain = means.predict(self._all)
        mixed = self._mixture(plain).refined(self.points, self.weights).predict(self._all)
        starved = len(np.unique(mixed[self.rows])) < k
        # On heavy tails EM can trade compact groups for a core and its halo, which leak far more.
        return plain if starved or self.leak(mixed) > 2 * self.leak(plain) else mixed

    def leak(self, labels: np.ndarray) -> float:
        """Return the groups' mean conductance: the share of a group's links that leave it."""
        inside, total = self._links(labels)
        return float(np.mean(1 - inside / total))

    def quality(self, labels: np.ndarray) -> float:
        """Score a grouping: modularity rewards more groups of like size, and leaks cost."""
        inside, total = self._links(labels)
        return float((inside - total**2).sum()) - _LEAK_COST * self.leak(labels)

    def _links(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each group's share of all links: those inside it, and all that it has."""
        groups = np.unique(labels[self.rows], return_inverse=True)[1]
        size, theirs = groups.max() + 1, groups[self._neighbors]
        pairs = (groups[:, None] * size + theirs).ravel()
        links = np.bincount(pairs, self.weights.repeat(theirs.shape[1]), size**2).reshape(size, -1)
        links = (links + links.T) / (2 * links.sum())
        return links.diagonal(), links.sum(axis=1)

    def silhouette(self, labels: np.ndarray) -> float:
        groups = labels[self.rows]
        if not 1 < len(np.unique(groups)) < len(groups):
            return 0.0
        return float(np.average(silhouette_samples(self.points, groups), weights=self.weights))

    def evidence(self, labels: np.ndarray) -> float:
        """Return how well one normal distribution for each group explains a row, in nats."""
        return self._mixture(labels).evidence(self.points, self.weights)

    def is_flat(self, labels: np.ndarray) -> bool:
        """Tell whether one even, convex patch explains the points better than these groups do.

        It takes a convex hull, so it suits few axes only.
        """
        axes = self.points.shape[1]
        try:
            volume = ConvexHull(self.points).volume if axes > 1 else np.ptp(self.points)
        except QhullError:  # the points lie on a line or in a plane
            return False
        return self._mixture(labels).log_likelihood(self.points, self.weights) < -np.log(volume)

    def _mixture(self, labels: np.ndarray) -> Mixture:
        return Mixture.of_groups(self.points, self.weights, labels[self.rows])

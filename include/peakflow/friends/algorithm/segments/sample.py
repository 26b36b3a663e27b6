"""A small sample of the landmarks, on which segments are fitted and groupings are compared."""

from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans

from peakflow.friends.algorithm.features.kinds import FEW_AXES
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
# What the silhouette and the evidence are worth beside modularity, and what each group costs. More
# weight on the silhouette, or a higher cost, gives fewer segments.
_SILHOUETTE_WORTH, _EVIDENCE_WORTH, GROUP_COST = 0.5, 0.1, 0.04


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
        """Label all the points with `k` segments: k-means, refined by a mixture."""
        means = KMeans(k, n_init=_STARTS, random_state=0).fit(self.points, None, self.weights)
        plain = means.predict(self._all)
        mixed = self._mixture(plain).refined(self.points, self.weights).predict(self._all)
        starved = len(np.unique(mixed[self.rows])) < k
        return plain if starved else mixed

    def conductance(self, labels: np.ndarray) -> float:
        """Return the groups' mean conductance: the share of a group's links that leave it."""
        inside, total = self._links(labels)
        return float(np.mean(1 - inside / total))

    def selection_score(self, labels: np.ndarray) -> float:
        """Score a grouping by its modularity, its silhouette and its evidence."""
        inside, total = self._links(labels)
        return float(
            (inside - total**2).sum()
            + _SILHOUETTE_WORTH * self.silhouette(labels)
            + _EVIDENCE_WORTH
            * self.penalized_log_likelihood(labels)
            / np.sqrt(self.points.shape[1])
            - GROUP_COST * labels.max()
        )

    def _links(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each group's share of all links: those inside it, and all that it has."""
        groups = np.unique(labels[self.rows], return_inverse=True)[1]
        size, theirs = groups.max() + 1, groups[self._neighbors]
        pairs = (groups[:, None] * size + theirs).ravel()
        links = np.bincount(pairs, self.weights.repeat(theirs.shape[1]), size**2).reshape(size, -1)
        links = (links + links.T) / (2 * links.sum())
        return links.diagonal(), links.sum(axis=1)

    def silhouette(self, labels: np.ndarray) -> float:
        """Return the rows' mean silhouette. Unlike scikit-learn's, it counts every equal row."""
        inside = labels[self.rows, None] == np.unique(labels[self.rows])
        if inside.shape[1] == 1:
            return 0.0
        sizes, sums = self.weights @ inside, self._distances @ (inside * self.weights[:, None])
        fellows = inside @ sizes - 1
        own = sums[inside] / fellows.clip(1)
        other = np.where(inside, np.inf, sums / sizes).min(axis=1)
        each = np.where(fellows > 0, (other - own) / np.maximum(own, other), 0)
        return float(np.average(each, weights=self.weights))

    @cached_property
    def _distances(self) -> np.ndarray:
        return squareform(pdist(self.points))

    def penalized_log_likelihood(self, labels: np.ndarray) -> float:
        """Return how well one bell-shaped cloud for each group explains a row, in nats."""
        rows = min(self.weights.sum(), _SAMPLE)
        return self._mixture(labels).penalized_log_likelihood(self.points, self.weights, rows)

    def is_flat(self, labels: np.ndarray) -> bool:
        """Tell whether one even patch explains the points better than these groups do."""
        likelihood = self._mixture(labels).log_likelihood(self.points, self.weights)
        return likelihood < -self._log_volume()

    def _log_volume(self) -> float:
        """Measure the points' convex hull or, in more axes than that suits, their box."""
        if 1 < self.points.shape[1] <= FEW_AXES:
            with suppress(QhullError):  # the points lie on a line or in a plane
                return float(np.log(ConvexHull(self.points).volume))
        # An axis with n different values is n steps wide.
        steps = np.array([len(np.unique(axis)) for axis in self.points.T])
        widths = np.ptp(self.points, axis=0) * steps / (steps - 1).clip(1)
        return float(np.log(widths[widths > 0]).sum())

    def _mixture(self, labels: np.ndarray) -> Mixture:
        return Mixture.of_groups(self.points, self.weights, labels[self.rows])

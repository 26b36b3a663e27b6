"""Choose the starting centres on the sample."""

import numpy as np

from peakflow.titles.algorithm.vectors.graph import membership
from peakflow.titles.algorithm.vectors.semantic import kernel_weight, unit
from peakflow.titles.algorithm.vectors.space import ISOLATION_COSINE

# More trial clusterings make a poor start rarer. Each takes as long as the first.
_TRIES = 4
# The K-means steps of a trial. More would bring it nearer to convergence, as the rounds do anyway.
_STEPS = 10
# The small clusters are only raw material for merging, so they get fewer steps.
_OVERCLUSTER_STEPS = 5
# How much size adds to the cost of a merge. At 1, Ward's own, topics tend to equal sizes; at 0, a
# few odd titles stay apart while large topics merge.
_SIZE_POWER = 0.7
# Clusters below this cosine are all equally unrelated, and their sizes decide. A lower floor would
# let noise decide.
_LEAST_COSINE = 0.02
# An isolated cluster counts as up to this many times its size, but no more than a usual topic. More
# keeps smaller topics alive, at the cost of merging large ones.
_ISOLATION_BOOST = 20
# The small clusters that are merged down to k. More seed smaller topics, and take longer.
_SEEDS_PER_TOPIC, _SPARE_SEEDS = 2, 30
# A title this close to a seed is the same point but for rounding.
_SAME_DISTANCE = 1e-5
# A title's odds of being a seed grow with this power of its cosine distance. Plain k-means++ has 1;
# more finds small isolated topics, and spends more seeds on odd titles.
_DISTANCE_POWER = 2


def best_centers(vectors: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """Return the centres of the best of a few trial clusterings into up to k clusters."""
    trials = (trial_centers(vectors, weights, k, seed) for seed in range(_TRIES))
    return max(trials, key=lambda trial: fit(vectors, weights, trial))


def fit(vectors: np.ndarray, weights: np.ndarray, centers: np.ndarray) -> float:
    """Score how close the vectors are to their nearest centres. The rounds raise this score."""
    return float(weights @ kernel_weight(nearest(vectors, centers)[1]) ** 2)


def nearest(vectors: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each unit vector's nearest centre, and its cosine."""
    similarity = vectors @ centers.T
    labels = similarity.argmax(axis=1)
    return labels, similarity[np.arange(len(labels)), labels]


def medoids(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return, for each cluster, the index of the title that is nearest to its mean."""
    vectors = unit(points.astype(np.float32))
    clusters = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    closest = [own[(vectors[own] @ (weights[own] @ vectors[own])).argmax()] for own in clusters]
    return np.array(closest, np.intp)


def trial_centers(vectors: np.ndarray, weights: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Find many small clusters and merge them down to k, so that no small topic lacks a seed."""
    return merged_centers(vectors, weights, *overcluster(vectors, weights, k, seed), k)


def merged_centers(
    vectors: np.ndarray, weights: np.ndarray, sums: np.ndarray, sizes: np.ndarray, k: int
) -> np.ndarray:
    """Merge the clusters of `overcluster` down to at most k, and run K-means from their centres."""
    merged = _WardMerger(sums, sizes, k).merge_down()
    return unit(lloyd(vectors, weights, unit(merged), _STEPS)[0])


def overcluster(
    vectors: np.ndarray, weights: np.ndarray, k: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find many more clusters than k, and return their vector sums and their sizes."""
    seeds = _kmeans_plus_plus(
        vectors, weights, _SEEDS_PER_TOPIC * k + _SPARE_SEEDS, np.random.default_rng(seed)
    )
    return lloyd(vectors, weights, seeds, _OVERCLUSTER_STEPS)


def _kmeans_plus_plus(
    vectors: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Draw seeds by k-means++, favouring far titles more, so that small isolated topics get one."""
    seeds: list[np.ndarray] = []
    distance = np.ones(len(vectors))
    while len(seeds) < count and distance.max() > _SAME_DISTANCE:
        odds = np.cumsum(weights * distance**_DISTANCE_POWER * (distance > _SAME_DISTANCE))
        seeds.append(vectors[np.searchsorted(odds, random.random() * odds[-1], side="right")])
        distance = np.minimum(distance, 1 - vectors @ seeds[-1])
    return np.array(seeds)


def lloyd(
    vectors: np.ndarray, weights: np.ndarray, centers: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run K-means steps in floating point, and return each cluster's weighted sum and size."""
    weights = (weights / weights.mean()).astype(np.float32)
    for _ in range(steps):
        labels, similarity = nearest(vectors, centers)
        member_weights = weights * kernel_weight(similarity)
        sums = membership(labels, member_weights, len(centers)) @ vectors
        centers = unit(sums)
    sizes = np.bincount(labels, member_weights, len(centers))
    return sums[sizes > 0], sizes[sizes > 0]


class _WardMerger:
    """Merges clusters by Ward's method, with -log(cosine) as distance: unrelated ones join last."""

    def __init__(self, sums: np.ndarray, sizes: np.ndarray, k: int) -> None:
        self._sums, self._sizes, self._directions = sums.copy(), sizes.copy(), unit(sums)
        self._k, self._usual_size = k, sizes.sum() / k
        self._alive = np.ones(len(sums), bool)
        # The highest cosine between the parts of two clusters, and -1 for a cluster with itself.
        self._links = self._directions @ self._directions.T - 2 * np.eye(len(sums))
        self._boosted = np.array([self._boosted_size(one) for one in range(len(sums))])
        self._costs = np.array([self._costs_of(one) for one in range(len(sums))])

    def merge_down(self) -> np.ndarray:
        """Merge the cheapest pair until at most k clusters remain, and return their sums."""
        while self._alive.sum() > self._k:
            self._merge(*divmod(int(self._costs.argmin()), len(self._costs)))
        return self._sums[self._alive]

    def _merge(self, kept: int, gone: int) -> None:
        links, costs = self._links, self._costs
        self._sums[kept] += self._sums[gone]
        self._sizes[kept] += self._sizes[gone]
        self._directions[kept] = unit(self._sums[[kept]])[0]
        self._alive[gone] = False
        links[kept] = links[:, kept] = np.maximum(links[kept], links[gone])
        links[kept, kept] = links[:, gone] = -1
        self._boosted[kept] = self._boosted_size(kept)
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = self._costs_of(kept)

    def _boosted_size(self, one: int) -> float:
        boost = _ISOLATION_BOOST if self._links[one].max() < ISOLATION_COSINE else 1
        return max(self._sizes[one], min(boost * self._sizes[one], self._usual_size))

    def _costs_of(self, one: int) -> np.ndarray:
        """Return the cost of merging a cluster with each of the others."""
        sizes, cosines = self._boosted, self._directions @ self._directions[one]
        distance = -np.log(cosines.clip(_LEAST_COSINE, 1))
        costs = (sizes * sizes[one] / (sizes + sizes[one])) ** _SIZE_POWER * distance
        costs[~self._alive] = costs[one] = np.inf
        return costs

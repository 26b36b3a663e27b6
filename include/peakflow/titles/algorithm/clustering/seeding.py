"""Choose the starting centres on the sample."""

import numpy as np

from peakflow.titles.algorithm.vectors.graph import membership
from peakflow.titles.algorithm.vectors.semantic import kernel_weight, unit
from peakflow.titles.algorithm.vectors.space import NO_TOPIC

# A cluster is an island if no piece of it has this cosine with a piece of another.
ISOLATION_COSINE = 0.5

_TRIES = 4
_STEPS = 10
_SIZE_POWER = 0.7
_LEAST_COSINE = 0.02
# An island counts as so many times its size, up to that of a usual topic.
_ISLAND_BOOST = 20


def initial_labels(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The best of a few trial clusterings into up to k clusters, none of them empty."""
    labels, placed = np.full(len(points), NO_TOPIC), points.any(axis=1)
    if not placed.any():
        return labels
    vectors, weights = unit(points[placed].astype(np.float32)), weights[placed]
    trials = (trial_centers(vectors, weights, k, seed) for seed in range(_TRIES))
    centers = max(
        trials, key=lambda trial: weights @ kernel_weight((vectors @ trial.T).max(axis=1)) ** 2
    )
    labels[placed] = np.unique((vectors @ centers.T).argmax(axis=1), return_inverse=True)[1]
    return labels


def medoids(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each cluster, the index of the title that is nearest to its mean."""
    vectors = unit(points.astype(np.float32))
    clusters = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    nearest = [own[(vectors[own] @ (weights[own] @ vectors[own])).argmax()] for own in clusters]
    return np.array(nearest, np.intp)


def trial_centers(vectors: np.ndarray, weights: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Cut into many small clusters and merge them, so that no small topic lacks a seed."""
    merged = _merge(*overcluster(vectors, weights, k, seed), k)
    return unit(_lloyd(vectors, weights, unit(merged), _STEPS)[0])


def overcluster(
    vectors: np.ndarray, weights: np.ndarray, k: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Many more clusters than k: their sums and sizes."""
    seeds = _kmeans_plus_plus(vectors, weights, 2 * k + 30, np.random.default_rng(seed))
    return _lloyd(vectors, weights, seeds, _STEPS // 2)


def _kmeans_plus_plus(
    vectors: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """k-means++, with a stronger lean to far titles, so that a small island gets a seed."""
    seeds: list[np.ndarray] = []
    distance = np.ones(len(vectors))
    while len(seeds) < count and distance.max() > 1e-5:
        odds = np.cumsum(weights * distance**2 * (distance > 1e-5))
        seeds.append(vectors[np.searchsorted(odds, random.random() * odds[-1], side="right")])
        distance = np.minimum(distance, 1 - vectors @ seeds[-1])
    return np.array(seeds)


def _lloyd(
    vectors: np.ndarray, weights: np.ndarray, centers: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The loop's rounds, in floating point: each cluster's weighted sum, and its size."""
    weights = (weights / weights.mean()).astype(np.float32)
    for _ in range(steps):
        similarity = vectors @ centers.T
        labels = similarity.argmax(axis=1)
        pulls = weights * kernel_weight(similarity[np.arange(len(labels)), labels])
        sums = membership(labels, pulls, len(centers)) @ vectors
        centers = unit(sums)
    sizes = np.bincount(labels, pulls, len(centers))
    return sums[sizes > 0], sizes[sizes > 0]


def _merge(sums: np.ndarray, sizes: np.ndarray, k: int) -> np.ndarray:
    """Ward's merging, with -log(cosine) as distance: unrelated clusters join last."""
    sums, sizes, directions = sums.copy(), sizes.copy(), unit(sums)
    alive, usual = np.ones(len(sums), bool), sizes.sum() / k
    links = directions @ directions.T - 2 * np.eye(len(sums))

    def counted_size(one: int) -> float:
        boost = _ISLAND_BOOST if links[one].max() < ISOLATION_COSINE else 1
        return max(sizes[one], min(boost * sizes[one], usual))

    counted = np.array([counted_size(one) for one in range(len(sums))])

    def costs_of(one: int) -> np.ndarray:
        distance = -np.log((directions @ directions[one]).clip(_LEAST_COSINE, 1))
        costs = (counted * counted[one] / (counted + counted[one])) ** _SIZE_POWER * distance
        costs[~alive] = costs[one] = np.inf
        return costs

    costs = np.array([costs_of(one) for one in range(len(sums))])
    for _ in range(len(sums) - k):
        kept, gone = divmod(int(costs.argmin()), len(costs))
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        links[kept] = links[:, kept] = np.maximum(links[kept], links[gone])
        links[kept, kept] = links[:, gone] = -1
        counted[kept] = counted_size(kept)
        directions[kept], alive[gone] = unit(sums[[kept]])[0], False
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = costs_of(kept)
    return sums[alive]

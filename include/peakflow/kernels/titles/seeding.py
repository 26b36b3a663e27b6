"""Choose the starting centres, and how many, on the sample."""

from collections.abc import Iterator

import numpy as np

from peakflow.kernels.titles.graph import membership
from peakflow.kernels.titles.semantic import pull, unit
from peakflow.kernels.titles.space import NO_TOPIC
from peakflow.kernels.titles.spectrum import Spectrum

MAX_CHOSEN_TOPICS = 500

_TRIES = 4
_STEPS = 10
_SIZE_POWER = 0.7
_LEAST_COSINE = 0.02
# A cluster is an island if no part of it has this cosine with a part of another. It then counts
# as so many times its size, up to that of a usual topic.
_ISLAND_COSINE, _ISLAND_BOOST = 0.5, 20
# With k chosen, a cluster that far from every centre becomes a topic, from this many titles.
_ISLAND_TITLES, _ISLAND_SHARE = 10, 0.0025
# The search for k ends after this many candidates in a row score clearly below the best.
_PATIENCE = 3


def first_labels(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The best of a few trial clusterings into up to k clusters, none of them empty."""
    labels, placed = np.full(len(points), NO_TOPIC), points.any(axis=1)
    if not placed.any():
        return labels
    vectors, weights = unit(points[placed].astype(np.float32)), weights[placed]
    trials = (_cluster(vectors, weights, k, seed) for seed in range(_TRIES))
    centers = max(trials, key=lambda trial: weights @ pull((vectors @ trial.T).max(axis=1)) ** 2)
    labels[placed] = np.unique((vectors @ centers.T).argmax(axis=1), return_inverse=True)[1]
    return labels


def leaders(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each cluster, the index of the title that is nearest to its mean."""
    vectors = unit(points.astype(np.float32))
    clusters = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    nearest = [own[(vectors[own] @ (weights[own] @ vectors[own])).argmax()] for own in clusters]
    return np.array(nearest, np.intp)


def choose_k(spectrum: Spectrum, weights: np.ndarray) -> int:
    """The number of topics that is both surprising in the graph and well separated in the space."""
    linked = ~spectrum.loners & spectrum.graph.has_whole
    best_k, best, worse = int(linked.any()), 1e-3, 0
    for k in _candidates(min(int(linked.sum()) // 2, MAX_CHOSEN_TOPICS)):
        score = _score(spectrum, weights, k)
        worse = worse + 1 if score < 0.93 * best else 0
        if score > 1.005 * best:
            best_k, best = k, score
        if worse >= _PATIENCE and k >= 30:
            break
    return max(
        best_k + _islands_left_out(spectrum, weights, best_k) + int(spectrum.loners.sum()), 1
    )


def _candidates(most: int) -> Iterator[int]:
    k = 2
    while k <= most:
        yield k
        k += max(1, k // 5)


def _vectors(spectrum: Spectrum, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The sample's unit vectors in the space for k topics, and which of them to cluster."""
    vectors = unit(spectrum.space(k)[1].astype(np.float32))
    return vectors, vectors.any(axis=1) & ~spectrum.loners


def _islands_left_out(spectrum: Spectrum, weights: np.ndarray, k: int) -> int:
    """A small topic that is like no other hardly moves the score of k, so it is counted apart."""
    vectors, placed = _vectors(spectrum, k)
    if not placed.any():
        return 0
    vectors, weights = vectors[placed], weights[placed]
    pieces, _ = _pieces(vectors, weights, k, seed=0)
    sizes = np.bincount((vectors @ unit(pieces).T).argmax(axis=1), minlength=len(pieces))
    far = (unit(pieces) @ _cluster(vectors, weights, k, seed=0).T).max(axis=1) < _ISLAND_COSINE
    return int(np.sum(far & (sizes >= max(_ISLAND_TITLES, _ISLAND_SHARE * len(vectors)))))


def _score(spectrum: Spectrum, weights: np.ndarray, k: int) -> float:
    vectors, placed = _vectors(spectrum, k)
    if not placed.any():
        return 0.0
    centers = _cluster(vectors[placed], weights[placed], k, seed=0)
    if len(centers) < k:
        return 0.0
    similarity = vectors @ centers.T
    second, first = np.partition(similarity[placed], -2, axis=1)[:, -2:].T
    silhouette = np.mean((first - second) / (1 - second).clip(1e-6))
    labels = np.where(placed, similarity.argmax(axis=1), k)
    # Surprise alone stops early among many stories, and topics of a few titles flatter both.
    prior = (1 - k / (len(labels) + 100)) ** 10
    return spectrum.graph.surprise(labels) * float(silhouette) ** 0.75 * prior


def _cluster(vectors: np.ndarray, weights: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Cut into many small clusters and merge them, so that no small topic lacks a seed."""
    merged = _merge(*_pieces(vectors, weights, k, seed), k)
    return unit(_settle(vectors, weights, unit(merged), _STEPS)[0])


def _pieces(
    vectors: np.ndarray, weights: np.ndarray, k: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    seeds = _spread(vectors, weights, 2 * k + 30, np.random.default_rng(seed))
    return _settle(vectors, weights, seeds, _STEPS // 2)


def _spread(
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


def _settle(
    vectors: np.ndarray, weights: np.ndarray, centers: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The loop's rounds, in floating point: each cluster's weighted sum, and its size."""
    weights = (weights / weights.mean()).astype(np.float32)
    for _ in range(steps):
        similarity = vectors @ centers.T
        labels = similarity.argmax(axis=1)
        pulls = weights * pull(similarity[np.arange(len(labels)), labels])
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
        boost = _ISLAND_BOOST if links[one].max() < _ISLAND_COSINE else 1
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

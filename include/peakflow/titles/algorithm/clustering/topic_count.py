"""Choose the number of topics, on the sample."""

from collections.abc import Iterator

import numpy as np

from peakflow.titles.algorithm.clustering.seeding import (
    ISOLATION_COSINE,
    overcluster,
    trial_centers,
)
from peakflow.titles.algorithm.vectors.semantic import unit
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding

MAX_CHOSEN_TOPICS = 500

# The search ends after this many candidates in a row score clearly below the best.
_PATIENCE = 3
# An island is a topic from this many titles, and this share of them.
_ISLAND_TITLES, _ISLAND_SHARE = 10, 0.0025


def choose_k(spectral: SpectralEmbedding, weights: np.ndarray) -> int:
    """The number of topics that is both surprising in the graph and well separated in the space."""
    linked = ~spectral.singletons & spectral.graph.has_word_or_character
    best_k, best, worse = int(linked.any()), 1e-3, 0
    for k in _candidates(min(int(linked.sum()) // 2, MAX_CHOSEN_TOPICS)):
        score = _score(spectral, weights, k)
        worse = worse + 1 if score < 0.93 * best else 0
        if score > 1.005 * best:
            best_k, best = k, score
        if worse >= _PATIENCE and k >= 30:
            break
    small_topics = _isolated_topics(spectral, weights, best_k) + int(spectral.singletons.sum())
    return max(best_k + small_topics, 1)


def _candidates(most: int) -> Iterator[int]:
    k = 2
    while k <= most:
        yield k
        k += max(1, k // 5)


def _vectors(spectral: SpectralEmbedding, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The sample's unit vectors in the space for k topics, and which of them to cluster."""
    vectors = unit(spectral.space(k)[1].astype(np.float32))
    return vectors, vectors.any(axis=1) & ~spectral.singletons


def _isolated_topics(spectral: SpectralEmbedding, weights: np.ndarray, k: int) -> int:
    """A small topic that is like no other hardly moves the score of k, so it is counted apart."""
    vectors, placed = _vectors(spectral, k)
    if not placed.any():
        return 0
    vectors, weights = vectors[placed], weights[placed]
    pieces, _ = overcluster(vectors, weights, k, seed=0)
    sizes = np.bincount((vectors @ unit(pieces).T).argmax(axis=1), minlength=len(pieces))
    far = (unit(pieces) @ trial_centers(vectors, weights, k, seed=0).T).max(
        axis=1
    ) < ISOLATION_COSINE
    return int(np.sum(far & (sizes >= max(_ISLAND_TITLES, _ISLAND_SHARE * len(vectors)))))


def _score(spectral: SpectralEmbedding, weights: np.ndarray, k: int) -> float:
    vectors, placed = _vectors(spectral, k)
    if not placed.any():
        return 0.0
    centers = trial_centers(vectors[placed], weights[placed], k, seed=0)
    if len(centers) < k:
        return 0.0
    similarity = vectors @ centers.T
    second, first = np.partition(similarity[placed], -2, axis=1)[:, -2:].T
    silhouette = float(np.mean((first - second) / (1 - second).clip(1e-6)))
    labels = np.where(placed, similarity.argmax(axis=1), k)
    # Topics of a few titles flatter both measures, the more so the less clearly they part.
    prior = (1 - k / (len(labels) + 100)) ** (30 * (1 - silhouette) ** 2)
    return spectral.graph.surprise(labels) * silhouette**0.75 * prior

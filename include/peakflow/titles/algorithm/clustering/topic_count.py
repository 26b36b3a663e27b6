"""Choose the number of topics, on the sample."""

from collections.abc import Iterator

import numpy as np

from peakflow.titles.algorithm.clustering.seeding import (
    ISOLATION_COSINE,
    merged_centers,
    overcluster,
    trial_centers,
)
from peakflow.titles.algorithm.vectors.semantic import unit
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding

# The search for k stops here. Each further candidate costs more than the one before.
MAX_CHOSEN_TOPICS = 500

# The search ends after this many candidates in a row score clearly below the best. More would cross
# a longer dip in the scores, and take longer.
_PATIENCE = 3
# An isolated cluster is a topic from this many titles and this share of the sample. Lower limits
# find smaller topics, and call more knots of near-copies topics.
_ISOLATED_TITLES, _ISOLATED_SHARE = 10, 0.0025
# A score is clearly below the best under this share of it. A higher share ends the search sooner,
# at times in a chance dip.
_CLEARLY_WORSE = 0.93
# A larger k must beat the best score by this factor. A higher factor favours fewer topics.
_CLEARLY_BETTER = 1.005
# Small candidates are cheap and their scores are uneven, so the search always goes this far.
_ALWAYS_TRIED = 30
# The score that any split must beat, or else there is one topic. Less would split on noise.
_LEAST_SCORE = 1e-3
# Each candidate is larger than the last by one part in so many. Finer steps take longer.
_STEP_DIVISOR = 5
# The weight of the silhouette beside the surprise. More favours few, well parted topics.
_SILHOUETTE_POWER = 0.75
# The penalty on topics of a few titles. More strength favours fewer topics; the added titles soften
# the penalty on a tiny sample.
_PRIOR_STRENGTH, _PRIOR_TITLES = 30, 100
# Keeps the silhouette finite where two centres coincide.
_LEAST_DISTANCE = 1e-6
# No k is tried that leaves fewer titles per topic, since a title alone has no cohesion to score.
_LEAST_TITLES_PER_TOPIC = 2


def choose_k(spectral: SpectralEmbedding, weights: np.ndarray) -> int:
    """Choose the k whose clusters are both surprising in the graph and well parted in the space."""
    linked = ~spectral.singletons & spectral.graph.has_word_or_character
    best_k, best, worse = int(linked.any()), _LEAST_SCORE, 0
    for k in _candidates(min(int(linked.sum()) // _LEAST_TITLES_PER_TOPIC, MAX_CHOSEN_TOPICS)):
        score = _score(spectral, weights, k)
        worse = worse + 1 if score < _CLEARLY_WORSE * best else 0
        if score > _CLEARLY_BETTER * best:
            best_k, best = k, score
        if worse >= _PATIENCE and k >= _ALWAYS_TRIED:
            break
    small_topics = _isolated_topics(spectral, weights, best_k) + int(spectral.singletons.sum())
    return max(best_k + small_topics, 1)


def _candidates(most: int) -> Iterator[int]:
    k = 2
    while k <= most:
        yield k
        k += max(1, k // _STEP_DIVISOR)


def _vectors(spectral: SpectralEmbedding, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sample's unit vectors in the space for k topics, and mark those to cluster."""
    vectors = unit(spectral.space(k)[1].astype(np.float32))
    return vectors, vectors.any(axis=1) & ~spectral.singletons


def _isolated_topics(spectral: SpectralEmbedding, weights: np.ndarray, k: int) -> int:
    """Count the small, isolated topics that k centres miss. They hardly change the score of k."""
    vectors, placed = _vectors(spectral, k)
    if not placed.any():
        return 0
    vectors, weights = vectors[placed], weights[placed]
    sums, sizes = overcluster(vectors, weights, k, seed=0)
    small, centers = unit(sums), merged_centers(vectors, weights, sums, sizes, k)
    titles = np.bincount((vectors @ small.T).argmax(axis=1), minlength=len(small))
    far = (small @ centers.T).max(axis=1) < ISOLATION_COSINE
    return int(np.sum(far & (titles >= max(_ISOLATED_TITLES, _ISOLATED_SHARE * len(vectors)))))


def _score(spectral: SpectralEmbedding, weights: np.ndarray, k: int) -> float:
    vectors, placed = _vectors(spectral, k)
    if not placed.any():
        return 0.0
    centers = trial_centers(vectors[placed], weights[placed], k, seed=0)
    if len(centers) < k:
        return 0.0
    similarity = vectors @ centers.T
    second, first = np.partition(similarity[placed], -2, axis=1)[:, -2:].T
    silhouette = float(np.mean((first - second) / (1 - second).clip(_LEAST_DISTANCE)))
    labels = np.where(placed, similarity.argmax(axis=1), k)
    # Topics of a few titles flatter both measures, the more so the less clearly they part.
    prior = (1 - k / (len(labels) + _PRIOR_TITLES)) ** (_PRIOR_STRENGTH * (1 - silhouette) ** 2)
    return spectral.graph.surprise(labels) * silhouette**_SILHOUETTE_POWER * prior

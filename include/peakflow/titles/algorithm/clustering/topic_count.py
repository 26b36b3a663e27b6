"""Choose the number of topics, on the sample."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from peakflow.titles.algorithm.vectors.seeding import merged_centers, overcluster, trial_centers
from peakflow.titles.algorithm.vectors.semantic import unit
from peakflow.titles.algorithm.vectors.space import ISOLATION_COSINE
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
# at times in a chance dip, and changes k on more nights.
_CLEARLY_WORSE = 0.9
# Topics overlap below the first silhouette, and are clearly or nearly perfectly apart above the
# rest.
_BLURRED, _CLEAR, _NEARLY_PERFECT = 0.4, 0.65, 0.9
# Each k gets odds of exp((its score / the best score - 1) / noise). Scores are noisier where topics
# overlap.
_BLURRED_NOISE, _CLEAR_NOISE = 0.25, 0.08
# If the odds add up to this, many values of k score about the same, and the best is mostly noise.
# Their median is then used where topics overlap. Where they are clearly apart, a high quantile is
# used, since small topics add little to the score.
_PLATEAU = 3
_BLURRED_QUANTILE, _CLEAR_QUANTILE = 0.5, 0.9
# The earlier nights' k changes only as much as it must to come this near to that quantile.
_LEEWAY = 0.15
# A larger k must beat the best score by this factor. A higher factor favours fewer topics.
_CLEARLY_BETTER = 1.005
# The score that any split must beat, or else there is one topic. Less would split on noise.
_LEAST_SCORE = 1e-3
# Each candidate k exceeds the last by k divided by this. Finer steps take longer.
_STEP_DIVISOR = 5
# The weight of the silhouette beside the surprise. More favours few, well separated topics.
_SILHOUETTE_POWER = 0.75
# The penalty on topics of a few titles. More strength favours fewer topics; the added titles soften
# the penalty on a tiny sample.
_PRIOR_STRENGTH, _PRIOR_TITLES = 30, 100
# Keeps the silhouette finite where two centres coincide.
_LEAST_DISTANCE = 1e-6
# No k is tried that leaves fewer titles per topic, since a title alone has no cohesion to score.
_LEAST_TITLES_PER_TOPIC = 2
# No k is tried above this many times √titles, since finer clusters are stories and not topics.
_TOPICS_PER_ROOT = 3.5
# The earlier nights' k stays unless it is clearly worse than one of these multiples of it.
_RIVALS = (0.6, 1.4, 2)


class _Score(NamedTuple):
    value: float = 0.0
    silhouette: float = 0.0


def choose_k(spectral: SpectralEmbedding, weights: np.ndarray, earlier_k: int = 0) -> int:
    """Choose the k whose clusters score best on surprise in the graph and silhouette together."""
    titles = int(np.sum(~spectral.singletons & spectral.graph.has_word_or_character))
    most = min(
        titles // _LEAST_TITLES_PER_TOPIC, int(_TOPICS_PER_ROOT * titles**0.5), MAX_CHOSEN_TOPICS
    )
    if 1 < earlier_k <= most and _still_fits(spectral, weights, earlier_k, most):
        return earlier_k
    k = _search(spectral, weights, most, earlier_k) or min(titles, 1)
    return max(k + _isolated_topics(spectral, weights, k) + int(spectral.singletons.sum()), 1)


def _still_fits(spectral: SpectralEmbedding, weights: np.ndarray, k: int, most: int) -> bool:
    rivals = sorted({min(max(round(k * factor), 2), most) for factor in _RIVALS})
    best = max(_score(spectral, weights, rival).value for rival in rivals)
    return _score(spectral, weights, k).value >= _CLEARLY_WORSE * best


def _search(spectral: SpectralEmbedding, weights: np.ndarray, most: int, earlier_k: int) -> int:
    """Return the best k, or 0 if no split is worth making."""
    best_k, best, worse, scores = 0, _Score(_LEAST_SCORE), 0, {}
    for k in _candidates(most):
        scores[k] = score = _score(spectral, weights, k)
        worse = worse + 1 if score.value < _CLEARLY_WORSE * best.value else 0
        if score.value > _CLEARLY_BETTER * best.value:
            best_k, best = k, score
        if worse >= _PATIENCE:
            break
    # Cutting nearly perfect topics further hardly lowers the score, but finds nothing new.
    if not best_k or _BLURRED <= best.silhouette <= _CLEAR or best.silhouette >= _NEARLY_PERFECT:
        return best_k
    is_blurred = best.silhouette < _BLURRED
    noise = _BLURRED_NOISE if is_blurred else _CLEAR_NOISE
    odds = np.exp([(score.value / best.value - 1) / noise for score in scores.values()])
    if odds.sum() < _PLATEAU:
        return best_k
    quantile = _BLURRED_QUANTILE if is_blurred else _CLEAR_QUANTILE
    quantiles = np.minimum([quantile - _LEEWAY, quantile, quantile + _LEEWAY], _CLEAR_QUANTILE)
    low, usual, high = np.quantile(list(scores), quantiles, weights=odds, method="inverted_cdf")
    return int(np.clip(earlier_k, low, high) if earlier_k else usual)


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


def _score(spectral: SpectralEmbedding, weights: np.ndarray, k: int) -> _Score:
    vectors, placed = _vectors(spectral, k)
    if not placed.any():
        return _Score()
    centers = trial_centers(vectors[placed], weights[placed], k, seed=0)
    if len(centers) < k:
        return _Score()
    similarity = vectors @ centers.T
    second, first = np.partition(similarity[placed], -2, axis=1)[:, -2:].T
    silhouette = float(np.mean((first - second) / (1 - second).clip(_LEAST_DISTANCE)))
    labels = np.where(placed, similarity.argmax(axis=1), k)
    # Topics of a few titles inflate both measures, the more so the less they are separated.
    prior = (1 - k / (len(labels) + _PRIOR_TITLES)) ** (_PRIOR_STRENGTH * (1 - silhouette) ** 2)
    # Almost any titles split cleanly in two or three, so such a split must be nearly perfect.
    prior *= 1 - (silhouette < _NEARLY_PERFECT) / k**2
    return _Score(
        spectral.graph.surprise(labels) * silhouette**_SILHOUETTE_POWER * prior, silhouette
    )

"""Refine rough topics by naive Bayes, and shift each feature's vector towards its topics.

A Chinese headline holds some thirty weak clues, which naive Bayes adds up better than a mean of
vectors does. English titles take no part: one word decides them, and the rest would outvote it.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from peakflow.titles.algorithm.text import features
from peakflow.titles.algorithm.vectors.graph import KIND_WEIGHTS, TitleGraph
from peakflow.titles.algorithm.vectors.seeding import medoids
from peakflow.titles.algorithm.vectors.semantic import LEAST_DIVISOR, SemanticSpace, unit

# The mean topic needs this many Chinese titles. With fewer, there is too little to count.
_MEAN_TITLES_PER_TOPIC = 25
# Every topic needs this many, or this share of the mean. A topic whose counts are much thinner than
# the others' fits any vague title and attracts it.
_ENOUGH_TITLES, _ENOUGH_SHARE = 150, 0.15
# The most sweeps, and the most titles in all sweeps. More let slow topics settle, and take longer.
_SWEEPS, _SWEPT_TITLES = 20, 250_000
# The sweeps stop once no more than this share of titles changes topic. Less takes more of them.
_SETTLED = 0.002
# A title is shared among this many of its likeliest topics. More change little, and cost time.
_LIKELIEST = 3
# The pseudo-count of a usual feature in each topic. More mutes rare features; less trusts chance
# occurrences.
_SMOOTHING = 0.4
# Words, characters and pairs repeat each other, so their log-likelihood counts half. More would
# freeze the first labels; less would blur them.
_LIKELIHOOD_WEIGHT = 0.5
# The log-odds that a cosine of 1 with a topic's centre adds. More stays closer to the spectral
# clusters; less leaves the decision to naive Bayes.
_COSINE_WEIGHT = 20
# The length of the added vectors, relative to those that the graph gave. More parts the topics
# further, and keeps less of the similarity within them.
_SHIFT = 1.5


def refine(
    graph: TitleGraph, space: SemanticSpace, points: np.ndarray, labels: np.ndarray
) -> tuple[SemanticSpace, np.ndarray]:
    """Return a better space and better labels, or the same ones if Chinese titles are too few."""
    kinds = features.kinds(graph.features)
    chinese = (graph.presence @ (kinds == features.FeatureKind.CHARACTER) > 0) & points.any(axis=1)
    sizes = np.bincount(labels[chinese], minlength=labels.max() + 1)
    if len(sizes) < 2 or sizes.mean() < _MEAN_TITLES_PER_TOPIC:
        return space, labels
    if sizes.min() < min(_ENOUGH_TITLES, _ENOUGH_SHARE * sizes.mean()):
        return space, labels
    presence, vectors = graph.presence[chinese], unit(points[chinese].astype(np.float32))
    bayes = _NaiveBayes(presence, KIND_WEIGHTS[kinds].astype(np.float32))
    labels = labels.copy()
    shares = _infer_shares(bayes, vectors, labels[chinese])
    labels[chinese], centers = shares.argmax(axis=1), unit(shares.T @ vectors)

    def of_usual_length(addends: np.ndarray) -> np.ndarray:
        return addends / np.median(np.linalg.norm(presence @ addends, axis=1)).clip(LEAST_DIVISOR)

    shifts = bayes.log_likelihoods(shares) @ (centers - centers.mean(axis=0))
    shifted = of_usual_length(space.vectors()) + _SHIFT * of_usual_length(shifts)
    return space.with_vectors(shifted), labels


class _NaiveBayes:
    """A multinomial naive Bayes model of some titles, given each title's share in each topic."""

    def __init__(self, presence: sparse.csr_array, weights: np.ndarray) -> None:
        self._presence = presence
        self._titles, self._features = presence.nonzero()
        seen = presence.sum(axis=0)
        self._weights = weights * (seen > 0)
        self._prior = _SMOOTHING * (1 + seen / seen[seen > 0].mean()) / 2

    def log_likelihoods(self, shares: np.ndarray) -> np.ndarray:
        """Return the weighted log of each feature's probability in each topic."""
        return self._log_likelihoods(self._counts(shares))

    def leave_one_out_scores(self, shares: np.ndarray) -> np.ndarray:
        """Return each title's log-likelihood in each topic, leaving the title out of the counts."""
        counts, rows = self._counts(shares), np.arange(len(shares))
        scores = self._presence @ self._log_likelihoods(counts)
        for topics in _likeliest(shares).T:
            counted = counts[self._features, topics[self._titles]]
            own = np.log1p(-shares[rows, topics][self._titles] / counted)
            own *= self._weights[self._features]
            scores[rows, topics] += np.bincount(self._titles, own, len(rows))
        return scores

    def _counts(self, shares: np.ndarray) -> np.ndarray:
        return self._presence.T @ shares + self._prior[:, None]

    def _log_likelihoods(self, counts: np.ndarray) -> np.ndarray:
        return np.log(counts / counts.sum(axis=0)) * self._weights[:, None]


def _infer_shares(bayes: _NaiveBayes, vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each title's share in each topic, by collapsed variational Bayes."""
    anchors = medoids(vectors, np.ones(len(labels), np.float32), labels)
    certain = np.eye(len(anchors), dtype=np.float32)
    shares = certain[labels]
    for _ in range(min(_SWEEPS, _SWEPT_TITLES // len(labels))):
        log_odds = _LIKELIHOOD_WEIGHT * bayes.leave_one_out_scores(shares)
        log_odds += _COSINE_WEIGHT * vectors @ unit(shares.T @ vectors).T
        topics, shares = _likeliest(log_odds), np.zeros_like(shares)
        odds = softmax(np.take_along_axis(log_odds, topics, axis=1), axis=1)
        np.put_along_axis(shares, topics, odds, axis=1)
        shares[anchors] = certain  # so that no topic is emptied
        before, labels = labels, shares.argmax(axis=1)
        if np.mean(labels != before) <= _SETTLED:
            break
    return shares


def _likeliest(scores: np.ndarray) -> np.ndarray:
    count = min(_LIKELIEST, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]

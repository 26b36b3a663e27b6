"""Refine rough topics by naive Bayes, and turn each feature's vector towards its topics.

A Chinese headline holds some thirty weak clues, which naive Bayes adds up better than a mean of
vectors does. English titles take no part: one word decides them, and the rest would outvote it.
"""

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.clustering.seeding import medoids
from peakflow.titles.algorithm.vectors import features
from peakflow.titles.algorithm.vectors.graph import KIND_WEIGHTS, TitleGraph, membership
from peakflow.titles.algorithm.vectors.semantic import SemanticSpace, unit

# Every topic needs this many Chinese titles. A lower limit would refine smaller samples, but a
# topic with thin counts fits any vague title and attracts it.
_LEAST_TITLES_PER_TOPIC = 150
# The most sweeps of the sampler. More let slow topics settle, and take longer.
_SWEEPS = 40
# The sampler stops once no more than this share of titles changes topic. Less takes more sweeps.
_SETTLED = 0.005
# The pseudo-count of a usual feature in each topic. More mutes rare features; less trusts chance
# occurrences.
_SMOOTHING = 0.4
# Words, characters and pairs repeat each other, so their log-likelihood counts half. More would
# freeze the first labels; less would draw them more at random.
_LIKELIHOOD_WEIGHT = 0.5
# The log-odds that a cosine of 1 with a topic's centre adds. More stays closer to the spectral
# clusters; less leaves the decision to naive Bayes.
_COSINE_WEIGHT = 20
# The length of the added vectors, relative to those that the graph gave. More parts the topics
# further, and keeps less of the similarity within them.
_TURN = 1.5
# Prevents a division by zero.
_LEAST_LENGTH = 1e-12


def refine(
    graph: TitleGraph, space: SemanticSpace, points: np.ndarray, labels: np.ndarray
) -> tuple[SemanticSpace, np.ndarray]:
    """Return a better space and better labels, or the same ones if Chinese titles are too few."""
    kinds = features.kinds(graph.features)
    chinese = (graph.presence @ (kinds == features.FeatureKind.CHARACTER) > 0) & points.any(axis=1)
    sizes = np.bincount(labels[chinese], minlength=labels.max() + 1)
    if len(sizes) < 2 or sizes.min() < _LEAST_TITLES_PER_TOPIC:
        return space, labels
    presence, vectors = graph.presence[chinese], unit(points[chinese].astype(np.float32))
    bayes = _NaiveBayes(presence, KIND_WEIGHTS[kinds].astype(np.float32), len(sizes))
    labels = labels.copy()
    labels[chinese], centers = _gibbs_sample(bayes, vectors, labels[chinese])

    def of_usual_length(addends: np.ndarray) -> np.ndarray:
        return addends / np.median(np.linalg.norm(presence @ addends, axis=1)).clip(_LEAST_LENGTH)

    turns = bayes.log_likelihoods(labels[chinese]) @ (centers - centers.mean(axis=0))
    turned = of_usual_length(space.vectors()) + _TURN * of_usual_length(turns)
    return space.with_vectors(turned), labels


class _NaiveBayes:
    """A multinomial naive Bayes model of some titles, fitted to whichever labels it is given."""

    def __init__(self, presence: sparse.csr_array, weights: np.ndarray, k: int) -> None:
        self._presence, self._k = presence, k
        self._titles, self._features = presence.nonzero()
        seen = presence.sum(axis=0)
        self._weights = weights * (seen > 0)
        self._prior = _SMOOTHING * (1 + seen / seen[seen > 0].mean()) / 2

    def log_likelihoods(self, labels: np.ndarray) -> np.ndarray:
        """Return the weighted log of each feature's probability in each topic."""
        return self._log_likelihoods(self._counts(labels))

    def leave_one_out_scores(self, labels: np.ndarray) -> np.ndarray:
        """Return each title's log-likelihood in each topic, leaving the title out of the counts."""
        counts = self._counts(labels)
        scores = self._presence @ self._log_likelihoods(counts)
        counted = counts[self._features, labels[self._titles]]
        own = self._weights[self._features] * np.log1p(-1 / counted)
        scores[np.arange(len(labels)), labels] += np.bincount(self._titles, own, len(labels))
        return scores

    def _counts(self, labels: np.ndarray) -> np.ndarray:
        members = membership(labels, np.ones(len(labels), np.float32), self._k)
        return (members @ self._presence).T.toarray() + self._prior[:, None]

    def _log_likelihoods(self, counts: np.ndarray) -> np.ndarray:
        return np.log(counts / counts.sum(axis=0)) * self._weights[:, None]


def _gibbs_sample(
    bayes: _NaiveBayes, vectors: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Redraw each title's topic by its odds until few change. Return the labels and centres."""
    random, ones = np.random.default_rng(0), np.ones(len(labels), np.float32)
    anchors = medoids(vectors, ones, labels)  # these stay, so that no topic is emptied
    for _ in range(_SWEEPS):
        centers = unit(membership(labels, ones, len(anchors)) @ vectors)
        scores = bayes.leave_one_out_scores(labels)
        log_odds = _LIKELIHOOD_WEIGHT * scores + _COSINE_WEIGHT * vectors @ centers.T
        before, labels = labels, (log_odds + random.gumbel(size=log_odds.shape)).argmax(axis=1)
        labels[anchors] = before[anchors]
        if np.mean(labels != before) <= _SETTLED:
            break
    return labels, centers

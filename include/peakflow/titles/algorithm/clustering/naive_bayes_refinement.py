"""Once the topics are roughly known, turn each feature's vector towards the topics that use it.

A Chinese headline holds some thirty weak clues, which naive Bayes adds up better than a mean of
vectors does. English titles take no part: one word decides them, and the rest would outvote it.
"""

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.clustering.seeding import medoids
from peakflow.titles.algorithm.vectors import features
from peakflow.titles.algorithm.vectors.graph import KIND_WEIGHTS, TitleGraph, membership
from peakflow.titles.algorithm.vectors.semantic import SemanticSpace, unit

# Every topic needs so many Chinese titles. Thinner counts would fit any vague title, and draw it.
_TITLES_A_TOPIC = 150
_SWEEPS = 40
_SETTLED = 0.005  # the share of titles that may still change topic in the last sweep
_SMOOTHING = 0.4
# Words, characters and pairs repeat each other, so their evidence counts half.
_EVIDENCE = 0.5
# What a cosine of 1 with a topic's centre counts for, beside that evidence.
_CLOSENESS = 20
# How long the added vectors are, beside those that the graph gave.
_TURN = 1.5


def refine(
    graph: TitleGraph, space: SemanticSpace, points: np.ndarray, labels: np.ndarray
) -> tuple[SemanticSpace, np.ndarray]:
    """A better space and better labels, from the sample's points and their first labels."""
    kinds = features.kinds(graph.features)
    chinese = (graph.presence @ (kinds == features.FeatureKind.CHARACTER) > 0) & points.any(axis=1)
    sizes = np.bincount(labels[chinese], minlength=labels.max() + 1)
    if len(sizes) < 2 or sizes.min() < _TITLES_A_TOPIC:
        return space, labels
    presence, vectors = graph.presence[chinese], unit(points[chinese].astype(np.float32))
    bayes = _NaiveBayes(presence, KIND_WEIGHTS[kinds].astype(np.float32), len(sizes))
    labels = labels.copy()
    labels[chinese], centers = _gibbs_sample(bayes, vectors, labels[chinese])

    def of_usual_length(addends: np.ndarray) -> np.ndarray:
        return addends / np.median(np.linalg.norm(presence @ addends, axis=1)).clip(1e-12)

    turns = bayes.log_likelihoods(labels[chinese]) @ (centers - centers.mean(axis=0))
    turned = of_usual_length(space.vectors()) + _TURN * of_usual_length(turns)
    return space.with_vectors(turned), labels


class _NaiveBayes:
    """How much each topic uses each feature, for any labels of some titles."""

    def __init__(self, presence: sparse.csr_array, weights: np.ndarray, k: int) -> None:
        self._presence, self._k = presence, k
        self._titles, self._features = presence.nonzero()
        seen = presence.sum(axis=0)
        self._weights = weights * (seen > 0)
        self._prior = _SMOOTHING * (1 + seen / seen[seen > 0].mean()) / 2

    def log_likelihoods(self, labels: np.ndarray) -> np.ndarray:
        """The weighted log of each feature's chance in each topic."""
        return self._log_likelihoods(self._counts(labels))

    def fits(self, labels: np.ndarray) -> np.ndarray:
        """Each title's sum of leanings, with the title itself left out of the counts."""
        counts = self._counts(labels)
        fits = self._presence @ self._log_likelihoods(counts)
        counted = counts[self._features, labels[self._titles]]
        own = self._weights[self._features] * np.log1p(-1 / counted)
        fits[np.arange(len(labels)), labels] += np.bincount(self._titles, own, len(labels))
        return fits

    def _counts(self, labels: np.ndarray) -> np.ndarray:
        members = membership(labels, np.ones(len(labels), np.float32), self._k)
        return (members @ self._presence).T.toarray() + self._prior[:, None]

    def _log_likelihoods(self, counts: np.ndarray) -> np.ndarray:
        return np.log(counts / counts.sum(axis=0)) * self._weights[:, None]


def _gibbs_sample(
    bayes: _NaiveBayes, vectors: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each title's topic anew by its odds, over and over. Gives the labels and centres."""
    random, ones = np.random.default_rng(0), np.ones(len(labels), np.float32)
    anchors = medoids(vectors, ones, labels)  # these stay, so that no topic is emptied
    for _ in range(_SWEEPS):
        centers = unit(membership(labels, ones, len(anchors)) @ vectors)
        log_odds = _EVIDENCE * bayes.fits(labels) + _CLOSENESS * vectors @ centers.T
        before, labels = labels, (log_odds + random.gumbel(size=log_odds.shape)).argmax(axis=1)
        labels[anchors] = before[anchors]
        if np.mean(labels != before) <= _SETTLED:
            break
    return labels, centers

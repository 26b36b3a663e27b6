"""Learn the semantic space from the eigenvectors of a sample's similarity graph."""

import numpy as np

from peakflow.titles.algorithm.text import features
from peakflow.titles.algorithm.vectors.graph import TitleGraph
from peakflow.titles.algorithm.vectors.semantic import (
    LEAST_DIVISOR,
    SemanticSpace,
    project_embeddings,
    unit,
)

# More axes would separate more topics, and make every point larger and slower to compare.
MAX_AXES = 384

# With this few titles, in all or per topic, there is no structure to find, and each title gets an
# axis of its own. Higher limits would give up on structure that is there.
_FEW_TITLES, _FEW_PER_TOPIC = 24, 2
# A title that shares nothing is a topic by itself if it fills this share of the rows. Less makes
# more topics of one title each.
_REPEATED_SHARE = 0.004
# The vector of a feature seen in c titles is shrunk to c / (c + _SHRINKAGE). More mutes rare words,
# both their noise and their signal.
_SHRINKAGE = 2
# The axes for k topics. More keep finer distinctions, and more noise.
_AXES_PER_TOPIC, _SPARE_AXES = 1.5, 24
# Each axis of the sentence embeddings is divided by this power of its variance. At 0 a few axes
# rule; at 0.5 all count alike, the noisy ones too.
_WHITENING = 0.35
# While k is searched for, eigenvectors are computed ahead in these steps. Finer steps would solve
# more often; coarser ones would compute more that are never used.
_AXES_STEPS = (80, 200, MAX_AXES)
# Below this share of the longest, a vector is rounding noise, and must not become a direction.
_NOISE_LENGTH = 1e-4
# An axis with less variance, as a share of the largest or outright, is rounding noise too.
_NOISE_VARIANCE_SHARE, _NOISE_VARIANCE = 1e-5, 1e-3
# The principal axes are stored as 16-bit integers of up to this size.
_AXIS_MAGNITUDE = 30_000


class SpectralEmbedding:
    """Builds the sample's graph, and derives from it a space for any number of topics."""

    def __init__(
        self, titles: list[str], weights: np.ndarray, embeddings: np.ndarray | None, k: int | None
    ) -> None:
        self._few = len(titles) <= max(_FEW_TITLES, min(_FEW_PER_TOPIC * (k or 0), MAX_AXES))
        unlinked = ~_shares_something(titles)
        self.singletons = (
            _singletons(unlinked, weights, k) if embeddings is None else np.zeros_like(unlinked)
        )
        self._own_axis = self.singletons | (~unlinked & self._few)
        self.graph = TitleGraph(titles, keep_all_features=self._own_axis)
        self._embeddings = embeddings
        self._embedding_axes = (
            np.zeros((0, 0)) if embeddings is None else _principal_axes(embeddings)
        )
        self._axes, self._axes_asked = np.zeros((len(titles), 0), np.float32), 0
        self._k_is_given = k is not None

    def space(self, k: int) -> tuple[SemanticSpace, np.ndarray]:
        """Return the space for k topics, and the sample's points in it."""
        count = min(int(_AXES_PER_TOPIC * k) + _SPARE_AXES, MAX_AXES)
        coordinates = self._coordinates(count)
        axes, mean = self._embedding_axes[:, :count], np.zeros(0)
        if self._embeddings is not None:
            mean = self._embeddings.mean(axis=0) @ axes
            embedded = project_embeddings(self._embeddings, axes, mean)
            coordinates = np.hstack([embedded, coordinates], dtype=np.float32)
        vectors = self._feature_vectors(coordinates)
        space = SemanticSpace.of(self.graph.features, vectors, axes, mean)
        return space, self.points(space)

    def points(self, space: SemanticSpace) -> np.ndarray:
        return space.project(self.graph.presence, self._embeddings)

    def _coordinates(self, count: int) -> np.ndarray:
        """Return unit vectors for the sample's titles, or zero for those that no axis reaches."""
        if count > self._axes_asked and not self._few:
            ahead = next(step for step in _AXES_STEPS if step >= count)
            self._axes_asked = count if self._k_is_given else ahead
            self._axes = self.graph.axes(self._axes_asked)
        coordinates = self._axes[:, :count]
        lengths = np.linalg.norm(coordinates, axis=1, keepdims=True)
        own = np.equal.outer(np.arange(len(coordinates)), np.flatnonzero(self._own_axis))
        return np.hstack([unit(coordinates) * (lengths > _NOISE_LENGTH * lengths.max()), own])

    def _feature_vectors(self, coordinates: np.ndarray) -> np.ndarray:
        """Return the mean vector of each feature's titles. It is short for a ubiquitous feature."""
        graph = self.graph
        shrinkage = graph.counts / (graph.counts + _SHRINKAGE)
        scale = graph.feature_weights * shrinkage / graph.tfidf.sum(axis=0).clip(LEAST_DIVISOR)
        return graph.tfidf.T @ coordinates * scale[:, None].astype(np.float32)


def _shares_something(titles: list[str]) -> np.ndarray:
    found, presence = features.extract(titles)
    return presence @ (features.is_word_or_character(found) & (presence.sum(axis=0) > 1)) > 0


def _singletons(unlinked: np.ndarray, weights: np.ndarray, k: int | None) -> np.ndarray:
    """Mark titles that share no word but become topics, if much repeated or needed to reach k."""
    chosen = unlinked & (weights > weights.min() if (~unlinked).any() else weights > 1)
    chosen &= weights >= _REPEATED_SHARE * weights.sum()
    wanted = k or (len(unlinked) if unlinked.all() and len(unlinked) <= _FEW_TITLES else 0)
    missing = wanted - (~unlinked | chosen).sum()
    chosen[np.flatnonzero(unlinked & ~chosen)[: max(missing, 0)]] = True
    return chosen


def _principal_axes(embeddings: np.ndarray) -> np.ndarray:
    """Return the embeddings' principal axes as integers, partly whitened so that none rules."""
    centered = embeddings - embeddings.mean(axis=0, dtype=np.float32)
    variances, vectors = np.linalg.eigh(centered.T @ centered)
    spanned = variances > max(_NOISE_VARIANCE_SHARE * variances[-1], _NOISE_VARIANCE)
    axes = (vectors[:, spanned] / variances[spanned] ** _WHITENING)[:, ::-1]
    largest = np.abs(axes).max(initial=LEAST_DIVISOR)
    return np.rint(axes / largest * _AXIS_MAGNITUDE).astype(np.int16)

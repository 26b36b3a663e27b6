"""Learn the semantic space from a sample of titles."""

import numpy as np

from peakflow.titles.algorithm.vectors import features
from peakflow.titles.algorithm.vectors.graph import TitleGraph
from peakflow.titles.algorithm.vectors.semantic import SemanticSpace, project_embeddings, unit

MAX_AXES = 384

# So few titles have no structure to find: each gets an axis of its own.
_FEW_TITLES = 24
# A title that shares nothing is a topic by itself if it is repeated in this share of the rows.
_REPEATED_SHARE = 0.004
# A feature seen in c titles is trusted c / (c + _DOUBT).
_DOUBT = 2
_SPARE_AXES = 24
_WHITENING = 0.35
_AXES_STEPS = (80, 200, MAX_AXES)


class SpectralEmbedding:
    """The sample's graph, and the space that it gives for any number of topics."""

    def __init__(
        self, titles: list[str], weights: np.ndarray, embeddings: np.ndarray | None, k: int | None
    ) -> None:
        self._few = len(titles) <= max(_FEW_TITLES, min(2 * (k or 0), MAX_AXES))
        lone = ~_shares_something(titles)
        self.singletons = (
            _singletons(lone, weights, k) if embeddings is None else np.zeros_like(lone)
        )
        self._own_axis = self.singletons | (~lone & self._few)
        self.graph = TitleGraph(titles, keep_all_features=self._own_axis)
        self._embeddings = embeddings
        self._embedding_axes = (
            np.zeros((0, 0)) if embeddings is None else _principal_axes(embeddings)
        )
        self._axes, self._axes_asked = np.zeros((len(titles), 0), np.float32), 0
        self._k_is_given = k is not None

    def space(self, k: int) -> tuple[SemanticSpace, np.ndarray]:
        """The space for k topics, and the sample's points in it."""
        count = min(int(1.5 * k) + _SPARE_AXES, MAX_AXES)
        places, axes, mean = self._places(count), self._embedding_axes[:, :count], np.zeros(0)
        if self._embeddings is not None:
            mean = self._embeddings.mean(axis=0) @ axes
            places = np.hstack(
                [project_embeddings(self._embeddings, axes, mean), places], dtype=np.float32
            )
        space = SemanticSpace.of(self.graph.features, self._feature_vectors(places), axes, mean)
        return space, self.points(space)

    def points(self, space: SemanticSpace) -> np.ndarray:
        return space.project(self.graph.presence, np.arange(len(space.features)), self._embeddings)

    def _places(self, count: int) -> np.ndarray:
        """Unit vectors for the sample's titles; zero for those that no axis reaches."""
        if count > self._axes_asked and not self._few:
            ahead = next(step for step in _AXES_STEPS if step >= count)
            self._axes_asked = count if self._k_is_given else ahead
            self._axes = self.graph.axes(self._axes_asked)
        places = self._axes[:, :count]
        lengths = np.linalg.norm(places, axis=1, keepdims=True)
        own = np.equal.outer(np.arange(len(places)), np.flatnonzero(self._own_axis))
        # Without the floor, rounding noise would be scaled up into a direction.
        return np.hstack([unit(places) * (lengths > 1e-4 * lengths.max()), own])

    def _feature_vectors(self, places: np.ndarray) -> np.ndarray:
        """Each feature's mean place. It is short if the feature occurs everywhere."""
        graph = self.graph
        trust = graph.counts / (graph.counts + _DOUBT)
        scale = graph.feature_weights * trust / graph.tfidf.sum(axis=0).clip(1e-12)
        return graph.tfidf.T @ places * scale[:, None].astype(np.float32)


def _shares_something(titles: list[str]) -> np.ndarray:
    found, presence = features.extract(titles)
    return presence @ (features.is_word_or_character(found) & (presence.sum(axis=0) > 1)) > 0


def _singletons(lone: np.ndarray, weights: np.ndarray, k: int | None) -> np.ndarray:
    """Titles that share nothing, yet may be topics: the much repeated, and any that k needs."""
    chosen = lone & (weights > weights.min() if (~lone).any() else weights > 1)
    chosen &= weights >= _REPEATED_SHARE * weights.sum()
    wanted = k or (len(lone) if lone.all() and len(lone) <= _FEW_TITLES else 0)
    missing = wanted - (~lone | chosen).sum()
    chosen[np.flatnonzero(lone & ~chosen)[: max(missing, 0)]] = True
    return chosen


def _principal_axes(embeddings: np.ndarray) -> np.ndarray:
    """The embeddings' principal axes, as integers, mostly whitened so that none rules."""
    centered = embeddings - embeddings.mean(axis=0, dtype=np.float32)
    variances, vectors = np.linalg.eigh(centered.T @ centered)
    spanned = variances > max(1e-5 * variances[-1], 1e-3)
    axes = (vectors[:, spanned] / variances[spanned] ** _WHITENING)[:, ::-1]
    return np.rint(axes / np.abs(axes).max(initial=1e-12) * 30_000).astype(np.int16)

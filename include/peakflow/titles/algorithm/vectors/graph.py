"""The graph in which every two sampled titles are joined by their TF-IDF cosine.

It is X Xᵀ less its diagonal, and is never built: a product with it costs two sparse products.
"""

from collections.abc import Sequence
from inspect import signature

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from peakflow.titles.algorithm.text import features

# More features would keep rarer words, and make the model larger and slower to fit.
MAX_FEATURES = 100_000
# The weight of each FeatureKind. Parts of words link more titles than words do, and more of them by
# accident, so they count for less.
KIND_WEIGHTS = np.array([1.0, 0.85, 0.6, 0.3])

# The power of the IDF. More lets rare words rule, which suits stories; less suits broad topics.
_IDF_POWER = 0.8
# Added to each degree, as a share of the mean. Less lets a few near-copies take an eigenvector;
# more hides small topics.
_REGULARIZATION = 0.3
# Up to this many titles, or this many per eigenvector, the exact dense solver is used. Its time is
# cubic, but Lanczos iteration gains little on so small a graph.
_DENSE_TITLES, _DENSE_TITLES_PER_AXIS = 600, 3
# Clustering needs only rough eigenvectors. A tighter tolerance takes more iterations.
_EIGENVALUE_TOLERANCE = 1e-2
# Each eigenvector is scaled by a power of its eigenvalue. A higher power damps the later ones, with
# their noise and their detail. Larger samples have less noise, so the power falls.
_DAMPING_TITLES, _DAMPING_POWERS = (1_000, 10_000), (0.8, 0.5)
# Degrees and eigenvalues below this are rounding noise in single precision.
_NEGLIGIBLE = 1e-3
# Keeps the logarithm of a share finite.
_LEAST_SHARE = 1e-9


class TitleGraph:
    def __init__(self, titles: Sequence[str], keep_all_features: np.ndarray) -> None:
        """Build the graph. A feature of only one title is dropped, unless that title is marked."""
        found, presence = features.extract(titles)
        counts = presence.sum(axis=0)
        usefulness = np.where(presence[keep_all_features].sum(axis=0) > 0, np.inf, counts)
        kept = np.sort(np.argsort(-usefulness, kind="stable")[:MAX_FEATURES])
        kept = kept[usefulness[kept] > 1]
        self.features, self.counts = found[kept], counts[kept]
        idf = 1 + np.log((1 + len(titles)) / (1 + self.counts))
        self.feature_weights = KIND_WEIGHTS[features.kinds(self.features)] * idf**_IDF_POWER
        self.presence = presence[:, kept]
        self.has_word_or_character = (
            self.presence @ features.is_word_or_character(self.features) > 0
        )
        lengths = np.sqrt(self.presence @ self.feature_weights**2)
        scale = np.divide(1, lengths, out=np.zeros(len(titles)), where=self.has_word_or_character)
        self.tfidf = _diagonal(scale) @ self.presence @ _diagonal(self.feature_weights)
        self._own = self.has_word_or_character.astype(np.float32)
        self.degrees = (self.tfidf @ self.tfidf.sum(axis=0) - self._own).clip(0).astype(float)

    def axes(self, count: int) -> np.ndarray:
        """Return each title's coordinates on the leading eigenvectors, scaled by eigenvalue."""
        size = len(self.degrees)
        scale = (self.degrees + _REGULARIZATION * self.degrees.mean() + _NEGLIGIBLE) ** -0.5
        left = _diagonal(scale) @ self.tfidf
        right, own = left.T.tocsr(), (self._own * scale**2).astype(np.float32)
        if size <= max(_DENSE_TITLES, _DENSE_TITLES_PER_AXIS * count):
            values, vectors = np.linalg.eigh((left @ right).toarray() - np.diag(own))
        elif self.degrees.max() > _NEGLIGIBLE:
            graph = LinearOperator(
                (size, size), lambda v: left @ (right @ v) - own * v, dtype=np.float32
            )
            values, vectors = _leading_eigenpairs(graph, count)
        else:
            return np.zeros((size, 0), np.float32)
        leading = np.argsort(-values)[:count]
        leading = leading[values[leading] > _NEGLIGIBLE]
        damping = np.interp(np.log10(size), np.log10(_DAMPING_TITLES), _DAMPING_POWERS)
        return vectors[:, leading] * values[leading] ** float(damping)

    def surprise(self, labels: np.ndarray) -> float:
        """Measure how unlikely by chance the share of similarity inside each cluster is.

        This is the Kullback-Leibler divergence of those shares from the squares of the clusters'
        shares of all degrees. Unlike modularity, it keeps rising while small, tight clusters come
        apart.
        """
        total = self.degrees.sum()
        if total < _NEGLIGIBLE:
            return 0.0
        members = membership(labels, np.ones(len(labels), np.float32), labels.max() + 1)
        inside = ((members @ self.tfidf).power(2).sum(axis=1) - members @ self._own) / total
        chance = (members @ self.degrees / total) ** 2
        seen, expected = (np.append(p, 1 - p.sum()).clip(_LEAST_SHARE) for p in (inside, chance))
        return float(seen @ np.log(seen / expected))


def membership(labels: np.ndarray, weights: np.ndarray, k: int) -> sparse.csc_array:
    """Build the (k, n) matrix whose product with n rows is their weighted sum for each label."""
    return sparse.csc_array((weights, labels, np.arange(len(labels) + 1)), shape=(k, len(labels)))


def _leading_eigenpairs(graph: LinearOperator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the largest eigenvalues and their vectors by Lanczos iteration, from a fixed start."""
    random = np.random.default_rng(0)
    # The second draw is the one that SciPy itself starts from, given this seed.
    start = random.uniform(-1, 1, (2, graph.shape[0]))[1]
    # A graph of low rank needs further random vectors. Before 1.17, SciPy seeds those itself.
    seeded = {"rng": random} if "rng" in signature(eigsh).parameters else {}
    return eigsh(graph, count, which="LA", tol=_EIGENVALUE_TOLERANCE, v0=start, **seeded)


def _diagonal(values: np.ndarray) -> sparse.dia_array:
    return sparse.diags_array(values.astype(np.float32))

"""`similarity=semantic`: titles as short vectors, close when their words keep the same company.

Points and centres are small integers. Their products and sums are then exact, so no result depends
on how the titles are batched or ordered.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.vectors import features
from peakflow.titles.algorithm.vectors.graph import membership
from peakflow.titles.algorithm.vectors.space import Centers, TitleBlock, most_neighbors

_POINT_LENGTH = 127
_CENTER_LENGTH = 8192
_LEAST_PULL = 0.5
_PULL_STEPS = 255
_EMBEDDING_WEIGHT = 0.3
# A centre stands still rather than turn by less than about 0.8 degrees.
_STILL = 1 - 1e-4
_NEIGHBOR_QUANTILE = 0.8


@dataclass(frozen=True)
class SemanticSpace:
    """A title's vector is the sum of its features' vectors, each `strength * direction`.

    With an embedding model, the title's own meaning is added to the first coordinates.
    """

    features: np.ndarray
    strengths: np.ndarray
    directions: np.ndarray
    embedding_axes: np.ndarray
    embedding_mean: np.ndarray

    @classmethod
    def of(
        cls, features: np.ndarray, vectors: np.ndarray, axes: np.ndarray, mean: np.ndarray
    ) -> "SemanticSpace":
        lengths = np.linalg.norm(vectors, axis=1)
        strengths = np.rint(255 * lengths / lengths.max(initial=1e-12)).astype(np.uint8)
        return cls(features, strengths, quantize(vectors), axes, mean)

    def vectors(self, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.directions[columns] * self.strengths[columns, None].astype(np.float32)

    def with_vectors(self, vectors: np.ndarray) -> "SemanticSpace":
        return self.of(self.features, vectors, self.embedding_axes, self.embedding_mean)

    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        found, presence = features.extract(titles)
        _, here, there = np.intersect1d(found, self.features, True, return_indices=True)
        return self.project(presence[:, here], there, embeddings)

    def project(
        self, presence: sparse.csr_array, columns: np.ndarray, embeddings: np.ndarray | None
    ) -> np.ndarray:
        """Points from a 0/1 matrix of titles by the features numbered `columns`."""
        vectors = presence @ self.vectors(columns)
        telling = features.is_word_or_character(self.features[columns]) & (
            self.strengths[columns] > 0
        )
        vectors[presence @ telling == 0] = 0
        if embeddings is not None:
            meaning = project_embeddings(embeddings, self.embedding_axes, self.embedding_mean)
            vectors = unit(vectors)
            vectors[:, : meaning.shape[1]] += _EMBEDDING_WEIGHT * meaning
        return quantize(vectors)

    def similarity(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        left, right = points.astype(np.float32), others.astype(np.float32)
        products = left @ right.T
        products /= _lengths(others.astype(float)).astype(np.float32)
        products /= _lengths(left)[:, None]
        return products

    def statistics(
        self, block: TitleBlock, labels: np.ndarray, similarity: np.ndarray, k: int
    ) -> np.ndarray:
        """A mean-shift step: the weighted sum of each cluster's members."""
        pulls = np.rint(kernel_weight(similarity) * _PULL_STEPS).astype(np.int64) * block.weights
        return membership(labels, pulls, k) @ block.points.astype(np.int64)

    def move(self, centers: Centers, statistics: np.ndarray) -> Centers:
        old, new = np.array(centers), unit(statistics.astype(float))
        moves = statistics.any(axis=1) & ((unit(old.astype(float)) * new).sum(axis=1) < _STILL)
        return np.where(moves[:, None], np.rint(new * _CENTER_LENGTH), old).astype(int).tolist()

    def densest(self, points: np.ndarray, weights: np.ndarray) -> int:
        similarity = self.similarity(points, points)
        threshold = float(np.quantile(similarity[:200], _NEIGHBOR_QUANTILE))
        return most_neighbors(similarity, weights, min(threshold, 0.999))

    def can_be_center(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.any(points, axis=1)


def kernel_weight(similarity: np.ndarray) -> np.ndarray:
    """Members close to a centre pull hardest, so it climbs to where they are dense."""
    return _LEAST_PULL + similarity.clip(0)


def project_embeddings(embeddings: np.ndarray, axes: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Embeddings as unit vectors on their principal axes; zero rows stay."""
    return unit(embeddings.astype(float) @ axes - mean) * embeddings.any(axis=1, keepdims=True)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-12)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; zero rows stay."""
    return vectors / np.sqrt(np.square(vectors).sum(axis=1, keepdims=True)).clip(1e-12)


def quantize(vectors: np.ndarray) -> np.ndarray:
    """The rows' directions, as bytes."""
    return np.rint(unit(vectors) * _POINT_LENGTH).astype(np.int8)

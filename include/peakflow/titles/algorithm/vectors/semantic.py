"""`similarity=semantic`: titles as short vectors, close if their words tend to occur together.

Points and centres are small integers. Their products and sums are then exact, so no result depends
on how the titles are batched or ordered.
"""

from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.text import features
from peakflow.titles.algorithm.text.distinct import influence
from peakflow.titles.algorithm.text.languages import language_numbers
from peakflow.titles.algorithm.vectors.evidence import NO_LIMITS, Evidence
from peakflow.titles.algorithm.vectors.graph import KIND_WEIGHTS, membership
from peakflow.titles.algorithm.vectors.space import SAME_POINT, Centers, TitleBlock, most_neighbors

# A point's length: the most that fits a signed byte.
_POINT_LENGTH = 127
# A centre's length. More would be finer, but its products with points must stay exact in float32.
_CENTER_LENGTH = 8192
# A member's weight in its centre is this plus its similarity. More tends to the plain mean; less
# climbs harder towards the densest part, and neglects the rest.
_BASE_WEIGHT = 0.5
# Weights are rounded to this many steps per unit, so that sums are exact. More would be finer, and
# overflow on fewer rows.
_WEIGHT_STEPS = 255
# The weight of a title's own sentence embedding beside its words. More trusts the pretrained model
# over what the table shows.
_EMBEDDING_WEIGHT = 0.3
# A centre stays put rather than turn by less than about 0.8 degrees. A smaller angle would take
# more rounds, in which few titles move.
_STILL = 1 - 1e-4
# The closest fifth of a topic's pairs are neighbours. A higher quantile picks a representative from
# a tight knot of titles; a lower one picks an average title.
_NEIGHBOR_QUANTILE = 0.8
# That quantile is estimated from this many titles' pairs. More would be steadier and slower.
_QUANTILE_ROWS = 200
# The length of the longest feature vector: the most that fits an unsigned byte.
_MAX_STRENGTH = 255
# Formulaic titles have very long vectors, which would raise the limits of evidence. So a vector as
# long as this many features of this quantile always passes. Fewer would place more small talk.
_AMPLE_FEATURES, _STRONG = 6, 0.9
# The limits of evidence are measured on this many titles. More would be steadier and slower.
_CALIBRATION_TITLES = 5000
# Prevents a division by zero.
LEAST_DIVISOR = 1e-12


class VectorSpace:
    """Compares points that are vectors, and moves centres among them."""

    def similarity(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        left, right = points.astype(np.float32), others.astype(np.float32)
        products = left @ right.T
        products /= _lengths(others.astype(float)).astype(np.float32)
        products /= _lengths(left)[:, None]
        return products

    def statistics(
        self, block: TitleBlock, labels: np.ndarray, similarity: np.ndarray, k: int
    ) -> np.ndarray:
        """Return the weighted sum of each cluster's members, for one mean-shift step."""
        weights = np.rint(kernel_weight(similarity) * _WEIGHT_STEPS).astype(np.int64) * influence(
            block.weights
        )
        return membership(labels, weights, k) @ block.points.astype(np.int64)

    def move(self, centers: Centers, statistics: np.ndarray) -> Centers:
        old, new = np.array(centers), unit(statistics.astype(float))
        moves = statistics.any(axis=1) & ((unit(old.astype(float)) * new).sum(axis=1) < _STILL)
        return np.where(moves[:, None], as_centers(new), old).tolist()

    def densest(self, points: np.ndarray, weights: np.ndarray) -> int:
        similarity = self.similarity(points, points)
        threshold = float(np.quantile(similarity[:_QUANTILE_ROWS], _NEIGHBOR_QUANTILE))
        return most_neighbors(similarity, weights, min(threshold, SAME_POINT))

    def can_be_center(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.any(points, axis=1)


@dataclass(frozen=True)
class SemanticSpace(VectorSpace):
    """A title's vector is the sum of its features' vectors, each `strength * direction`.

    With an embedding model, the title's own embedding is added to the first coordinates.
    """

    features: np.ndarray
    strengths: np.ndarray
    directions: np.ndarray
    embedding_axes: np.ndarray
    embedding_mean: np.ndarray
    least_evidence: np.ndarray = field(default_factory=NO_LIMITS.copy)

    @classmethod
    def of(
        cls, hashes: np.ndarray, vectors: np.ndarray, axes: np.ndarray, mean: np.ndarray
    ) -> "SemanticSpace":
        """Build a space from the features' hashes and their vectors, which it rounds to bytes."""
        lengths = np.linalg.norm(vectors, axis=1)
        strengths = np.rint(_MAX_STRENGTH * lengths / lengths.max(initial=LEAST_DIVISOR)).astype(
            np.uint8
        )
        return cls(hashes, strengths, quantize(vectors), axes, mean)

    def vectors(self, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.directions[columns] * self.strengths[columns, None].astype(np.float32)

    def with_vectors(self, vectors: np.ndarray) -> "SemanticSpace":
        return self.of(self.features, vectors, self.embedding_axes, self.embedding_mean)

    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        vectors, evidence = self._read(titles)
        vectors[evidence.is_lacking(self.least_evidence)] = 0
        return self._points(vectors, embeddings)

    def without_features(self) -> "SemanticSpace":
        names = ("features", "strengths", "directions", "embedding_axes")
        return replace(self, **{name: getattr(self, name)[:0] for name in names})

    def project(self, presence: sparse.csr_array, embeddings: np.ndarray | None) -> np.ndarray:
        """Compute points from a 0/1 matrix of titles by all the features."""
        return self._points(self._sums(presence, np.arange(len(self.features))), embeddings)

    def calibrated(self, titles: list[str], spared: np.ndarray) -> "SemanticSpace":
        """Return a space that gives no point to titles with much less evidence than these.

        The titles at the `spared` indexes keep theirs.
        """
        _, evidence = self._read([titles[row] for row in spared] + titles[:_CALIBRATION_TITLES])
        ample = _AMPLE_FEATURES * float(np.quantile(self.strengths, _STRONG)) * _POINT_LENGTH
        return replace(self, least_evidence=evidence.limits(ample, len(spared)))

    def _read(self, titles: list[str]) -> tuple[np.ndarray, Evidence]:
        found, presence = features.extract(titles)
        _, here, there = np.intersect1d(found, self.features, True, return_indices=True)
        known, kinds = presence[:, here], features.kinds(found)
        vectors = self._sums(known, there)
        lengths, norms = _lengths(vectors), np.sqrt(presence @ KIND_WEIGHTS[kinds] ** 2)
        word_strengths = self.strengths[there] * (kinds[here] == features.FeatureKind.WORD)
        strongest, filled = np.zeros(len(titles)), np.diff(known.indptr) > 0
        strongest[filled] = np.maximum.reduceat(
            word_strengths[known.indices], known.indptr[:-1][filled]
        )
        is_chinese = presence @ (kinds == features.FeatureKind.CHARACTER) > 0
        return vectors, Evidence(lengths, lengths / norms.clip(1), strongest, is_chinese)

    def _sums(self, presence: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
        """Add up each title's vectors, given a 0/1 matrix of the features numbered `columns`."""
        vectors = presence @ self.vectors(columns)
        meaningful = features.is_word_or_character(self.features[columns]) & (
            self.strengths[columns] > 0
        )
        vectors[presence @ meaningful == 0] = 0
        return vectors

    def _points(self, vectors: np.ndarray, embeddings: np.ndarray | None) -> np.ndarray:
        if embeddings is not None:
            embedded = project_embeddings(embeddings, self.embedding_axes, self.embedding_mean)
            vectors = unit(vectors)
            vectors[:, : embedded.shape[1]] += _EMBEDDING_WEIGHT * embedded
        return quantize(vectors)


@dataclass(frozen=True)
class MultilingualSpace(VectorSpace):
    """The spaces of a table's languages, side by side. A point is zero outside its language's.

    In one graph, the gap between the languages would outweigh every topic.
    """

    spaces: dict[str, SemanticSpace]  # by script, the commonest first

    @property
    def coordinates(self) -> list[slice]:
        widths = (space.directions.shape[1] for space in self.spaces.values())
        return [slice(*bounds) for bounds in pairwise(accumulate(widths, initial=0))]

    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        numbers, coordinates = language_numbers(titles, list(self.spaces)), self.coordinates
        points = np.zeros((len(titles), coordinates[-1].stop), np.int8)
        for number, space in enumerate(self.spaces.values()):
            rows = np.flatnonzero(numbers == number)
            points[rows, coordinates[number]] = space.encode([titles[row] for row in rows], None)
        return points

    def without_features(self) -> "MultilingualSpace":
        return MultilingualSpace({key: own.without_features() for key, own in self.spaces.items()})

    def similarity(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Compare within each language, since in formats 2 and 3 a centre may lie in several."""
        cosines = super().similarity
        return np.sum([cosines(points[:, own], others[:, own]) for own in self.coordinates], axis=0)


def as_centers(directions: np.ndarray) -> np.ndarray:
    """Round unit vectors to the integers that centres are made of."""
    return np.rint(directions * _CENTER_LENGTH).astype(int)


def kernel_weight(similarity: np.ndarray) -> np.ndarray:
    """Weight members by similarity to their centre, so that it moves to where they are dense."""
    return _BASE_WEIGHT + similarity.clip(0)


def project_embeddings(embeddings: np.ndarray, axes: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Project embeddings on their principal axes, as unit vectors. Zero rows stay zero."""
    return unit(embeddings.astype(float) @ axes - mean) * embeddings.any(axis=1, keepdims=True)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(LEAST_DIVISOR)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. Zero rows stay zero."""
    return vectors / np.sqrt(np.square(vectors).sum(axis=1, keepdims=True)).clip(LEAST_DIVISOR)


def quantize(vectors: np.ndarray) -> np.ndarray:
    """Round each row's direction to signed bytes."""
    return np.rint(unit(vectors) * _POINT_LENGTH).astype(np.int8)

"""Put titles into the user's sections with a linear classifier, which is trained on the examples.

It is a ridge regression on a title's TF-IDF features, which work best with many examples, and on
its point in a semantic space, which generalises from few. Each night trains it anew, so it cannot
drift.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from peakflow.titles.algorithm.text import features
from peakflow.titles.algorithm.text.languages import find_languages, language_numbers
from peakflow.titles.algorithm.vectors.graph import KIND_WEIGHTS, membership
from peakflow.titles.algorithm.vectors.seeding import nearest, trial_centers
from peakflow.titles.algorithm.vectors.semantic import (
    MultilingualSpace,
    SemanticSpace,
    VectorSpace,
    quantize,
    unit,
)
from peakflow.titles.algorithm.vectors.space import NO_TOPIC
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding

# The weight of a title's point beside its features. More suits few examples, and less suits many.
_POINT_WEIGHT = 0.7
# The most weights, for all features and sections. More would make the model large.
_MOST_WEIGHTS = 3_000_000
# The table is clustered into one subject per two examples. The subjects outnumber the sections by
# at least the first number, and at most the second.
_FEWEST_SPARE_SUBJECTS, _MOST_SPARE_SUBJECTS = 6, 40
# A subject needs this mean score in some section, times the cube root of a section's examples,
# since scores grow with those. More leaves more parts of a section as topics of their own.
_LEAST_SCORE = 0.04


@dataclass(frozen=True)
class SectionClassifier:
    space: SemanticSpace
    languages: np.ndarray
    means: np.ndarray  # each language's mean point, which says nothing about a section
    features: np.ndarray
    idf: np.ndarray
    weights: np.ndarray  # for the features and then the point's coordinates, by section
    subjects: np.ndarray  # the centres of the table's clusters
    is_covered: np.ndarray  # by subject: whether its titles belong in sections

    @classmethod
    def fit(
        cls, titles: list[str], embeddings: np.ndarray | None, sections: np.ndarray, k: int | None
    ) -> "SectionClassifier":
        """Train on segmented titles. The last are the examples, with their `sections`' numbers.

        With a given `k`, enough subjects are left uncovered for the topics that are not sections.
        """
        count, first = sections.max() + 1, len(titles) - len(sections)
        spare = int(
            np.clip(len(sections) // 2 - count, _FEWEST_SPARE_SUBJECTS, _MOST_SPARE_SUBJECTS)
        )
        wanted = max(count + spare, k or 0)
        spectral = SpectralEmbedding(titles, np.ones(len(titles)), embeddings, wanted)
        space, points = spectral.space(count + _FEWEST_SPARE_SUBJECTS)
        vectors, languages = unit(points.astype(np.float32)), find_languages(titles)
        numbers = language_numbers(titles, languages)
        means = membership(numbers, 1 / np.bincount(numbers)[numbers], len(languages))
        means = means @ _with_embeddings(vectors, embeddings)
        found, presence = features.extract(titles)
        counts = presence.sum(axis=0)
        in_examples = np.unique(presence[first:].indices)
        commonest = np.argsort(-counts[in_examples], kind="stable")[: _MOST_WEIGHTS // count]
        kept = np.sort(in_examples[commonest])
        idf = KIND_WEIGHTS[features.kinds(found[kept])] * (1 + np.log(len(titles) / counts[kept]))
        placed = vectors[:first][vectors[:first].any(axis=1)]
        subjects = (
            trial_centers(placed, np.ones(len(placed)), wanted, 0) if len(placed) else vectors[:1]
        )
        model = cls(space, np.array(languages), means, found[kept], idf, idf, subjects, idf)
        inputs = model._inputs(titles, _with_embeddings(vectors, embeddings))
        ridge = Ridge(fit_intercept=False, solver="sparse_cg")
        ridge.fit(inputs[first:], np.eye(count)[sections])
        weights = ridge.coef_.reshape(count, -1).T.astype(np.float32)

        labels = nearest(vectors, subjects)[0]
        has_point = vectors.any(axis=1).astype(float)
        members = membership(labels[:first], has_point[:first], len(subjects))
        sizes = members.sum(axis=1)
        scores = (members @ (inputs[:first] @ weights)).max(axis=1) / sizes.clip(1)
        scores /= _LEAST_SCORE * np.cbrt(len(sections) / count)
        # A subject is covered if it scores well, or if it holds half of its share of the examples.
        examples = np.bincount(labels[first:], has_point[first:], len(subjects))
        cover = np.maximum(scores, 2 * examples / (len(sections) * sizes.clip(1) / first))
        is_covered = (cover >= 1) | (k == count)
        is_covered[np.argsort(cover, kind="stable")[: (k or count) - count]] = False
        return replace(model, weights=weights, is_covered=is_covered)

    def classify(
        self, titles: list[str], embeddings: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each segmented title's section or NO_TOPIC, and its unit vector."""
        vectors = unit(self.space.encode(titles, embeddings).astype(np.float32))
        scores = self._inputs(titles, _with_embeddings(vectors, embeddings)) @ self.weights
        is_covered = self.is_covered[nearest(vectors, self.subjects)[0]] | ~vectors.any(axis=1)
        return np.where(is_covered & scores.any(axis=1), scores.argmax(axis=1), NO_TOPIC), vectors

    def _inputs(self, titles: list[str], vectors: np.ndarray) -> sparse.csr_array:
        found, presence = features.extract(titles)
        _, here, there = np.intersect1d(found, self.features, True, return_indices=True)
        # A feature that no example has still counts in a title's length, as a rare one would.
        idf = KIND_WEIGHTS[features.kinds(found)] * np.median(self.idf)
        idf[here] = self.idf[there]
        columns = sparse.csr_array((self.idf[there], (here, there)), (len(found), len(self.idf)))
        tfidf = (presence @ columns).multiply(1 / np.sqrt(presence @ idf**2).clip(1)[:, None])
        centered = unit(vectors - self.means[language_numbers(titles, self.languages.tolist())])
        dense = _POINT_WEIGHT * centered * vectors.any(axis=1, keepdims=True)
        return sparse.hstack([tfidf, sparse.csr_array(dense)], "csr", np.float32)


def _with_embeddings(vectors: np.ndarray, embeddings: np.ndarray | None) -> np.ndarray:
    """Add whole embeddings to the points, which keep little of them in a small table."""
    return vectors if embeddings is None else np.hstack([vectors, 2 * unit(embeddings / 1.0)])


@dataclass(frozen=True)
class SectionSpace(VectorSpace):
    """A space in which the K-means rounds cannot take a title out of its section.

    A section's title lies mostly on that section's own axis. Any other title has coordinates only
    in the space of the `others`.
    """

    classifier: SectionClassifier
    others: SemanticSpace | MultilingualSpace

    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        sections, vectors = self.classifier.classify(titles, embeddings)
        axes = np.equal.outer(sections, np.arange(self.classifier.weights.shape[1]))
        has_section = axes.any(axis=1, keepdims=True)
        own = quantize(np.hstack([2 * axes, vectors * has_section]))
        return np.hstack([own, self.others.encode(titles, embeddings) * ~has_section])

    def without_features(self) -> "SectionSpace":
        none = np.zeros(0)
        space = self.classifier.space.without_features()
        light = replace(self.classifier, space=space, features=none, idf=none, weights=none)
        return SectionSpace(light, self.others.without_features())

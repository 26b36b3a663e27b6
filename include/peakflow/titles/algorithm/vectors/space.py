"""The interface between the K-means rounds and a measure of similarity."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

# One entry per topic, as JSON holds it: a list of integers (semantic) or a title's words (terms).
Centers = list[Any]

NO_TOPIC = -1
# Two points with at least this cosine are the same, apart from rounding.
SAME_POINT = 0.999
# A cluster is isolated if no part of it has this cosine with a part of another. A higher value
# protects more small topics, and more mere fragments of large ones.
ISOLATION_COSINE = 0.5

# The titles that are compared with all centres at once. More would save calls and cost memory.
_ROWS_AT_ONCE = 2048
# Similarities are rounded to this many steps before they are summed, so that the order of the sum
# cannot break a tie.
_SIMILARITY_STEPS = 1e6


@dataclass(frozen=True)
class TitleBlock:
    """Distinct titles, as a space has encoded them."""

    points: np.ndarray
    weights: np.ndarray
    priorities: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "TitleBlock":
        return TitleBlock(self.points[rows], self.weights[rows], self.priorities[rows])


class Statistics(Protocol):
    """The sufficient statistics for the next centres. Their sums are exact in any order."""

    def __add__(self, other: Self) -> Self: ...


class SimilaritySpace(Protocol):
    """A way to encode titles as points, to compare them and to move centres among them."""

    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        """Return one point for each segmented title."""

    def without_features(self) -> Self:
        """Return a copy that cannot encode titles, and so is small enough to send quickly."""

    def similarity(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return all cosines between two sets of points. No value depends on the other rows."""

    def statistics(
        self, block: TitleBlock, labels: np.ndarray, similarity: np.ndarray, k: int
    ) -> Any:
        """Compute the Statistics of titles that have a topic."""

    def move(self, centers: Centers, statistics: Any) -> Centers:
        """Move each centre towards the densest part of its cluster."""

    def densest(self, points: np.ndarray, weights: np.ndarray) -> int:
        """Return the index of the cluster's member that has most neighbours."""

    def can_be_center(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Mark the titles that may become centres."""


def assign(
    space: SimilaritySpace, points: np.ndarray, centers: Centers
) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's most similar centre and the similarity, or NO_TOPIC if that is zero."""
    labels, best = np.full(len(points), NO_TOPIC), np.zeros(len(points))
    if centers:
        others = np.array(centers)
        for start in range(0, len(points), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            similarity = space.similarity(points[rows], others)
            labels[rows] = similarity.argmax(axis=1)
            best[rows] = similarity[np.arange(len(similarity)), labels[rows]]
    return np.where(best != 0, labels, NO_TOPIC), best.clip(0, 1)


def most_neighbors(similarity: np.ndarray, weights: np.ndarray, threshold: float) -> int:
    """Return the row with most neighbours. Ties go to the most similar to all, then the first."""
    neighbors = ((similarity >= threshold) * weights).sum(axis=1)
    closeness = (np.rint(similarity * _SIMILARITY_STEPS) * weights).sum(axis=1)
    return int(np.lexsort((-closeness, -neighbors))[0])

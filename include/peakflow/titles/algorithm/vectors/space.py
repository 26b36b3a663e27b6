"""What the loop needs from a measure of similarity."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

# One entry a topic, as JSON holds it: a list of integers (semantic) or a title's words (terms).
Centers = list[Any]

NO_TOPIC = -1
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class TitleBlock:
    """Distinct titles, as a space has encoded them."""

    points: np.ndarray
    weights: np.ndarray
    priorities: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "TitleBlock":
        return TitleBlock(self.points[rows], self.weights[rows], self.priorities[rows])


class Statistics(Protocol):
    """What some titles say about the next centres. Sums are exact, in any order and grouping."""

    def __add__(self, other: Self) -> Self: ...


class SimilaritySpace(Protocol):
    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        """One point for each segmented title."""

    def similarity(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """All cosines between two sets of points. No value depends on the other rows."""

    def statistics(
        self, block: TitleBlock, labels: np.ndarray, similarity: np.ndarray, k: int
    ) -> Any:
        """The Evidence of titles that have a topic."""

    def move(self, centers: Centers, statistics: Any) -> Centers:
        """Each centre, moved towards the densest part of its cluster."""

    def densest(self, points: np.ndarray, weights: np.ndarray) -> int:
        """The member of one cluster that has most neighbours."""

    def can_be_center(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Which titles may become centres."""


def assign(
    space: SimilaritySpace, points: np.ndarray, centers: Centers
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's most similar centre and that similarity; NO_TOPIC if it shares nothing."""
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
    """The row with most neighbours. Ties go to the most similar to all, then to the first."""
    neighbors = ((similarity >= threshold) * weights).sum(axis=1)
    closeness = (np.rint(similarity * 1e6) * weights).sum(axis=1)
    return int(np.lexsort((-closeness, -neighbors))[0])

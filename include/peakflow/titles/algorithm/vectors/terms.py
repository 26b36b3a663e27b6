"""`similarity=terms`: the cosine of term counts, with the best window of a longer title."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.text.distinct import SAMPLE_CAP, first_of_each
from peakflow.titles.algorithm.vectors.space import Centers, TitleBlock, most_neighbors

# A title this many times as long as another is compared by its best window. A lower ratio finds
# more titles inside longer ones, and compares more windows.
_WINDOW_RATIO = 1.5
# The members that decide a centre. More would be steadier, in quadratic time.
_MOST_MEMBERS = 1000
# A cosine that equals the threshold must count, even if it was rounded down.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class CappedMembers:
    """Up to `cap` members of each cluster, so that density is never quadratic in its size."""

    block: TitleBlock
    labels: np.ndarray
    cap: int

    def capped(self) -> "CappedMembers":
        kept = first_of_each(self.labels, self.block.priorities, self.cap)
        return CappedMembers(self.block[kept], self.labels[kept], self.cap)

    def __add__(self, other: "CappedMembers") -> "CappedMembers":
        block = TitleBlock(
            np.append(self.block.points, other.block.points),
            np.append(self.block.weights, other.block.weights),
            np.append(self.block.priorities, other.block.priorities),
        )
        return CappedMembers(block, np.append(self.labels, other.labels), self.cap).capped()


@dataclass(frozen=True)
class TermSpace:
    """A point is a title's words, joined by spaces; a centre is one of the points."""

    density_threshold: float

    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        return np.array(titles, dtype=object)

    def without_features(self) -> "TermSpace":
        return self

    def similarity(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        numbers: dict[str, int] = {}
        left, right = _Terms(points, numbers), _Terms(others, numbers)
        width = len(numbers)
        similarity = _cosines(left.counts(width), right.counts(width))
        _compare_windows(similarity, left, right, width)
        _compare_windows(similarity.T, right, left, width)
        return similarity

    def statistics(
        self, block: TitleBlock, labels: np.ndarray, similarity: np.ndarray, k: int
    ) -> CappedMembers:
        return CappedMembers(block, labels, min(_MOST_MEMBERS, SAMPLE_CAP // max(k, 1))).capped()

    def move(self, centers: Centers, statistics: CappedMembers) -> Centers:
        moved = list(centers)
        for label in np.unique(statistics.labels):
            members = statistics.block[statistics.labels == label]
            moved[label] = members.points[self.densest(members.points, members.weights)]
        return moved

    def densest(self, points: np.ndarray, weights: np.ndarray) -> int:
        order = np.argsort(points, kind="stable")
        similarity = self.similarity(points[order], points[order])
        return int(
            order[most_neighbors(similarity, weights[order], self.density_threshold - _ROUNDING)]
        )

    def can_be_center(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Mark the titles that share a term with another row."""
        terms = [set(point.split()) for point in points]
        counts = Counter(term for title in terms for term in title)
        shares = [any(counts[term] > 1 for term in title) for title in terms]
        return np.array(shares, bool) | ((weights > 1) & (points != ""))


class _Terms:
    """Titles as one array of term numbers."""

    def __init__(self, titles: np.ndarray, numbers: dict[str, int]) -> None:
        words = [title.split() for title in titles.tolist()]
        self.terms = np.array([numbers.setdefault(w, len(numbers)) for t in words for w in t], int)
        self.lengths = np.array([len(title) for title in words], int)
        self.starts = np.cumsum(self.lengths) - self.lengths

    def counts(self, width: int) -> sparse.csr_array:
        return _count(self.terms, np.append(self.starts, len(self.terms)), width)

    def windows(self, starts: np.ndarray, length: int, width: int) -> sparse.csr_array:
        terms = self.terms[starts[:, None] + np.arange(length)].ravel()
        return _count(terms, np.arange(len(starts) + 1) * length, width)


def _count(terms: np.ndarray, bounds: np.ndarray, width: int) -> sparse.csr_array:
    shape = (len(bounds) - 1, width)
    counts = sparse.csr_array((np.ones(len(terms)), terms, bounds), shape=shape, copy=True)
    counts.sum_duplicates()
    return counts


def _cosines(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    squares = np.outer(left.power(2).sum(axis=1), right.power(2).sum(axis=1))
    return (left @ right.T).toarray() / np.sqrt(squares.clip(1))


def _compare_windows(similarity: np.ndarray, long: _Terms, short: _Terms, width: int) -> None:
    """Where a row's title is much longer than a column's, store the cosine of its best window."""
    for length in np.unique(short.lengths[short.lengths > 0]):
        columns = np.flatnonzero(short.lengths == length)
        rows = np.flatnonzero(long.lengths >= _WINDOW_RATIO * length)
        rows = rows[similarity[np.ix_(rows, columns)].any(axis=1)]
        if len(rows):
            counts = long.lengths[rows] - length + 1
            firsts = np.cumsum(counts) - counts
            starts = np.repeat(long.starts[rows] - firsts, counts) + np.arange(counts.sum())
            cosines = _cosines(
                long.windows(starts, length, width),
                short.windows(short.starts[columns], length, width),
            )
            similarity[np.ix_(rows, columns)] = np.maximum.reduceat(cosines, firsts)

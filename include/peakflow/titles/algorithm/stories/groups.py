"""Merge titles into groups by centroid linkage. A round's cost is linear in the titles."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.stories.similarity import ALIKE, Centroids
from peakflow.titles.algorithm.stories.terms import Kind, TitleTerms, kinds

NO_STORY = -1
# A place has this many times the fame of a name as common, which may be a mere unknown word.
PLACE_FAME = 2.0

# The bar for a merge starts here and falls by this factor a round, so close pairs merge first. A
# slower fall follows exact linkage more closely, in more rounds.
_FIRST_BAR, _FALL = 0.6, 0.85
# A round can halve the groups, so this many are enough for any story.
_MOST_ROUNDS = 20
# A partner with this many times a group's titles hardly moves when the group joins it.
_MUCH_LARGER = 2


@dataclass(frozen=True)
class Groups:
    """Groups of titles, as sums over their titles. A single title is a group of one."""

    terms: np.ndarray
    fame: np.ndarray  # by term: its claim to be a group's main name, or 0
    counts: sparse.csr_array  # the titles that have each term
    embeddings: np.ndarray  # the sum of the titles' unit vectors; no columns without a model
    sizes: np.ndarray

    @classmethod
    def of(cls, titles: TitleTerms, fame: np.ndarray, embeddings: np.ndarray | None) -> "Groups":
        """Make each title a group."""
        count = len(titles)
        vectors = (np.zeros((count, 0)) if embeddings is None else embeddings).astype(np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
        return cls(titles.terms, fame, titles.presence, vectors / lengths, np.ones(count))

    @classmethod
    def of_pool(cls, titles: TitleTerms, embeddings: np.ndarray | None) -> "Groups":
        """Like `of`, for all titles. A name must recur: one unknown word may be a slip."""
        counts, kind = titles.presence.sum(axis=0), kinds(titles.terms)
        fame = np.where(kind == Kind.NAME, np.log(counts.clip(1)), 0)
        return cls.of(
            titles, np.where(kind == Kind.PLACE, PLACE_FAME * np.log1p(counts), fame), embeddings
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def merged(self, labels: np.ndarray, count: int = 0) -> "Groups":
        """Add up the groups of each label, into at least `count`. A negative label is none."""
        kept = np.flatnonzero(labels >= 0).astype(np.int32)
        members = sparse.csr_array(
            (np.ones(len(kept), np.float32), (labels[kept].astype(np.int32), kept)),
            (max(labels.max(initial=-1) + 1, count), len(self)),
        )
        counts = (members @ self.counts).sorted_indices()
        return Groups(
            self.terms, self.fame, counts, members @ self.embeddings, members @ self.sizes
        )

    def without_unused_terms(self) -> "Groups":
        used = np.unique(self.counts.indices)
        terms, fame = self.terms[used], self.fame[used]
        return replace(self, terms=terms, fame=fame, counts=self.counts[:, used])

    @cached_property
    def shares(self) -> sparse.csr_array:
        shares = self.counts.copy()
        shares.data /= np.repeat(self.sizes, np.diff(shares.indptr))
        return shares

    @cached_property
    def centroids(self) -> Centroids:
        means = self.embeddings / self.sizes[:, None].astype(np.float32)
        return Centroids.of(self.terms, self.fame, self.shares, means)


def link(titles: Groups) -> np.ndarray:
    """Merge groups while any two are alike, and return each title's label."""
    groups, labels = titles, np.arange(len(titles))
    partners, similarities = np.zeros(len(titles), int), np.zeros(len(titles))
    stale = np.ones(len(titles), bool)
    for number in range(_MOST_ROUNDS):
        rows = np.flatnonzero(stale)
        partners[rows], similarities[rows] = groups.centroids.nearest(groups.centroids, rows, ALIKE)
        if similarities.max(initial=0) < ALIKE:
            break
        bar = max(_FIRST_BAR * _FALL**number, ALIKE)
        _, first, merged = np.unique(_paired(partners, similarities, groups.sizes, bar), True, True)
        # A group keeps its partner while neither changes. One that has changed looks anew.
        has_changed = np.bincount(merged) > 1
        partners, similarities = merged[partners[first]], similarities[first]
        stale = has_changed | (has_changed[partners] & (similarities >= ALIKE))
        groups, labels = groups.merged(merged), merged[labels]
    return labels


def _paired(
    partners: np.ndarray, similarities: np.ndarray, sizes: np.ndarray, bar: float
) -> np.ndarray:
    """Pair groups with their partners, closest first, and return each one's new label.

    A group whose partner is taken may follow it if the two are near-copies, or if the partner is
    so much larger that it will hardly move. Otherwise a large story would gain one title a round.
    """
    labels, is_taken = list(range(len(partners))), [False] * len(partners)
    order = np.argsort(-similarities, kind="stable")[: np.sum(similarities >= bar)]
    may_follow = (similarities >= _FIRST_BAR) | (sizes[partners] >= _MUCH_LARGER * sizes)
    for one, other, follows in np.c_[order, partners[order], may_follow[order]].tolist():
        if not is_taken[one] and (follows or not is_taken[other]):
            labels[one], is_taken[one], is_taken[other] = labels[other], True, True
    return np.array(labels)

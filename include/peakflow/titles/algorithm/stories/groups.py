"""Hold groups of titles as sums, and find similar groups without comparing all pairs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.stories.terms import Kind, Vocabulary, Words, on_terms, read_terms
from peakflow.titles.algorithm.vectors.semantic import unit

NO_STORY = -1

# The index keeps this many groups for each word. More find weaker partners, and take longer.
_GROUPS_PER_WORD = 16
# The candidates of a group, and their least cosine. More or weaker ones are seldom its partner.
_CANDIDATES, _LEAST_COSINE = 3, 0.08


@dataclass(frozen=True)
class Groups:
    """Groups of titles. A single title is a group of one."""

    vocabulary: Vocabulary
    counts: sparse.csr_array  # by group and term: the titles that have the term
    embeddings: np.ndarray  # the sum of the titles' unit vectors; no columns without a model
    sizes: np.ndarray

    @classmethod
    def of(
        cls, words: Words, embeddings: np.ndarray | None = None, feed: Vocabulary | None = None
    ) -> "Groups":
        """Make each title a group. The terms are counted in these titles, or taken from `feed`."""
        terms, presence = read_terms(words)
        vocabulary = feed.of(terms) if feed else Vocabulary(terms, presence.sum(axis=0), len(words))
        vectors = np.zeros((len(words), 0)) if embeddings is None else embeddings
        return cls(vocabulary, presence, unit(vectors.astype(np.float32)), np.ones(len(words)))

    def __len__(self) -> int:
        return len(self.sizes)

    def merged(self, labels: np.ndarray, count: int = 0) -> "Groups":
        """Add up the groups of each label, into at least `count`. A negative label is left out."""
        kept = np.flatnonzero(labels >= 0).astype(np.int32)
        members = sparse.csr_array(
            (np.ones(len(kept), np.float32), (labels[kept].astype(np.int32), kept)),
            (max(labels.max(initial=-1) + 1, count), len(self)),
        )
        counts = (members @ self.counts).sorted_indices()
        return Groups(self.vocabulary, counts, members @ self.embeddings, members @ self.sizes)

    def where(self, is_kept: np.ndarray) -> "Groups":
        """Return the marked groups."""
        return self.merged(np.where(is_kept, np.cumsum(is_kept) - 1, NO_STORY))

    def compact(self) -> "Groups":
        """Drop the terms that no group has and that the feed has once, as unknown terms count."""
        old = self.vocabulary
        kept = np.union1d(self.counts.indices, np.flatnonzero(old.counts > 1))
        return replace(self, vocabulary=old.of(old.terms[kept]), counts=self.counts[:, kept])

    def in_columns_of(self, other: "Groups", matrix: sparse.csr_array) -> sparse.csr_array:
        """Move a matrix from the columns of these groups' terms to those of the other groups'."""
        own, theirs = self.vocabulary, other.vocabulary
        return matrix if own is theirs else on_terms(matrix, own.terms, theirs.terms)

    @cached_property
    def vectors(self) -> sparse.csr_array:
        """Return each group's unit TF-IDF vector of whole words."""
        vectors, terms = self.counts.copy(), self.vocabulary
        weights = -np.log(terms.rates, dtype=np.float32) * (terms.kinds != Kind.PIECE)
        vectors.data *= weights[vectors.indices]
        vectors.eliminate_zeros()
        lengths = np.sqrt(vectors.power(2) @ np.ones(len(weights)))
        vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
        return vectors

    @cached_property
    def lengths(self) -> np.ndarray:
        """Return the length of each group's mean title under each weighting of the terms."""
        return np.sqrt(self.counts.power(2) @ self.vocabulary.weightings) / self.sizes[:, None]

    @cached_property
    def words(self) -> np.ndarray:
        """Return the mean number of words in each group's titles."""
        return self.counts @ (self.vocabulary.kinds != Kind.PIECE) / self.sizes

    def candidates(self, other: "Groups", rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Pair some rows of `other` with the few groups here that are most like them.

        Return each pair's row, its group here and their cosine, which the index may understate.
        A row's better pairs come first.
        """
        cosines = other.in_columns_of(self, other.vectors[rows]) @ self._index
        cosines.data[cosines.data < _LEAST_COSINE] = 0
        if other is self:
            cosines.data[cosines.indices == np.repeat(rows, np.diff(cosines.indptr))] = 0
        cosines.eliminate_zeros()
        found, starts = [], cosines.indptr[:-1][np.diff(cosines.indptr) > 0]
        own = np.repeat(rows, np.diff(cosines.indptr))
        left, lengths = cosines.data.copy(), np.diff(starts, append=cosines.nnz)
        for _ in range(_CANDIDATES):
            is_largest = left == np.repeat(np.maximum.reduceat(left, starts), lengths)
            largest = np.flatnonzero(is_largest)
            first = largest[np.searchsorted(largest, starts)]
            found.append(first[left[first] > 0])
            left[first] = 0
        at = np.concatenate(found)
        return own[at], cosines.indices[at], cosines.data[at]

    @cached_property
    def _index(self) -> sparse.csr_array:
        """Return an inverted index that keeps, for each word, the groups where it weighs most."""
        index = self.vectors.T.tocsr()
        terms = np.repeat(np.arange(index.shape[0]), np.diff(index.indptr))
        order = np.argsort(terms - index.data / 2, kind="stable")
        index.data[order[np.arange(len(order)) - index.indptr[terms] >= _GROUPS_PER_WORD]] = 0
        index.eliminate_zeros()
        return index

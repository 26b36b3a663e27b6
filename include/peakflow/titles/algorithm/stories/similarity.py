"""Compare titles, or groups of them, without comparing all pairs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.stories.terms import Kind, kinds

# From this similarity, two titles or groups may be about one event. More cuts a large story into
# its episodes; less joins the stories of one company or country.
ALIKE = 0.22

# The weight of each Kind. There is no IDF: it would take most from the words of the largest story.
_WEIGHTS = np.array([0.5, 0.5, 0.75, 1.0, 0.9, 1.0])
# A group is named if this share of its titles have one name, or any places. Two named groups are
# two events, whatever else they share, unless one gives the other's main name the second weight.
_NAMED, _MENTIONED, _NO_NAME = 0.6, 0.02, 0
# With an embedding model, the similarity moves by this weight times the difference between the
# embeddings' mean cosine and the one that speaks neither for nor against one event.
_EMBEDDING_WEIGHT, _NEUTRAL_COSINE = 0.5, 0.2

# The groups that are kept for each term. More find weaker partners, at a cost in proportion.
_LEADERS = 16
# The candidates that are tried, best first, until one is alike. Names may rule out the first.
_TRIES = 3
# The groups whose partners are sought at once. More would save calls and cost memory.
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Centroids:
    """One row for each title or group of titles."""

    terms: np.ndarray
    words: sparse.csr_array  # unit vectors
    main_names: np.ndarray  # each row's chief name or place as a term, or _NO_NAME
    embeddings: np.ndarray  # the means of unit vectors; no columns without an embedding model

    @classmethod
    def of(
        cls, terms: np.ndarray, fame: np.ndarray, shares: sparse.csr_array, embeddings: np.ndarray
    ) -> "Centroids":
        """`shares` holds, for each row, the share of its titles that have each term."""
        is_place = kinds(terms) == Kind.PLACE
        names = shares.copy()
        is_placed = np.repeat(shares @ is_place >= _NAMED, np.diff(names.indptr))
        names.data *= (names.data >= _NAMED) | (is_placed & is_place[names.indices])
        names.data *= fame[names.indices]
        columns, is_named = _pop_largest(names)
        main_names = np.append(terms, _NO_NAME)[np.where(is_named, columns, -1)]
        return cls(terms, _unit_rows(shares, _WEIGHTS[kinds(terms)]), main_names, embeddings)

    def nearest(
        self, other: "Centroids", rows: np.ndarray, least: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return, for some of the rows of `other`, the most similar row here and the similarity.

        That is below `least` if none reaches it. A row is not compared with itself.
        """
        other = other if other is self else other.on(self.terms)
        best, similarities = np.zeros(len(rows), int), np.zeros(len(rows))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            at = np.arange(start, min(start + _ROWS_AT_ONCE, len(rows)))
            bounds = other.words[rows[at]] @ self._leaders
            if other is self:
                bounds.data[bounds.indices == np.repeat(rows[at], np.diff(bounds.indptr))] = 0
            for _ in range(_TRIES):
                columns, has_one = _pop_largest(bounds)
                tried = at[has_one]
                best[tried] = columns[has_one]
                similarities[tried] = self.similarity(best[tried], other, rows[tried])
                is_open = has_one & (similarities[at] < least)
                at, bounds = at[is_open], bounds[is_open]
        return best, similarities

    def similarity(self, rows: np.ndarray, other: "Centroids", others: np.ndarray) -> np.ndarray:
        """Compare rows pair by pair. Both sides must have the same terms."""
        similarities = row_products(other.words[others], self.words, rows)
        if self.embeddings.size and other.embeddings.size:
            cosines = (self.embeddings[rows] * other.embeddings[others]).sum(axis=1)
            similarities += _EMBEDDING_WEIGHT * (cosines - _NEUTRAL_COSINE)
        ours, theirs = self.main_names[rows], other.main_names[others]
        at = np.flatnonzero((ours != theirs) & (ours != _NO_NAME) & (theirs != _NO_NAME))
        similarities[at] *= self._mention(rows[at], theirs[at]) | other._mention(
            others[at], ours[at]
        )
        return similarities

    def on(self, terms: np.ndarray) -> "Centroids":
        """Return the same rows with other terms for columns. No cosine changes."""
        return replace(self, terms=terms, words=on_terms(self.words, self.terms, terms))

    def _mention(self, rows: np.ndarray, names: np.ndarray) -> np.ndarray:
        weights, columns = np.zeros(len(rows)), columns_of(names, self.terms)
        if (is_known := columns >= 0).any():
            weights[is_known] = self.words[rows[is_known], columns[is_known]]
        return weights >= _MENTIONED

    @cached_property
    def _leaders(self) -> sparse.csr_array:
        """Terms by rows, with only each term's heaviest rows."""
        columns = self.words.T.tocsr()
        terms = np.repeat(np.arange(columns.shape[0]), np.diff(columns.indptr))
        order = np.argsort(terms - columns.data / 2, kind="stable")
        columns.data[order[np.arange(len(order)) - columns.indptr[terms] >= _LEADERS]] = 0
        columns.eliminate_zeros()
        return columns


def columns_of(terms: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return each term's place in a sorted list, or -1."""
    places = np.searchsorted(among, terms)
    return np.where(np.append(among, -1)[places] == terms, places, -1)


def on_terms(matrix: sparse.csr_array, old: np.ndarray, new: np.ndarray) -> sparse.csr_array:
    """Move a matrix's columns from one sorted list of terms to another. Missing terms are lost."""
    places = columns_of(old, new)
    is_known = places >= 0
    kept = matrix[:, is_known]
    layout = kept.data, places[is_known].astype(kept.indices.dtype)[kept.indices], kept.indptr
    return sparse.csr_array(layout, shape=(matrix.shape[0], len(new)))


def row_products(left: sparse.csr_array, right: sparse.csr_array, at: np.ndarray) -> np.ndarray:
    """Multiply each row of `left` by the row `at` of `right`, which may be much the longer."""
    if not left.nnz:
        return np.zeros(len(at))
    rows = np.repeat(np.arange(len(at)), np.diff(left.indptr))
    return np.bincount(rows, left.data * right[at[rows], left.indices], len(at))


def _unit_rows(shares: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Each row keeps its terms' order, so that no sum depends on the other rows of its batch."""
    rows = shares.copy()
    rows.data *= weights[rows.indices]
    rows.eliminate_zeros()
    rows.data /= np.repeat(np.sqrt(rows.power(2) @ np.ones(len(weights))), np.diff(rows.indptr))
    return rows


def _pop_largest(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Zero each row's largest value. Return its column, and whether the row had a positive one."""
    columns, values = np.zeros(matrix.shape[0], int), np.zeros(matrix.shape[0])
    lengths = np.diff(matrix.indptr)
    if matrix.nnz:
        values[lengths > 0] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][lengths > 0])
        largest = np.flatnonzero(matrix.data == np.repeat(values, lengths))
        places = largest[np.searchsorted(largest, matrix.indptr[:-1][lengths > 0])]
        columns[lengths > 0], matrix.data[places] = matrix.indices[places], 0
    return columns, values > 0

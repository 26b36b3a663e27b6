"""Average linkage on sparse unit vectors, without comparing all pairs.

The mean cosine between two clusters is the dot product of their mean vectors. A cluster is compared
only with the few that lead one of its features, so a round's cost is linear in the titles.
"""

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.vectors.graph import membership

# The clusters that are kept for each feature. More find weaker partners, at a cost in proportion.
_LEADERS = 24
# The bar for a merge starts here and falls by this factor a round, so close pairs merge first. A
# slower fall follows exact average linkage more closely, in more rounds.
_FIRST_BAR, _FALL = 0.6, 0.8
# A round can halve the clusters, so this many are enough for any story.
_MOST_ROUNDS = 40
# The clusters whose partners are sought at once. More would save calls and cost memory.
_ROWS_AT_ONCE = 4096


def average_linkage(vectors: sparse.csr_array, cut: float) -> np.ndarray:
    """Merge clusters while any two have a mean cosine of `cut`, and return the rows' labels."""
    labels = np.arange(vectors.shape[0])
    for number in range(_MOST_ROUNDS):
        bar = max(_FIRST_BAR * _FALL**number, cut)
        labels = np.unique(labels, return_inverse=True)[1]
        partners, cosines = _partners(mean_vectors(vectors, labels))
        if cosines.max(initial=0) < cut:
            break
        labels = _merged(partners, cosines, bar)[labels]
    return np.unique(labels, return_inverse=True)[1]


def mean_vectors(vectors: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    sizes = np.bincount(labels)
    return membership(labels, 1 / sizes[labels], len(sizes)).tocsr() @ vectors


def leaders(means: sparse.csr_array) -> sparse.csr_array:
    """Return features by clusters, with only each feature's heaviest clusters."""
    columns = means.T.tocsr()
    features = np.repeat(np.arange(columns.shape[0]), np.diff(columns.indptr))
    order = np.lexsort((-columns.data, features))
    columns.data[order[np.arange(len(order)) - columns.indptr[features] >= _LEADERS]] = 0
    columns.eliminate_zeros()
    return columns


def row_maxima(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the first column of each row's largest value, and that value. Empty rows have 0."""
    columns, values = np.zeros(matrix.shape[0], int), np.zeros(matrix.shape[0])
    lengths = np.diff(matrix.indptr)
    if matrix.nnz:
        starts = matrix.indptr[:-1][lengths > 0]
        values[lengths > 0] = np.maximum.reduceat(matrix.data, starts)
        is_largest = matrix.data == np.repeat(values, lengths)
        candidates = np.where(is_largest, matrix.indices, matrix.shape[1])
        columns[lengths > 0] = np.minimum.reduceat(candidates, starts)
    return columns, values


def _partners(means: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's most similar other cluster, and their mean cosine."""
    index, found = leaders(means), []
    for start in range(0, means.shape[0], _ROWS_AT_ONCE):
        products = means[start : start + _ROWS_AT_ONCE] @ index
        rows = np.repeat(np.arange(products.shape[0]) + start, np.diff(products.indptr))
        products.data[products.indices == rows] = 0
        found.append(row_maxima(products))
    partners, bounds = map(np.concatenate, zip(*found, strict=True))
    return partners, means.multiply(means[partners]).sum(axis=1) * (bounds > 0)


def _merged(partners: np.ndarray, cosines: np.ndarray, bar: float) -> np.ndarray:
    """Pair clusters with their partners, closest first, and return each one's new label.

    A cluster whose partner is taken may follow it if the two are near-copies.
    """
    labels, is_taken = list(range(len(partners))), [False] * len(partners)
    order = np.argsort(-cosines, kind="stable")[: np.sum(cosines >= bar)]
    for one, other in zip(order.tolist(), partners[order].tolist(), strict=True):
        if not is_taken[one] and (not is_taken[other] or cosines[one] >= _FIRST_BAR):
            labels[one], is_taken[one], is_taken[other] = labels[other], True, True
    return np.array(labels)

"""Matching today's clusters to the earlier clusters that they continue."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

ALIKE = 0.5  # with less, a cluster that has ended would lend its id to a new one


def match(similarity: Any, origins: Sequence[int | None] | None = None) -> list[int | None]:
    """Return the row that each column continues, or None. The most alike pairs are taken first.

    `similarity` may be sparse. `origins` are matches that are settled already.
    """
    pairs = sparse.coo_array(similarity)
    matches = list([None] * pairs.shape[1] if origins is None else origins)
    taken = set(matches)
    alike = np.flatnonzero(pairs.data >= ALIKE)
    alike = alike[np.argsort(-pairs.data[alike], kind="stable")]
    for old, new in zip(pairs.row[alike].tolist(), pairs.col[alike].tolist(), strict=True):
        if matches[new] is None and old not in taken:
            matches[new] = old
            taken.add(old)
    return matches


def shared_keywords(earlier: Sequence[list[str]], later: Sequence[list[str]]) -> sparse.csr_array:
    """Return the cosines of lists of keywords, in which the n-th weighs 1 / √n."""
    lists = [*earlier, *later]
    numbers: dict[str, int] = {}
    columns = [numbers.setdefault(word, len(numbers)) for words in lists for word in words]
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    squares = 1 / np.array([rank for words in lists for rank in range(1, len(words) + 1)])
    weights = np.sqrt(squares / np.bincount(rows, squares)[rows])
    vectors = sparse.csr_array((weights, (rows, columns)), (len(lists), len(numbers)))
    return vectors[: len(earlier)] @ vectors[len(earlier) :].T

"""Trace clusters from one night to the next, by the titles that both nights have seen."""

import numpy as np
from scipy import sparse

from peakflow.clusters.lineage import Lineage

# A cluster can continue an earlier one if they share this much of the smaller of the two. Less
# keeps more ids, and lets an id drift further from its meaning.
_SHARED = 0.3
# A cluster split from, or merged into, another that holds more than this share of its titles.
_MOST = 0.5


def trace(earlier: np.ndarray, later: np.ndarray, count: int) -> list[Lineage]:
    """Return the lineage of `count` clusters, from two labellings. A negative label is none."""
    lineages = [Lineage() for _ in range(count)]
    both = (earlier >= 0) & (later >= 0)
    if not both.any():
        return lineages
    names, old = np.unique(earlier[both], return_inverse=True)
    overlap = sparse.coo_array((np.ones(len(old)), (old, later[both])))
    overlap.sum_duplicates()
    of_old = overlap.data / overlap.sum(axis=1)[overlap.row]
    of_new = overlap.data / overlap.sum(axis=0)[overlap.col]
    largest_first = np.argsort(-overlap.data, kind="stable")
    pairs = [(at, int(names[overlap.row[at]]), lineages[overlap.col[at]]) for at in largest_first]
    continued = set()
    for at, name, lineage in pairs:
        is_free = lineage.continues is None and name not in continued
        if is_free and max(of_old[at], of_new[at]) >= _SHARED:
            lineage.continues = name
            continued.add(name)
    for at, name, lineage in pairs:
        if lineage.continues is None and of_new[at] > _MOST:
            lineage.split_from = name
        if name not in continued and of_old[at] > _MOST:
            lineage.absorbed.append(name)
    return lineages

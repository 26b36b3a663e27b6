"""Tell which earlier cluster each cluster continues, split from or absorbed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from peakflow.clusters.matching import match

# A cluster can continue an earlier one if they share this much of the smaller of the two. Less
# keeps more ids, and lets an id drift further from its meaning.
_MIN_OVERLAP = 0.3
# A cluster split from, or merged into, another that holds more than this share of its rows.
_MAJORITY = 0.5


@dataclass
class Lineage:
    """A cluster's ties to the earlier clusters, by their labels."""

    continues: int | None = None
    split_from: int | None = None
    absorbed: list[int] = field(default_factory=list)

    def named(self, names: Sequence[int] | Mapping[int, int]) -> "Lineage":
        """Return a copy in which each label is replaced by its entry in `names`."""
        return Lineage(
            None if self.continues is None else names[self.continues],
            None if self.split_from is None else names[self.split_from],
            [names[each] for each in self.absorbed],
        )


def trace(earlier: np.ndarray, later: np.ndarray, count: int) -> list[Lineage]:
    """Return the lineage of `count` clusters, from two labellings of the same rows.

    A negative label means that the row has no cluster.
    """
    both = (earlier >= 0) & (later >= 0)
    if not both.any():
        return [Lineage() for _ in range(count)]
    names, old = np.unique(earlier[both], return_inverse=True)
    overlap = sparse.coo_array((np.ones(len(old)), (old, later[both])), (len(names), count))
    overlap.sum_duplicates()
    sizes = overlap.sum(axis=1), overlap.sum(axis=0)
    smaller = np.minimum(sizes[0][overlap.row], sizes[1][overlap.col])
    eligible = overlap.data * (overlap.data / smaller >= _MIN_OVERLAP)
    origins = match(sparse.coo_array((eligible, overlap.coords), overlap.shape))
    labels = names.tolist()
    return [each.named(labels) for each in trace_overlap(overlap, *sizes, origins)]


def trace_overlap(
    overlap: np.ndarray | sparse.sparray,
    earlier_sizes: np.ndarray,
    later_sizes: np.ndarray,
    origins: Sequence[int | None],
) -> list[Lineage]:
    """Add splits and merges to `origins`, the earlier cluster that each later one continues.

    `overlap` counts the rows of each earlier cluster that are in each later one.
    """
    lineages, continued = [Lineage(origin) for origin in origins], set(origins)
    for old, new, rows in zip(*(each.tolist() for each in sparse.find(overlap)), strict=True):
        if origins[new] is None and rows > _MAJORITY * later_sizes[new]:
            lineages[new].split_from = old
        if old not in continued and rows > _MAJORITY * earlier_sizes[old]:
            lineages[new].absorbed.append(old)
    return lineages

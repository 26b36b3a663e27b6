"""Count and weigh the short paths from a batch of users, over the capped lists of friends.

A user's row is its place in the batch. A row and another user's number are packed into one
integer, a pair, so that plain sorts and binary searches do the work of joins.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from peakflow.friends.algorithm.ranking.graph import Graph, places_in_rows
from peakflow.friends.algorithm.ranking.pairs import NOBODY, pack, unpack

# To sort by row and weight at once, one integer packs a path end's index and the leading bits of
# its weight as a float. Those bits tell apart weights that differ by 0.01%.
_INDEX_BITS, _WEIGHT_BITS = 24, 22


class Paths:
    """Holds the paths from each row's middle users on to their friends, grouped by row and end.

    `rows` must rise.
    """

    def __init__(self, graph: Graph, rows: np.ndarray, middles: np.ndarray) -> None:
        onward = graph.capped.dated_lists[middles]
        self._graph, self._ticks = graph, onward.data
        lengths = np.diff(onward.indptr)
        # Each path carries its own number through the sort, which is quicker than an argsort.
        bits = int(onward.nnz).bit_length()
        assert rows.max(initial=0) < 1 << 31 - bits, "too large a batch"
        paths = pack(np.repeat(rows, lengths), onward.indices) << bits
        paths |= np.arange(len(paths))
        paths.sort()
        pairs, self._order = paths >> bits, paths & (1 << bits) - 1
        opens = np.diff(pairs, prepend=-1) != 0
        self._pairs, self._end_of_path = pairs[opens], np.cumsum(opens) - 1
        self._middle_of_path = np.repeat(np.arange(len(middles)), lengths)[self._order]
        self.rows, self.ends = unpack(self._pairs)

    @cached_property
    def _last_ticks(self) -> np.ndarray:
        return self._ticks[self._order]

    def counts(self) -> np.ndarray:
        """Count the paths to each end."""
        return np.bincount(self._end_of_path)

    def sums(self, weights: np.ndarray, by_tick: np.ndarray | None = None) -> np.ndarray:
        """Sum the paths to each end, given a weight for each middle and for its step's tick."""
        weights = weights[self._middle_of_path]
        if by_tick is not None:
            weights *= by_tick[self._last_ticks]
        return np.bincount(self._end_of_path, weights)

    def locate(self, pairs: np.ndarray) -> np.ndarray:
        """Return the index of each pair's end, or -1 for a pair with no path."""
        places = self._pairs.searchsorted(pairs)
        return np.where(np.append(self._pairs, NOBODY)[places] == pairs, places, -1)

    def heaviest(self, weights: np.ndarray, count: int, barred: np.ndarray) -> np.ndarray:
        """Return the indexes of each row's `count` heaviest ends, except weight 0 and `barred`."""
        allowed = np.append(weights > 0, False)
        allowed[self.locate(barred)] = False
        index = np.flatnonzero(allowed[:-1])
        bits = weights[index].astype(np.float32).view(np.int32)  # the bits sort as the weights do
        lightness = (np.iinfo(np.int32).max - bits) >> 31 - _WEIGHT_BITS
        order = (self.rows[index] << _WEIGHT_BITS | lightness) << _INDEX_BITS | index
        order = np.sort(order) & (1 << _INDEX_BITS) - 1
        return order[places_in_rows(self.rows[index]) < count]

    def extend(
        self, weights: np.ndarray, targets: np.ndarray, by_tick: np.ndarray | None = None
    ) -> np.ndarray:
        """Take one more step: sum the `weights` of the ends that are friends of each target.

        `targets` has a row a user. The sum over a capped list is scaled to the whole list. Return
        a table of these sums, and with `by_tick` a second, which weighs the step by its tick.
        """
        capped, flat = self._graph.capped, targets.ravel()
        back = capped.dated_lists[flat]
        found, by_end = np.zeros(back.nnz, np.float32), np.zeros(len(capped), np.float32)
        own_ends = pairwise(self.rows.searchsorted(np.arange(len(targets) + 1)).tolist())
        own_lists = pairwise(back.indptr[:: targets.shape[1]].tolist())
        # A dense vector, filled for one user at a time, is far quicker than any search.
        for (first, last), (start, stop) in zip(own_ends, own_lists, strict=True):
            by_end[self.ends[first:last]] = weights[first:last]
            by_end.take(back.indices[start:stop], out=found[start:stop], mode="wrap")
            by_end[self.ends[first:last]] = 0
        hits = np.flatnonzero(found != 0)  # few of the targets' friends are ends
        owners = np.repeat(np.arange(len(flat)), np.diff(hits.searchsorted(back.indptr)))
        steps = [found[hits]]
        if by_tick is not None:
            steps.append(steps[0] * by_tick[back.data[hits]])
        sums = np.array([np.bincount(owners, each, len(flat)) for each in steps])
        sums = sums * self._graph.degrees[flat] / np.maximum(capped.degrees[flat], 1)
        return sums.reshape(len(steps), *targets.shape)

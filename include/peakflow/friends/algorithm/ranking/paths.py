"""Count and weigh the short paths from a batch of users, over the capped lists of friends.

A user's row is its place in the batch. A row and another user's number are packed into one
integer, a pair, so that plain sorts and binary searches do the work of joins.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from peakflow.friends.algorithm.ranking.graph import FRIEND_CAP, Graph, places_in_rows
from peakflow.friends.algorithm.ranking.pairs import NOBODY, pack, unpack

_PLACE_BITS = (FRIEND_CAP - 1).bit_length()
# To sort by row and weight at once, a number holds an end's index, then the leading bits of its
# weight as a float, which tell weights 0.01% apart.
_INDEX_BITS, _WEIGHT_BITS = 24, 22


@dataclass(frozen=True)
class PairReader:
    """Reads some pairs' values from an array with a value for each end; 0 if there is no path."""

    places: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, 0)[self.places]


class Paths:
    """The paths from each row's middle users on to their friends, grouped by row and end.

    `rows` must rise, and hold no row more than `FRIEND_CAP` times.
    """

    def __init__(self, graph: Graph, rows: np.ndarray, middles: np.ndarray) -> None:
        self._graph = graph
        onward = graph.capped.lists[middles]
        paths = pack(np.repeat(rows, np.diff(onward.indptr)), onward.indices) << _PLACE_BITS
        paths |= np.repeat(places_in_rows(rows), np.diff(onward.indptr))
        paths.sort()
        pairs = paths >> _PLACE_BITS
        opens = np.diff(pairs, prepend=-1) != 0
        self._pairs, self._end_of_path = pairs[opens], np.cumsum(opens) - 1
        sizes = np.bincount(rows)
        starts = np.cumsum(sizes) - sizes
        self._middle_of_path = starts[unpack(pairs)[0]] + (paths & (1 << _PLACE_BITS) - 1)
        self.rows, self.ends = unpack(self._pairs)

    def counts(self) -> np.ndarray:
        """Count the paths to each end."""
        return np.bincount(self._end_of_path)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Sum the weights of the paths to each end, given a weight for each middle."""
        return np.bincount(self._end_of_path, weights[self._middle_of_path])

    def locate(self, pairs: np.ndarray) -> PairReader:
        places = self._pairs.searchsorted(pairs)
        return PairReader(np.where(np.append(self._pairs, NOBODY)[places] == pairs, places, -1))

    def heaviest(self, weights: np.ndarray, count: int, barred: np.ndarray) -> np.ndarray:
        """Index each row's `count` ends of greatest weight, leaving out the `barred` pairs."""
        allowed = np.ones(len(weights) + 1, bool)
        allowed[self.locate(barred).places] = False
        index = np.flatnonzero(allowed[:-1])
        bits = weights[index].astype(np.float32).view(np.int32)  # they rise with the weight
        lightness = (np.iinfo(np.int32).max - bits) >> 31 - _WEIGHT_BITS
        order = (self.rows[index] << _WEIGHT_BITS | lightness) << _INDEX_BITS | index
        order = np.sort(order) & (1 << _INDEX_BITS) - 1
        return order[places_in_rows(self.rows[index]) < count]

    def extend(self, weights: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Take one more step: sum the `weights` of the ends that are friends of each target.

        `targets` has a row a user. The sum over a capped list is scaled to the whole list.
        """
        capped, flat = self._graph.capped, targets.ravel()
        back = capped.lists[flat]
        found, by_end = np.zeros(back.nnz, np.float32), np.zeros(len(capped), np.float32)
        own_ends = pairwise(self.rows.searchsorted(np.arange(len(targets) + 1)).tolist())
        own_lists = pairwise(back.indptr[:: targets.shape[1]].tolist())
        # A dense vector, filled for one user at a time, is far quicker than any search.
        for (first, last), (start, stop) in zip(own_ends, own_lists, strict=True):
            by_end[self.ends[first:last]] = weights[first:last]
            by_end.take(back.indices[start:stop], out=found[start:stop], mode="wrap")
            by_end[self.ends[first:last]] = 0
        sums, lengths = np.zeros(len(flat)), capped.degrees[flat]
        sums[lengths > 0] = np.add.reduceat(found, back.indptr[:-1][lengths > 0])
        return (sums * self._graph.degrees[flat] / np.maximum(lengths, 1)).reshape(targets.shape)

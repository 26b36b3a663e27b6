"""Hold the friendship graph as each user's sorted list of friends.

Users are numbered in the order of their keys, which are hashes of their ids. So every list and
every sum over it has one order, however the rows were ordered or partitioned.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

# Paths pass through at most this many of a user's friends. It bounds the work on a hub; a
# smaller cap is quicker, and misses more of what popular users have in common.
FRIEND_CAP = 256
# Passes over the whole graph take this many entries at a time, to bound their working arrays.
_ENTRIES_A_CHUNK = 1_000_000
# The pairs of friends that are tested for a clustering coefficient: of one user, and of all.
_WEDGES_A_USER, _WEDGES = 128, 2_000_000
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread evenly over 0..1


@dataclass(frozen=True)
class Graph:
    """Holds a sparse adjacency matrix, whose row u lists the friends of u, or whom u follows."""

    starts: np.ndarray  # where each user's list starts in `friends`, and where the last ends
    friends: np.ndarray  # the lists, end to end
    ticks: np.ndarray | None = None  # when each entry was made

    @classmethod
    def of(
        cls, degrees: np.ndarray, friends: np.ndarray, ticks: np.ndarray | None = None
    ) -> "Graph":
        """Make a graph from the lengths of the users' lists, and the lists laid end to end."""
        starts = np.append(0, np.cumsum(degrees)).astype(np.int32)
        return cls(starts, friends.astype(np.int32, copy=False), ticks)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def lists(self) -> csr_array:
        return self._matrix(np.ones(len(self.friends), bool))

    @cached_property
    def dated_lists(self) -> csr_array:
        """Return the `lists`, with the ticks as their values if there are any."""
        return self.lists if self.ticks is None else self._matrix(self.ticks)

    @cached_property
    def capped(self) -> "Graph":
        """Return the graph with each long list thinned evenly to `FRIEND_CAP` friends."""
        hubs = np.flatnonzero(self.degrees > FRIEND_CAP)
        if not len(hubs):
            return self
        kept = np.repeat(self.degrees <= FRIEND_CAP, self.degrees)
        places = np.arange(FRIEND_CAP) * self.degrees[hubs, None] // FRIEND_CAP
        kept[self.starts[hubs, None] + places] = True
        return self.select(kept)

    @cached_property
    def reverse(self) -> "Graph":
        """Return the graph of each user's followers."""
        return self._from_stamps(self._stamps().T.tocsr())

    @cached_property
    def both_ways(self) -> "Graph":
        """Return whom each user follows or is followed by, with the later tick of the two."""
        return self._from_stamps(self._stamps().maximum(self.reverse._stamps()))

    def friends_of(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return several users' friends, as two arrays: the position in `users`, and the friend."""
        rows = self.lists[users]
        return np.repeat(np.arange(len(users)), np.diff(rows.indptr)), rows.indices

    def sum_over_friends(self, values: np.ndarray, by_tick: np.ndarray | None = None) -> np.ndarray:
        """Sum each user's friends' `values`, given a value or a row of values a user.

        `by_tick` weighs each friend by when the pair was made.
        """
        lists = self.lists if by_tick is None else self._matrix(by_tick[self.ticks])
        return np.concatenate([lists[chunk] @ values for chunk in self.chunks()])

    def over_ticks(self, reduction: np.ufunc, by_tick: np.ndarray) -> np.ndarray:
        """Reduce each user's entries, given a value for each tick. An empty list gives 0."""
        assert self.ticks is not None
        return self._reduce(reduction, by_tick[self.ticks], by_tick.dtype)

    def select(self, entries: np.ndarray) -> "Graph":
        """Keep the entries of the lists that a mask marks."""
        degrees = self._reduce(np.add, entries, np.int32)
        ticks = None if self.ticks is None else self.ticks[entries]
        return Graph.of(degrees, self.friends[entries], ticks)

    def chunks(self) -> Iterator[slice]:
        return slices_by_cost(self.degrees, _ENTRIES_A_CHUNK)

    def find(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the position of each of `others` in its user's list, by binary search, or -1."""
        found = np.full(len(users), -1)
        pairs, low, high = np.arange(len(users)), self.starts[users], self.starts[users + 1]
        while (searching := low < high).any():
            pairs, low, high = pairs[searching], low[searching], high[searching]
            middle = low + (high - low) // 2
            past = self.friends[middle] - others[pairs]
            found[pairs[past == 0]] = middle[past == 0]
            low, high = np.where(past <= 0, middle + 1, low), np.where(past >= 0, middle, high)
        return found

    def find_in_rows(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Do what `find` does, given a row of `others` for each user."""
        return self.find(np.repeat(users, others.shape[1]), others.ravel()).reshape(others.shape)

    def are_friends(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        return self.find(users, others) >= 0

    def in_common(self, users: np.ndarray, theirs: "Graph", others: np.ndarray) -> np.ndarray:
        """Count exactly who is both in a user's list and in the other's list in `theirs`."""
        counts, shorter = np.zeros(len(users), int), self.degrees[users] <= theirs.degrees[others]
        sides = (self, users), (theirs, others)
        for pairs, (short, listed), (long, searched) in (
            (shorter, *sides),
            (~shorter, *sides[::-1]),
        ):
            pair, friend = short.friends_of(listed[pairs])
            shared = long.are_friends(searched[pairs][pair], friend)
            counts[pairs] = np.bincount(pair[shared], minlength=np.count_nonzero(pairs))
        return counts

    def clustering(self) -> np.ndarray:
        """Estimate the share of each user's pairs of friends who are friends themselves."""
        most = np.clip(_WEDGES // len(self), 1, _WEDGES_A_USER)
        tests = np.minimum(self.degrees.astype(int) * (self.degrees - 1) // 2, most)
        users = np.repeat(np.arange(len(self)), tests)
        turn, degrees = places_in_rows(users), self.degrees[users]
        one = turn * degrees // tests[users]
        other = (one + 1 + (turn * _GOLDEN_RATIO % 1 * (degrees - 1)).astype(int)) % degrees
        closed = self.are_friends(*(self.friends[self.starts[users] + at] for at in (one, other)))
        return np.bincount(users[closed], minlength=len(self)) / np.maximum(tests, 1)

    def _reduce(self, reduction: np.ufunc, values: np.ndarray, kind: DTypeLike) -> np.ndarray:
        reduced, listed = np.zeros(len(self), kind), self.degrees > 0
        reduced[listed] = reduction.reduceat(values, self.starts[:-1][listed], dtype=kind)
        return reduced

    def _matrix(self, values: np.ndarray) -> csr_array:
        return csr_array((values, self.friends, self.starts), shape=(len(self), len(self)))

    def _stamps(self) -> csr_array:
        """Return the ticks as a matrix. They count from 1, as a sparse matrix loses its zeros."""
        return self.lists if self.ticks is None else self._matrix(self.ticks + 1)

    def _from_stamps(self, stamps: csr_array) -> "Graph":
        return Graph(stamps.indptr, stamps.indices, None if self.ticks is None else stamps.data - 1)


def slices_by_cost(costs: np.ndarray, budget: int) -> Iterator[slice]:
    """Cut a sequence into slices that each cost no more than `budget` plus their first item."""
    starts = np.flatnonzero(np.diff(np.cumsum(costs) // budget, prepend=-1))
    return (slice(start, stop) for start, stop in pairwise([*starts, len(costs)]))


def places_in_rows(rows: np.ndarray) -> np.ndarray:
    """Number the entries of each row from 0, given each entry's row in rising order."""
    sizes = np.bincount(rows)
    return np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]

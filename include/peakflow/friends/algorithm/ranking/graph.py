"""The friendship graph, as each user's sorted list of friends.

Users are numbered in the order of their keys, which are hashes of their ids. So every list and
every sum over it has one order, however the rows were ordered or partitioned.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

# Paths pass through at most this many of a user's friends. It bounds the work on a hub; a
# smaller cap is quicker, and misses more of what popular users have in common.
FRIEND_CAP = 256
# Passes over the whole graph take this many entries at a time, to bound their working arrays.
_ENTRIES_A_CHUNK = 1_000_000


@dataclass(frozen=True)
class Graph:
    """A sparse adjacency matrix: row u holds the friends of user u."""

    lists: csr_array

    @classmethod
    def of(cls, degrees: np.ndarray, friends: np.ndarray) -> "Graph":
        """Make a graph from the lengths of the users' lists, and the lists laid end to end."""
        edges = np.append(0, np.cumsum(degrees)).astype(np.int32)
        entries = np.ones(len(friends), bool), friends.astype(np.int32, copy=False), edges
        return cls(csr_array(entries, shape=(len(degrees), len(degrees))))

    def __len__(self) -> int:
        return self.lists.shape[0]

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.lists.indptr)

    @cached_property
    def capped(self) -> "Graph":
        """The graph with each long list thinned evenly to `FRIEND_CAP` friends."""
        hubs = np.flatnonzero(self.degrees > FRIEND_CAP)
        if not len(hubs):
            return self
        kept = np.repeat(self.degrees <= FRIEND_CAP, self.degrees)
        places = np.arange(FRIEND_CAP) * self.degrees[hubs, None] // FRIEND_CAP
        kept[self.lists.indptr[hubs, None] + places] = True
        return Graph.of(np.minimum(self.degrees, FRIEND_CAP), self.lists.indices[kept])

    def friends_of(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """List the friends of several users: for each, its user's place in `users`, and itself."""
        rows = self.lists[users]
        return np.repeat(np.arange(len(users)), np.diff(rows.indptr)), rows.indices

    def sum_over_friends(self, values: np.ndarray) -> np.ndarray:
        """Sum each user's friends' `values`, given a value or a row of values a user."""
        return np.concatenate([self.lists[chunk] @ values for chunk in self.chunks()])

    def select(self, entries: np.ndarray) -> "Graph":
        """Keep the entries of the lists that a mask marks."""
        lists = csr_array((entries, self.lists.indices, self.lists.indptr), shape=self.lists.shape)
        degrees = np.concatenate([lists[chunk].sum(axis=1) for chunk in self.chunks()])
        return Graph.of(degrees, self.lists.indices[entries])

    def chunks(self) -> Iterator[slice]:
        return slices_by_cost(self.degrees, _ENTRIES_A_CHUNK)

    def are_friends(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Test pairs, by a binary search for each of `others` in its user's list."""
        friends, edges = self.lists.indices, self.lists.indptr
        found = np.zeros(len(users), bool)
        pairs, low, high = np.arange(len(users)), edges[users], edges[users + 1]
        while (searching := low < high).any():
            pairs, low, high = pairs[searching], low[searching], high[searching]
            middle = low + (high - low) // 2
            past = friends[middle] - others[pairs]
            found[pairs[past == 0]] = True
            low, high = np.where(past <= 0, middle + 1, low), np.where(past >= 0, middle, high)
        return found

    def mutual_friends(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Count each pair's friends in common, exactly, at the cost of the shorter list."""
        swap = self.degrees[users] > self.degrees[others]
        pair, friend = self.friends_of(np.where(swap, others, users))
        shared = self.are_friends(np.where(swap, users, others)[pair], friend)
        return np.bincount(pair[shared], minlength=len(users))


def slices_by_cost(costs: np.ndarray, budget: int) -> Iterator[slice]:
    """Cut a sequence into slices that each cost no more than `budget` plus their first item."""
    starts = np.flatnonzero(np.diff(np.cumsum(costs) // budget, prepend=-1))
    return (slice(start, stop) for start, stop in pairwise([*starts, len(costs)]))


def places_in_rows(rows: np.ndarray) -> np.ndarray:
    """Number the entries of each row from 0, given each entry's row in rising order."""
    sizes = np.bincount(rows)
    return np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]

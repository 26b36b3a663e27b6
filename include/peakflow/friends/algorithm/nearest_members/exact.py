"""Find each user's nearest members of one group, and spread the ties evenly.

Users with equal rows share one point, and are searched for once. Ties are broken in rotation: the
tied users are ordered by their keys (hashes of their ids), and each asking user starts at another
place in that order. So thousands of equal users are offered different people.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.neighbors.search import ROUNDING_SLACK, NeighborSearch, Pairs
from peakflow.friends.algorithm.ranking.graph import slices_by_cost

# The candidates that are held at once. More would save calls and cost memory.
_CANDIDATES_A_CHUNK = 500_000


@dataclass(frozen=True)
class Recommendations:
    """Holds recommendations, user by user and nearest first. Users and friends are row numbers."""

    user: np.ndarray
    friend: np.ndarray
    position: np.ndarray
    distance: np.ndarray


class TieBreakingNeighbors:
    """Searches the members of one group, given their points and non-negative keys.

    Any member may be given a list, but only the `eligible` ones are offered.
    """

    def __init__(self, points: np.ndarray, keys: np.ndarray, eligible: np.ndarray) -> None:
        self._keys, self._eligible = keys, eligible
        # The sign puts the eligible first among equal rows.
        self._equal = EqualRows.of(points, np.where(eligible, keys | np.iinfo(np.int64).min, keys))
        self._points = points[self._equal.firsts]
        self._eligible_counts = np.bincount(
            self._equal.of_row[eligible], minlength=len(self._points)
        )
        self._offered_points = np.flatnonzero(self._eligible_counts)

    @cached_property
    def _search(self) -> NeighborSearch:
        return NeighborSearch(
            self._points[self._offered_points], self._eligible_counts[self._offered_points]
        )

    def reach(self, needs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a row for each distinct point, its greatest need, and the radius that meets it.

        A row's need is the number of nearest rows that it must see.
        """
        needs = np.maximum.reduceat(needs[self._equal.order], self._equal.starts)
        radii = np.full(len(needs), np.inf)
        met = np.flatnonzero(needs <= self._eligible_counts.sum())
        for chunk in slices_by_cost(needs[met], _CANDIDATES_A_CHUNK):
            pairs = self._exactly(self._points[met[chunk]], needs[met[chunk]])
            radii[met[chunk]] = np.maximum.reduceat(pairs.distance, pairs.starts)
        return self._equal.firsts, needs, radii

    def wanted(self, points: np.ndarray, needs: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Return the rows that users at `points` could be offered, given each one's `reach`."""
        if not len(self._offered_points):
            return self._offered_points
        wanted = np.zeros(len(self._points), dtype=bool)
        for chunk in slices_by_cost(needs, _CANDIDATES_A_CHUNK):
            pairs = self._exactly(points[chunk], needs[chunk])
            wanted[pairs.point[pairs.distance <= radii[chunk][pairs.query] * ROUNDING_SLACK]] = True
        return np.flatnonzero(wanted[self._equal.of_row] & self._eligible)

    def offers(
        self, asking: np.ndarray, count: int, known: np.ndarray, chunks: slice = slice(None)
    ) -> Iterator[Recommendations]:
        """Yield `count` friends for each row marked as `asking`, a chunk of users at a time.

        `known` has shape (2, pairs), and holds the (user, friend) pairs that must not be offered.
        """
        if not len(self._offered_points):
            return
        size, equal = len(self._keys), self._equal
        places = np.flatnonzero(asking[equal.order])
        needs = count + 1 + np.bincount(known[0], minlength=size)[equal.order[places]]
        needs = np.minimum(needs, self._eligible_counts.sum())
        barred = np.append(np.sort(known[0] * size + known[1]), size * size)
        for chunk in list(slices_by_cost(needs, _CANDIDATES_A_CHUNK))[chunks]:
            user, friend, distance = self._candidates(places[chunk], needs[chunk])
            pair = user * size + friend
            allowed = np.flatnonzero((user != friend) & (barred[barred.searchsorted(pair)] != pair))
            starts = np.flatnonzero(np.diff(user[allowed], prepend=-1))
            position = _count_up(np.diff(starts, append=len(allowed))) + 1
            taken = allowed[position <= count]
            yield Recommendations(
                user[taken], friend[taken], position[position <= count], distance[taken]
            )

    def _nearest(self, asking: np.ndarray, needs: np.ndarray) -> Pairs:
        return self._exactly(self._points[asking], needs)

    def _exactly(self, points: np.ndarray, needs: np.ndarray) -> Pairs:
        pairs = self._search.nearest_with_ties(points, needs)
        return replace(pairs, point=self._offered_points[pairs.point])

    def _candidates(
        self, places: np.ndarray, needs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List each user's `needs` nearest rows, itself included, as (user, friend, distance)."""
        equal = self._equal
        users = equal.order[places]
        point = equal.of_row[users]
        searches = EqualRows.of(np.column_stack([point, needs]))
        pairs = self._nearest(point[searches.firsts], needs[searches.firsts])
        # Lay the rows of all pairs end to end: pair i holds the slots edges[i] to edges[i + 1].
        edges = np.append(0, np.cumsum(self._eligible_counts[pairs.point]))
        tiers = edges[_tier_starts(pairs)]
        first_slots = edges[pairs.starts][searches.of_row]
        slot = np.repeat(first_slots, needs) + _count_up(needs)
        tier = tiers.searchsorted(slot, side="right") - 1
        start, width = tiers[tier], np.diff(tiers, append=edges[-1])[tier]
        entry = np.where(
            start == np.repeat(np.where(self._eligible[users], first_slots, -1), needs),
            np.repeat(places - equal.starts[point], needs),
            np.repeat(self._keys[users], needs) % width,
        )
        slot = start + (slot - start + entry) % width
        pair = edges.searchsorted(slot, side="right") - 1
        friends = equal.order[equal.starts[pairs.point[pair]] + slot - edges[pair]]
        return np.repeat(users, needs), friends, pairs.distance[pair]


def _tier_starts(pairs: Pairs) -> np.ndarray:
    """Return where each tier begins. A tier is the pairs with the same query and distance."""
    return np.flatnonzero(
        (np.diff(pairs.query, prepend=-1) != 0) | (np.diff(pairs.distance, prepend=-1) != 0)
    )


def _count_up(lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(length)` for each of the lengths."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)

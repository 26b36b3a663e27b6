"""Find each user's nearest members of one group, and spread the ties evenly.

Equal rows stand in a ring, ordered by their keys (hashes of their ids). A user first takes those
who follow it in its own ring. All rings at one greater distance join into a single ring, which
the user enters at a place given by its key. So thousands of equal users get different people.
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
    """Recommendations, user by user and nearest first. Users and friends are row numbers."""

    user: np.ndarray
    friend: np.ndarray
    position: np.ndarray
    distance: np.ndarray


class TieBreakingNeighbors:
    """Members of one group, given by their points and non-negative keys.

    All may ask, but only the `eligible` have a seat in their ring, and are offered.
    """

    def __init__(self, points: np.ndarray, keys: np.ndarray, eligible: np.ndarray) -> None:
        self._keys, self._eligible = keys, eligible
        # The sign puts the eligible first in their rings.
        self._rings = EqualRows.of(points, np.where(eligible, keys | np.iinfo(np.int64).min, keys))
        self._points = points[self._rings.firsts]
        self._seats = np.bincount(self._rings.of_row[eligible], minlength=len(self._points))
        self._seated = np.flatnonzero(self._seats)  # the rings with a seat

    @cached_property
    def _search(self) -> NeighborSearch:
        return NeighborSearch(self._points[self._seated], self._seats[self._seated])

    def reach(self, needs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return, for each ring, one of its rows, its greatest need and the radius that meets it.

        A row's need is the number of nearest rows that it must see.
        """
        needs = np.maximum.reduceat(needs[self._rings.order], self._rings.starts)
        radii, met = np.full(len(needs), np.inf), np.flatnonzero(needs <= self._seats.sum())
        for chunk in slices_by_cost(needs[met], _CANDIDATES_A_CHUNK):
            pairs = self._exactly(self._points[met[chunk]], needs[met[chunk]])
            radii[met[chunk]] = np.maximum.reduceat(pairs.distance, pairs.starts)
        return self._rings.firsts, needs, radii

    def wanted(self, points: np.ndarray, needs: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Return the rows that users at `points` could be offered, given each one's `reach`."""
        if not len(self._seated):
            return self._seated
        wanted = np.zeros(len(self._points), dtype=bool)
        for chunk in slices_by_cost(needs, _CANDIDATES_A_CHUNK):
            pairs = self._exactly(points[chunk], needs[chunk])
            wanted[pairs.point[pairs.distance <= radii[chunk][pairs.query] * ROUNDING_SLACK]] = True
        return np.flatnonzero(wanted[self._rings.of_row] & self._eligible)

    def offers(
        self, asking: np.ndarray, count: int, known: np.ndarray, chunks: slice = slice(None)
    ) -> Iterator[Recommendations]:
        """Yield `count` friends for each row marked as `asking`, a chunk of users at a time.

        `known` has shape (2, pairs), and holds the (user, friend) pairs that must not be offered.
        """
        if not len(self._seated):
            return
        size, rings = len(self._keys), self._rings
        places = np.flatnonzero(asking[rings.order])
        needs = count + 1 + np.bincount(known[0], minlength=size)[rings.order[places]]
        needs = np.minimum(needs, self._seats.sum())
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

    def _nearest(self, rings: np.ndarray, needs: np.ndarray) -> Pairs:
        return self._exactly(self._points[rings], needs)

    def _exactly(self, points: np.ndarray, needs: np.ndarray) -> Pairs:
        pairs = self._search.nearest_with_ties(points, needs)
        return replace(pairs, point=self._seated[pairs.point])

    def _candidates(
        self, places: np.ndarray, needs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List each user's `needs` nearest rows, itself included, as (user, friend, distance)."""
        rings = self._rings
        users = rings.order[places]
        ring = rings.of_row[users]
        searches = EqualRows.of(np.column_stack([ring, needs]))
        pairs = self._nearest(ring[searches.firsts], needs[searches.firsts])
        # Lay the rows of all pairs end to end: pair i holds seats edges[i] to edges[i + 1].
        edges = np.append(0, np.cumsum(self._seats[pairs.point]))
        tiers = edges[_tier_starts(pairs)]
        first_seats = edges[pairs.starts][searches.of_row]
        seat = np.repeat(first_seats, needs) + _count_up(needs)
        tier = tiers.searchsorted(seat, side="right") - 1
        start, width = tiers[tier], np.diff(tiers, append=edges[-1])[tier]
        entry = np.where(
            start == np.repeat(np.where(self._eligible[users], first_seats, -1), needs),
            np.repeat(places - rings.starts[ring], needs),
            np.repeat(self._keys[users], needs) % width,
        )
        seat = start + (seat - start + entry) % width
        pair = edges.searchsorted(seat, side="right") - 1
        friends = rings.order[rings.starts[pairs.point[pair]] + seat - edges[pair]]
        return np.repeat(users, needs), friends, pairs.distance[pair]


def _tier_starts(pairs: Pairs) -> np.ndarray:
    """Return where each tier begins. A tier is the pairs with the same query and distance."""
    return np.flatnonzero(
        (np.diff(pairs.query, prepend=-1) != 0) | (np.diff(pairs.distance, prepend=-1) != 0)
    )


def _count_up(lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(length)` for each of the lengths."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)

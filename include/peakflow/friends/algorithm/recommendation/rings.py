"""Find each user's nearest members of one group, and spread the ties evenly.

Equal rows stand in a ring, ordered by their keys (hashes of their ids). A user first takes those
who follow it in its own ring. All rings at one greater distance join into a single ring, which
the user enters at a place given by its key. So thousands of equal users get different people.
"""

from collections.abc import Iterator
from dataclasses import dataclass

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
    """Members of one group, given by their points and non-negative keys."""

    def __init__(self, points: np.ndarray, keys: np.ndarray) -> None:
        self._keys = keys
        self._rings = EqualRows.of(points, keys)
        self._points = points[self._rings.firsts]
        self._search = NeighborSearch(self._points, self._rings.sizes)

    def reach(self, needs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return, for each ring, one of its rows, its greatest need and the radius that meets it.

        A row's need is the number of nearest rows that it must see.
        """
        needs = np.maximum.reduceat(needs[self._rings.order], self._rings.starts)
        radii = np.empty(len(needs))
        for chunk in slices_by_cost(needs, _CANDIDATES_A_CHUNK):
            pairs = self._search.nearest_with_ties(self._points[chunk], needs[chunk])
            radii[chunk] = np.maximum.reduceat(pairs.distance, pairs.starts)
        return self._rings.firsts, needs, np.where(needs > len(self._keys), np.inf, radii)

    def wanted(self, points: np.ndarray, needs: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Return the rows that users at `points` could be offered, given each one's `reach`."""
        wanted = np.zeros(len(self._points), dtype=bool)
        for chunk in slices_by_cost(needs, _CANDIDATES_A_CHUNK):
            pairs = self._search.nearest_with_ties(points[chunk], needs[chunk])
            wanted[pairs.point[pairs.distance <= radii[chunk][pairs.query] * ROUNDING_SLACK]] = True
        return np.flatnonzero(wanted[self._rings.of_row])

    def offers(
        self, asking: np.ndarray, count: int, known: np.ndarray, chunks: slice = slice(None)
    ) -> Iterator[Recommendations]:
        """Yield `count` friends for each row marked as `asking`, a chunk of users at a time.

        `known` has shape (2, pairs), and holds the (user, friend) pairs that must not be offered.
        """
        size, rings = len(self._keys), self._rings
        places = np.flatnonzero(asking[rings.order])
        needs = count + 1 + np.bincount(known[0], minlength=size)[rings.order[places]]
        needs = np.minimum(needs, size)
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
        return self._search.nearest_with_ties(self._points[rings], needs)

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
        edges = np.append(0, np.cumsum(rings.sizes[pairs.point]))
        tiers = edges[_tier_starts(pairs)]
        seat = np.repeat(edges[pairs.starts][searches.of_row], needs) + _count_up(needs)
        tier = tiers.searchsorted(seat, side="right") - 1
        start, width = tiers[tier], np.diff(tiers, append=edges[-1])[tier]
        entry = np.where(
            start == np.repeat(edges[pairs.starts][searches.of_row], needs),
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

"""Profile values that users share, such as a school or a dorm, and what they say of friendships.

That similar people befriend each other is called homophily. A column is used only if the site's own
pairs show it. No step compares all the users who share a value, so a common value costs little.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import kl_div

from peakflow.friends.algorithm.ranking.graph import Graph, places_in_rows
from peakflow.friends.algorithm.ranking.pairs import NOBODY, pack, unpack

MOST_USED = 6  # the most columns used; each one costs time for every candidate
_SAMPLED_PAIRS = 200_000  # enough to measure a column's homophily
# A column is used if it gives this much information, in nats, per pair and over all pairs together.
# Chance seldom gives that much.
_LEAST_INFORMATION, _LEAST_EVIDENCE = 0.002, 8
_SAMPLED_MEMBERS = 500  # the most users with one value whose friends are counted


@dataclass(frozen=True)
class Category:
    """One profile column, with a number for each value that several users share."""

    name: str
    values: np.ndarray  # each user's value, or `NOBODY` if it is missing or nobody else has it

    @classmethod
    def of(cls, name: str, hashes: np.ndarray) -> "Category":
        """Number the values, given a hash of each user's value, or `NOBODY`."""
        numbers, _ = pd.factorize(hashes)
        is_shared = (hashes != NOBODY) & (np.bincount(numbers)[numbers] > 1)
        return cls(name, np.where(is_shared, numbers, NOBODY).astype(np.int32))

    @cached_property
    def members(self) -> Graph:
        """Return the users who have each value. The last list is empty, for `NOBODY` to index."""
        users = np.flatnonzero(self.values != NOBODY)
        sizes = np.append(np.bincount(self.values[users]), 0)
        return Graph.of(sizes, users[self.values[users].argsort(kind="stable")])

    @cached_property
    def rarity(self) -> np.ndarray:
        """Return the inverse document frequency of each user's value, or 0 if it has none."""
        sizes = self.members.degrees[self.values]
        return np.log1p(len(sizes) / np.maximum(sizes, 1), dtype=np.float32) * (sizes > 0)

    def shared(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the rarity of the value that two users share, or 0 if they share none."""
        return self.rarity[users] * (self.values[users] == self.values[others])

    def peers(self, users: np.ndarray, count: int) -> np.ndarray:
        """Return a row of `count` users with each user's value, filled up with the user itself.

        Each user starts at a different position in the value's members, so that all are offered.
        """
        values, steps = self.values[users, None], np.arange(count)
        sizes, starts = self.members.degrees[values], self.members.starts[values]
        places = starts + (users[:, None] + steps) % np.maximum(sizes, 1)
        return np.where(
            steps < sizes, self.members.friends.take(places, mode="clip"), users[:, None]
        )

    def information(self, users: np.ndarray, friends: np.ndarray) -> float:
        """Measure how much more often than by chance these pairs share a value, in nats a pair."""
        own, theirs = self.values[users], self.values[friends]
        if not (known := (own != NOBODY) & (theirs != NOBODY)).any():
            return 0
        own, is_shared = own[known], own[known] == theirs[known]
        shares = np.bincount(np.append(own, theirs[known])) / (2 * len(own))
        # Values of like size are counted together, so that a common one cannot hide the rare ones.
        _, size_class = np.frexp(self.members.degrees[: len(shares)])
        expected = np.bincount(size_class, np.square(shares))
        observed = np.bincount(size_class[own], is_shared, len(expected)) / len(own)
        return float(kl_div(observed, expected)[observed > expected].sum() * known.mean())


def telling_categories(categories: Sequence[Category], pairs: Graph) -> list[Category]:
    """Return the columns whose values friends share more often than chance, strongest first."""
    entries = np.arange(0, len(pairs.friends), len(pairs.friends) // _SAMPLED_PAIRS + 1)
    users, friends = pairs.starts.searchsorted(entries, "right") - 1, pairs.friends[entries]
    least = max(_LEAST_INFORMATION, 2 * _LEAST_EVIDENCE / max(len(entries), 1))
    measured = [(each.information(users, friends), each) for each in categories]
    measured.sort(key=lambda pair: (-pair[0], pair[1].name))
    return [category for information, category in measured[:MOST_USED] if information > least]


class FriendsByValue:
    """Counts whom the users with each value have befriended, for the values of the newcomers."""

    def __init__(self, category: Category, graph: Graph) -> None:
        self.category, values = category, category.values
        is_wanted = np.zeros(len(category.members), bool)
        is_wanted[values[graph.degrees == 0]] = True
        members = category.members.friends
        members = members[is_wanted[values[members]] & (graph.degrees[members] > 0)]
        members = members[places_in_rows(values[members]) < _SAMPLED_MEMBERS]
        self._sampled = np.bincount(values[members], minlength=len(is_wanted))

        rows, friends = graph.capped.friends_of(members)
        pairs, counts = np.unique(pack(values[members[rows]], friends), return_counts=True)
        self._pairs, self._counts = np.append(pairs, np.iinfo(np.int64).max), np.append(counts, 0)
        owners, friends = unpack(pairs)
        by_count = pack(owners, _SAMPLED_MEMBERS - counts).argsort(kind="stable")
        self._ranked = Graph.of(np.bincount(owners, minlength=len(is_wanted)), friends[by_count])

    def most_befriended(self, users: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each user's row, and the `count` people most befriended by users of its value."""
        values = self.category.values[users]
        rows = np.repeat(np.arange(len(users)), np.minimum(self._ranked.degrees[values], count))
        return rows, self._ranked.friends[self._ranked.starts[values[rows]] + places_in_rows(rows)]

    def counts(self, users: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Count the users with a user's value who are the other's friends, and all who have it."""
        values = self.category.values[users]
        pairs = pack(values, others)
        places = self._pairs.searchsorted(pairs)
        return self._counts[places] * (self._pairs[places] == pairs), self._sampled[values]

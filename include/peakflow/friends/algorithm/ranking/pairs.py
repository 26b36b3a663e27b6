"""Turn the rows of a table of pairs into clean lists, a range of users at a time."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.features.sampling import HASH_RANGE, SPARE_HASH_BITS, hash_rows

NOBODY = -1  # in place of a user's key or number
# Each ranking task holds the graph. With more rows of pairs than this, it would need many GiB.
MOST_PAIRS = 100_000_000


def count_pairs(tally: np.ndarray, directed: bool) -> dict[str, int]:
    """Count each row of a friends table under one kind, from the sum of the ranges' tallies."""
    entries, distinct, valid, self_pairs, unknown = map(int, tally)
    pairs = entries if directed else entries // 2
    return {
        "pairs": pairs,  # distinct friendships, or follows
        "mirrored": distinct - pairs,  # rows that repeat a friendship in the other direction
        "duplicates": valid - distinct,
        "self_pairs": self_pairs,
        "unknown": unknown,  # an id is NULL, or no user's
    }


@dataclass(frozen=True)
class Entries:
    """Holds users and their friends as numbers, with each entry's time if the table has times."""

    users: np.ndarray
    friends: np.ndarray
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: np.ndarray) -> "Entries":
        times = None if self.times is None else self.times[rows]
        return Entries(self.users[rows], self.friends[rows], times)

    def __add__(self, other: "Entries") -> "Entries":
        users, friends = np.append(self.users, other.users), np.append(self.friends, other.friends)
        if self.times is None or other.times is None:
            return Entries(users, friends)
        return Entries(users, friends, np.append(self.times, other.times))

    @property
    def swapped(self) -> "Entries":
        return Entries(self.friends, self.users, self.times)

    @property
    def known(self) -> np.ndarray:
        return (self.users != NOBODY) & (self.friends != NOBODY)

    def degrees(self, users: range) -> np.ndarray:
        return np.bincount(self.users - users.start, minlength=len(users))

    def distinct(self) -> "Entries":
        """Return each pair of two different known users once, in order, with its earliest time."""
        valid = self[self.known & (self.users != self.friends)]
        pairs = pack(valid.users, valid.friends)
        if valid.times is None:
            pairs.sort()  # several times quicker than the hash table of `np.unique`
            return Entries(*unpack(pairs[np.diff(pairs, prepend=-1) != 0]))
        order = pairs.argsort()
        firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        earliest = np.minimum.reduceat(valid.times[order], firsts)
        return Entries(*unpack(pairs[order[firsts]]), earliest)


@dataclass(frozen=True)
class PairReading:
    """Says how the rows of a friends table are read."""

    directed: bool = False
    share: float = 1  # the share of the pairs, chosen by hash, in the graph; the rest only exclude

    @classmethod
    def bounded(cls, directed: bool, rows: int) -> "PairReading":
        return cls(directed, MOST_PAIRS / max(rows, MOST_PAIRS))

    def lists(
        self, keys: np.ndarray, outgoing: Entries, incoming: Entries, excluded: Entries
    ) -> tuple[Entries, Entries, np.ndarray]:
        """Return some users' part of the graph, who else is barred, and a tally for `count_pairs`.

        `outgoing` holds the rows whose first user is among them, and `incoming` those whose
        second is, swapped. `excluded` holds their rows of the exclusions, both ways.
        """
        known = outgoing.known
        selves = np.count_nonzero(known & (outgoing.users == outgoing.friends))
        listed = outgoing.distinct()
        entries = listed if self.directed else (listed + incoming).distinct()
        valid = np.count_nonzero(known) - selves
        tally = np.array([len(entries), len(listed), valid, selves, np.count_nonzero(~known)])
        if self.share < 1:
            draws = hash_pairs(keys[entries.users], keys[entries.friends], self.directed)
            kept = (draws >> SPARE_HASH_BITS) < self.share * HASH_RANGE
            entries, excluded = entries[kept], excluded + entries[~kept]
        return entries, excluded.distinct(), tally


def hash_pairs(keys: np.ndarray, other_keys: np.ndarray, directed: bool) -> np.ndarray:
    """Hash pairs of keys. Unless they are `directed`, both directions get the same hash."""
    sums = (keys >> 2) + (other_keys >> 2 + directed)
    return hash_rows(sums.astype(float)[:, None])


def pack(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pack two numbers into one, which sorts by the first and then by the second."""
    return first.astype(np.int64, copy=False) << 32 | second


def unpack(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return pairs >> 32, pairs & 0xFFFFFFFF


def numbers_of(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Find the `wanted` keys among all users' sorted `keys`, or else give `NOBODY`."""
    numbers = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[numbers] == wanted, numbers, NOBODY)

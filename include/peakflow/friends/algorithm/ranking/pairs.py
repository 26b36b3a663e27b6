"""From the rows of a friends table to clean lists of friends, a range of users at a time."""

from dataclasses import dataclass

import numpy as np

NOBODY = -1  # in place of a user's key or number


@dataclass(frozen=True)
class PairCounts:
    """What the rows of a friends table are. Each row counts once."""

    pairs: int  # distinct friendships
    mirrored: int  # a friendship's other direction
    duplicates: int
    self_pairs: int
    unknown: int  # an id is NULL, or no user's

    @classmethod
    def of(cls, tally: np.ndarray) -> "PairCounts":
        """Read the sum of the tallies of all ranges of users."""
        entries, distinct, valid, self_pairs, unknown = map(int, tally)
        pairs = entries // 2
        return cls(pairs, distinct - pairs, valid - distinct, self_pairs, unknown)


def pack(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pack two numbers into one, which sorts by the first and then by the second."""
    return first.astype(np.int64, copy=False) << 32 | second


def unpack(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return pairs >> 32, pairs & 0xFFFFFFFF


def numbers_of(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Find the `wanted` keys among all users' sorted `keys`, or else give `NOBODY`."""
    numbers = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[numbers] == wanted, numbers, NOBODY)


def friend_lists(
    users: range, outgoing: np.ndarray, incoming: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the degrees of `users`, their lists end to end, and a tally for `PairCounts`.

    `outgoing` holds, as two rows of numbers, the table's rows whose first user is among `users`.
    `incoming` holds those whose second user is, with the two users swapped.
    """
    listed = _pack_valid(outgoing)
    owners, friends = unpack(_distinct(np.concatenate([listed, _pack_valid(incoming)])))
    degrees = np.bincount(owners - users.start, minlength=len(users))
    unknown = np.count_nonzero((outgoing == NOBODY).any(axis=0))
    self_pairs = outgoing.shape[1] - len(listed) - unknown
    tally = [len(friends), len(_distinct(listed)), len(listed), self_pairs, unknown]
    return degrees, friends.astype(np.int32), np.array(tally)


def _pack_valid(pairs: np.ndarray) -> np.ndarray:
    """Pack the pairs of two different known users."""
    return pack(*pairs[:, (pairs != NOBODY).all(axis=0) & (pairs[0] != pairs[1])])


def _distinct(codes: np.ndarray) -> np.ndarray:
    codes = np.sort(codes)  # several times quicker than the hash table of `np.unique`
    return codes[np.diff(codes, prepend=-1) != 0]

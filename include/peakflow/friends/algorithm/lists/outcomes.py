"""What a night remembers of its lists, so that the next can tell which of them came true."""

import io
from dataclasses import dataclass, fields, replace
from datetime import date

import numpy as np

from peakflow.friends.algorithm.ranking import clock
from peakflow.friends.algorithm.ranking.candidates import STANDARD_COUNT
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.pairs import hash_pairs
from peakflow.friends.recommendation_summary import LATEST, Outcome

# The sample ends at so many users, or at so many friends of theirs. It then takes about 6 MiB.
SAMPLED_USERS, _SAMPLED_FRIENDS = 25_000, 400_000


@dataclass(frozen=True)
class ListState:
    """The users with a key up to `last_key`. An array holds hashes of such a user and another."""

    source: str  # what the pairs were read from, and how
    hold_out: str
    claimed: float  # the run's own recall, or NaN
    last_key: int
    known: np.ndarray  # the two were a pair
    offered: np.ndarray  # one was in the other's list
    in_top: np.ndarray  # the other was among the user's first ten

    @classmethod
    def before_lists(
        cls, community: Community, keys: np.ndarray, source: str, hold_out: str, claimed: float
    ) -> "ListState":
        size = min(int(community.pairs.starts.searchsorted(_SAMPLED_FRIENDS)), SAMPLED_USERS)
        last_key = int(keys[size - 1] if size < len(keys) else np.iinfo(np.int64).max)
        *_, known = _pairs_of_sample(community, keys, last_key)
        return cls(source, hold_out, claimed, last_key, known, known[:0], known[:0])

    def with_lists(
        self, users: np.ndarray, others: np.ndarray, positions: np.ndarray
    ) -> "ListState":
        """Add the rows of the lists, by their keys. Those without a sampled user may be missing."""
        own, theirs = users <= self.last_key, others <= self.last_key
        forward, back = hash_pairs(users, others, True), hash_pairs(others, users, True)
        offered = np.union1d(forward[own], back[theirs])
        return replace(
            self, offered=offered, in_top=np.sort(forward[own & (positions <= STANDARD_COUNT)])
        )

    def outcome(self, community: Community, keys: np.ndarray, day: date) -> Outcome | None:
        """Compare with tonight's pairs. None if no sampled user has a new one."""
        users, friends, pairs = _pairs_of_sample(community, keys, self.last_key)
        new = ~np.isin(pairs, self.known)
        if not new.any():
            return None
        counted = new
        if self.hold_out == LATEST and community.dated:
            # As in the claim, both must have had a pair by then, and the other must be eligible.
            then = community.before(round(clock.TICKS * (1 - new.mean())))
            counted = new & (then.graph.degrees[users] > 0) & then.eligible[friends]
        made = np.bincount(users[counted])
        found = np.bincount(users[counted], np.isin(pairs[counted], self.in_top))
        return Outcome(
            day=day,
            users=len(np.unique(users[new])),
            offered=float(np.isin(pairs[new], self.offered).mean()),
            recall=float(np.mean(found[made > 0] / made[made > 0])) if len(made) else None,
            claimed=None if np.isnan(self.claimed) else self.claimed,
        )

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, **vars(self))
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "ListState":
        with np.load(io.BytesIO(content)) as stored:
            arrays = [stored[each.name] for each in fields(cls)]
        return cls(*(each if each.ndim else each.item() for each in arrays))


def _pairs_of_sample(
    community: Community, keys: np.ndarray, last_key: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    users, friends = community.pairs.friends_of(np.flatnonzero(keys <= last_key))
    return users, friends, hash_pairs(keys[users], keys[friends], True)

"""Remember a sample of a night's lists, so that the next night can tell which came true."""

import io
from dataclasses import dataclass, fields, replace
from datetime import date

import numpy as np

from peakflow.friends.algorithm.ranking import clock
from peakflow.friends.algorithm.ranking.candidates import STANDARD_COUNT
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.learning import Evaluation
from peakflow.friends.algorithm.ranking.odd_dates import LEAST_BURST
from peakflow.friends.algorithm.ranking.pairs import NOBODY, hash_pairs, numbers_of
from peakflow.friends.recommendation_summary import (
    FEW_FRIENDS,
    LATEST,
    NO_FRIEND,
    Outcome,
    has_few_friends,
)

# The sample is limited to this many users, and this many friends of theirs: about 6 MiB.
SAMPLED_USERS, _SAMPLED_FRIENDS = 25_000, 400_000
_GROUPS = NO_FRIEND, FEW_FRIENDS


@dataclass(frozen=True)
class ListState:
    """Describes the lists of a sample, which is the users with a key up to `last_key`."""

    source: str  # says which table the pairs were read from, and how
    hold_out: str
    # The recall that the run reported, overall and for each of `_GROUPS`, or NaN.
    claimed: np.ndarray
    last_key: int
    keys: np.ndarray  # of the sampled users
    degrees: np.ndarray  # how many friends each of them had
    # Each of these holds hashes of a sampled user and another user.
    known: np.ndarray  # the two were a pair
    offered: np.ndarray  # one was in the other's list
    in_top: np.ndarray  # the other was among the user's first ten

    @classmethod
    def before_lists(
        cls,
        community: Community,
        keys: np.ndarray,
        source: str,
        evaluation: Evaluation,
        method: str,
    ) -> "ListState":
        size = min(int(community.pairs.starts.searchsorted(_SAMPLED_FRIENDS)), SAMPLED_USERS)
        last_key = int(keys[size - 1] if size < len(keys) else np.iinfo(np.int64).max)
        *_, known = _pairs_of_sample(community, keys, last_key)
        claims = [evaluation.recall.get(method), *map(evaluation.recall_by_friends.get, _GROUPS)]
        claimed, sample = np.array(claims, float), (keys[:size], community.graph.degrees[:size])
        none = known[:0]
        return cls(source, evaluation.hold_out, claimed, last_key, *sample, known, none, none)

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
        """Compare the lists with tonight's pairs. Return None if no sampled user has a new one."""
        users, friends, pairs = _pairs_of_sample(community, keys, self.last_key)
        new = ~np.isin(pairs, self.known)
        if not new.any():
            return None
        places = numbers_of(self.keys, keys[users])
        counted = new & (places != NOBODY)  # a user who has joined since had no list
        if self.hold_out == LATEST and community.pairs.ticks is not None:
            # Count as the reported recall did: the friend must have had a pair by then, and a burst
            # of pairs does not count.
            then = community.before(max(round(clock.TICKS * (1 - new.mean())), 1))
            is_busy = np.bincount(friends, new)[friends] >= LEAST_BURST
            in_burst = is_busy & (community.pairs.ticks[: len(new)] == 0)
            counted &= then.eligible[friends] & ~in_burst
        made = np.bincount(places[counted], minlength=len(self.keys))
        found = np.bincount(places[counted], np.isin(pairs[counted], self.in_top), len(made))
        recalls, degrees = found[made > 0] / made[made > 0], self.degrees[made > 0]
        groups = degrees > 0, degrees == 0, has_few_friends(degrees)
        recall, *by_friends = (
            float(recalls[each].mean()) if each.any() else None for each in groups
        )
        claimed, *claims = (None if np.isnan(each) else float(each) for each in self.claimed)
        return Outcome(
            day=day,
            users=len(np.unique(users[new])),
            offered=float(np.isin(pairs[new], self.offered).mean()),
            recall=recall,
            claimed=claimed,
            recall_by_friends=_by_group(by_friends),
            claimed_by_friends=_by_group(claims),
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


def _by_group(figures: list[float | None]) -> dict[str, float]:
    return {name: each for name, each in zip(_GROUPS, figures, strict=True) if each is not None}


def _pairs_of_sample(
    community: Community, keys: np.ndarray, last_key: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    users, friends = community.pairs.friends_of(np.flatnonzero(keys <= last_key))
    return users, friends, hash_pairs(keys[users], keys[friends], True)

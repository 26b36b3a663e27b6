"""Hide some of the pairs, to measure a ranker on or to teach it with.

With times, a split hides a window of pairs, and knows only those before it. Without times, the
pairs are divided into folds by a hash, and a split hides one fold. The first split is the hold-out,
and no other split holds any of its pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from peakflow.friends.algorithm.ranking import clock
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.features import PairFeatures
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.pairs import hash_pairs
from peakflow.friends.recommendation_summary import LATEST, RANDOM

# Hiding more pairs at once gives more examples, from a graph that is less like the whole.
FOLDS = 10
# The windows to learn from overlap: each ends at this share of the next one's end. They reach back
# to when the graph had two fifths of its pairs.
WINDOWS, _STEP = 30, 0.97
# With fewer users to measure on, or fewer examples to learn from, chance would decide.
LEAST_USERS = 100
# Pairs with the same time are never split. If that leaves less than this share of the pairs before
# the hold-out, as after a bulk import, the times are too coarse to use.
_LEAST_KNOWN = 2 / 3


@dataclass(frozen=True)
class Split:
    kind: str  # `LATEST` or `RANDOM`
    known: Community
    hidden: Graph

    @classmethod
    def of(cls, kind: str, known: Community, hidden: Graph) -> "Split":
        """Make a split, leaving out the hidden friends who are not eligible to be offered."""
        return cls(kind, known, hidden.select(known.eligible[hidden.friends]))

    @cached_property
    def users(self) -> np.ndarray:
        """Return the users who have a hidden friend and a known one."""
        return np.flatnonzero((self.hidden.degrees > 0) & (self.known.graph.degrees > 0))

    @cached_property
    def newcomers(self) -> np.ndarray:
        """Return the users who have a hidden friend and no known one."""
        return np.flatnonzero((self.hidden.degrees > 0) & (self.known.graph.degrees == 0))

    @cached_property
    def features(self) -> PairFeatures:
        return PairFeatures(self.known)

    @property
    def pairs(self) -> int:
        return len(self.hidden.friends) // (1 if self.known.directed else 2)


def splits(community: Community, keys: np.ndarray) -> tuple[Split, Iterator[Split]]:
    """Return the hold-out, and the splits to learn from. `keys` are the users' keys."""
    if community.dated:
        windows = _windows(community)
        latest = next(windows, None)
        if (
            latest
            and latest.known.now >= _LEAST_KNOWN * community.now
            and len(latest.users) >= LEAST_USERS
        ):
            return latest, islice(windows, WINDOWS)
    folds = _folds(community, keys)
    return next(folds), folds


def simulated_newcomers(community: Community, most: int) -> Iterator[Split]:
    """Yield splits that each hide all the pairs of some users, up to about `most` users.

    The first split is the hold-out. Its users are no newcomers in any other split.
    """
    pairs, with_friends = community.pairs, int(np.count_nonzero(community.graph.degrees))
    folds = max(FOLDS, with_friends // most)
    for fold in range(folds):
        is_new = np.arange(len(community)) % folds == fold  # users are in the order of a hash
        own = np.repeat(is_new, pairs.degrees)
        known = replace(community, pairs=pairs.select(~own & ~is_new[pairs.friends]))
        yield Split.of(RANDOM, known, pairs.select(own))


def _windows(community: Community) -> Iterator[Split]:
    assert community.pairs.ticks is not None
    used = clock.used_ticks(community.pairs.ticks)
    pairs, ticks, end = community.pairs, community.pairs.ticks, community.now
    while start := clock.window_start(used, end):
        hidden = pairs.select((start <= ticks) & (ticks < end))
        yield Split.of(LATEST, community.before(start), hidden)
        # The first window is the hold-out, and no training window may overlap it.
        end = start if end == community.now else int(used[used <= end * _STEP].max())


def _folds(community: Community, keys: np.ndarray) -> Iterator[Split]:
    pairs, folds = community.pairs, _fold_of_entries(community, keys)
    for fold in range(FOLDS):
        known = replace(community, pairs=pairs.select((folds != 0) & (folds != fold)))
        yield Split.of(RANDOM, known, pairs.select(folds == fold))


def _fold_of_entries(community: Community, keys: np.ndarray) -> np.ndarray:
    folds = []
    for chunk in community.pairs.chunks():
        rows, friends = community.pairs.friends_of(np.arange(chunk.start, chunk.stop))
        hashes = hash_pairs(keys[chunk][rows], keys[friends], community.directed)
        folds.append((hashes % FOLDS).astype(np.uint8))
    return np.concatenate(folds)

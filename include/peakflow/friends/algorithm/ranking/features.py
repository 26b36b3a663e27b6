"""Compute the features of a user and a candidate, which a ranker scores the two by."""

from collections.abc import Iterator
from itertools import combinations, starmap

import numpy as np

from peakflow.friends.algorithm.ranking import clock
from peakflow.friends.algorithm.ranking.candidates import (
    STANDARD_COUNT,
    CandidateTable,
    nearest_needed,
)
from peakflow.friends.algorithm.ranking.community import MEDIUM_TERM, Community

# This many profile columns are also compared one by one. More would overfit a small graph.
_COMPARED_COLUMNS = 8
# Each sum is given as log(sum + floor). The floor is about what one weak path adds.
_FLOORS = {
    "common": 1,
    "adamic_adar": 0.3,
    "allocation": 0.01,
    "embedded": 0.05,
    "three_steps": 0.02,
    "third_step": 0.005,
    "first_step": 0.05,
    "last_step": 0.05,
    "both_steps": 0.02,
    "followed_by": 1,
}
_DISTANCE_FLOOR = 0.1  # in spreads of a column; nearer profiles count as much the same
_ACTIVITY_FLOOR = 0.2  # in pairs
_AGE_FLOOR = 0.002  # as a share of all pairs


class PairFeatures:
    """Computes an array indexed by feature, user and candidate, from precomputed user traits."""

    def __init__(self, community: Community) -> None:
        self.community = community
        traits = list(_traits(community))
        self._traits = len(traits)
        # Each user has one row, so that one read from memory fetches all of a candidate's values.
        self._users = np.column_stack([*traits, community.profiles, community.friends_profile])

    def __call__(self, candidates: CandidateTable) -> np.ndarray:
        community, users, others = self.community, candidates.users[:, None], candidates.others
        own_traits, own, own_circle = self._columns(users)
        their_traits, theirs, their_circle = self._columns(others)
        if candidates.of_newcomers:
            features = list(_peer_features(community, candidates))
            profiles = [own, theirs, their_circle]
        else:
            features = [*_path_features(community, candidates), *own_traits]
            profiles = [own, own_circle, theirs, their_circle]
        features += [
            *their_traits,
            # A long list has more nearest members, but the ranker learnt what the first are worth.
            candidates.is_nearest & (np.arange(others.shape[1]) < nearest_needed(STANDARD_COUNT)),
            community.usable[users] & community.usable[others],
            *starmap(_log_distance, combinations(profiles, 2)),
            *np.abs(own[:_COMPARED_COLUMNS] - theirs[:_COMPARED_COLUMNS]),
            *(each.shared(users, others) for each in community.categories),
        ]
        return np.stack(np.broadcast_arrays(*features), dtype=np.float32)

    def _columns(self, users: np.ndarray) -> list[np.ndarray]:
        """Return the users' traits, profiles and friends' mean profiles, by column."""
        columns = np.ascontiguousarray(np.moveaxis(self._users.take(users, axis=0), -1, 0))
        return [columns[: self._traits], *np.split(columns[self._traits :], 2)]


def _path_features(community: Community, candidates: CandidateTable) -> Iterator[np.ndarray]:
    sums = {name: each.astype(np.float32) for name, each in candidates.sums.items()}
    common, degrees = sums["common"], community.graph.degrees
    own = degrees[candidates.users[:, None]].astype(np.float32)
    theirs = degrees[candidates.others].astype(np.float32)
    yield from (np.log(each + _FLOORS[name]) for name, each in sums.items())
    yield _share_of_best(sums["adamic_adar"])
    yield _share_of_best(sums["three_steps"])
    yield common / np.maximum(np.minimum(own, theirs), 1)  # the overlap coefficient
    yield common / np.maximum(own + theirs - common, 1)  # the Jaccard index
    if community.directed:
        yield from _follows_the_user(community, candidates)


def _peer_features(community: Community, candidates: CandidateTable) -> Iterator[np.ndarray]:
    """Yield, for each column, how often users with the newcomer's value befriend the candidate."""
    users, others = candidates.users[:, None], candidates.others
    by_chance = (community.graph.degrees[others] + 1) / len(community)
    for each in community.friends_by_value:
        friends, peers = each.counts(users, others)
        yield np.sqrt(friends / (peers + 1))
        yield np.log((friends + 1) / (peers * by_chance + 1))


def _traits(community: Community) -> Iterator[np.ndarray]:
    """Yield what the graph says of each user alone."""
    graph = community.graph
    degrees = graph.degrees.astype(np.float32)
    kinds = [np.log1p(degrees)]  # these are also averaged over the user's friends
    yield kinds[0]
    yield 1 / (1 + degrees)
    if community.directed:
        yield np.log1p(community.pairs.degrees, dtype=np.float32)
        yield np.log1p(community.followers.degrees, dtype=np.float32)
        returned = community.pairs.degrees + community.followers.degrees - graph.degrees
        yield ((returned + 0.5) / (community.followers.degrees + 1)).astype(np.float32)
    if community.dated:
        ages = np.log(clock.ages(community.now) + _AGE_FLOOR)
        activity = np.log(community.activity + _ACTIVITY_FLOOR)
        latest_pair, first_pair = (
            graph.over_ticks(each, ages) for each in (np.minimum, np.maximum)
        )
        kinds += [activity[MEDIUM_TERM], first_pair]
        yield from (*activity, latest_pair, first_pair)
        yield np.log1p(community.recent_popularity)
        yield np.sqrt(graph.clustering(), dtype=np.float32)
    # With times, this tells what kind of people a user has been meeting lately.
    yield from community.mean_over_friends(np.column_stack(kinds), community.newness).T


def _follows_the_user(community: Community, candidates: CandidateTable) -> Iterator[np.ndarray]:
    """Yield whether each candidate follows the user, and since when."""
    others, followers = candidates.others, community.followers
    found = followers.find_in_rows(candidates.users, others)
    follows = found >= 0
    yield follows
    if followers.ticks is not None:
        ages = np.zeros(others.shape, np.float32)
        since = followers.ticks[found[follows]]
        ages[follows] = np.log(clock.ages(community.now)[since] + _AGE_FLOOR)
        yield ages


def _share_of_best(sums: np.ndarray) -> np.ndarray:
    best = sums.max(axis=1, keepdims=True)
    return np.sqrt(sums / np.where(best > 0, best, 1))


def _log_distance(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    # Column by column, as NumPy's own sum would choose its order by the shape of the batch.
    squares = sum(np.square(this - that) for this, that in zip(these, those, strict=True))
    return np.log(np.sqrt(squares) + _DISTANCE_FLOOR)

"""Hold what is known of a site's users: their friends, profiles and nearest members."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.ranking import clock
from peakflow.friends.algorithm.ranking.categories import (
    Category,
    FriendsByValue,
    telling_categories,
)
from peakflow.friends.algorithm.ranking.graph import Graph, slices_by_cost

# Wider profiles are reduced to this many principal components, to bound the cost of a candidate.
PROFILE_COLUMNS = 32
_PROFILE_SAMPLE = 20_000  # users enough to estimate the columns' means, spreads and components
# A batch of users holds about this many two-step paths and candidates: a few MiB of arrays,
# which stay in the processor's cache.
_PATHS_A_BATCH = 250_000
_PATHS_A_CANDIDATE = 4
# The short, medium and long half-lives, as shares of all pairs. Candidates go by the medium one.
HALF_LIVES, MEDIUM_TERM = (0.004, 0.025, 0.15), 1


@dataclass(frozen=True)
class Community:
    """Holds a site's graph and profiles. Each array has a row per user, in order of their keys."""

    pairs: Graph  # friendships both ways, or follows
    directed: bool
    barred: Graph  # whom a user must never be offered, besides friends
    eligible: np.ndarray  # whether a user may be offered at all
    points: np.ndarray  # the scaled features, or NaN if any is unusable
    profiles: np.ndarray  # the points as the ranker takes them
    nearest: np.ndarray  # the nearest members of the user's group, filled up with `NOBODY`
    categories: Sequence[Category]  # the columns whose values friends tend to share
    now: int = clock.TICKS  # the tick after the last pair

    @classmethod
    def of(
        cls,
        pairs: Graph,
        directed: bool,
        barred: Graph,
        eligible: np.ndarray,
        points: np.ndarray,
        nearest: np.ndarray,
        categories: Sequence[Category] = (),
    ) -> "Community":
        profiles, telling = _standard_profiles(points), telling_categories(categories, pairs)
        return cls(pairs, directed, barred, eligible, points, profiles, nearest, telling)

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def dated(self) -> bool:
        return self.pairs.ticks is not None

    @property
    def graph(self) -> Graph:
        """Return who is linked to whom in either direction, which is what paths run along."""
        return self.pairs.both_ways if self.directed else self.pairs

    @property
    def followers(self) -> Graph:
        return self.pairs.reverse if self.directed else self.pairs

    def before(self, tick: int) -> "Community":
        """Return the community as it was before a tick. Users with no pair yet are not eligible."""
        assert self.pairs.ticks is not None
        pairs = self.pairs.select(self.pairs.ticks < tick)
        seen = pairs.degrees > 0
        seen[pairs.friends] = True
        return replace(self, pairs=pairs, eligible=self.eligible & seen, now=tick)

    @cached_property
    def usable(self) -> np.ndarray:
        return _usable(self.points)

    @cached_property
    def activity(self) -> np.ndarray:
        """Sum each user's pairs, weighted by their age, in a row for each of the `HALF_LIVES`."""
        weights = (clock.decay(self.now, half_life) for half_life in HALF_LIVES)
        return np.stack([self.graph.over_ticks(np.add, each) for each in weights])

    @cached_property
    def recent_popularity(self) -> np.ndarray:
        """Count the friends or followers that each user gained in the latest window."""
        return self.followers.over_ticks(np.add, clock.latest_window(self.now))

    @cached_property
    def by_popularity(self) -> np.ndarray:
        """Order the eligible users by their recent friends, or without dates by all friends."""
        popularity = self.followers.degrees
        if self.dated:
            popularity = self.followers.over_ticks(
                np.add, clock.decay(self.now, HALF_LIVES[MEDIUM_TERM])
            )
        order = np.argsort(-popularity, kind="stable")
        return order[self.eligible[order]]

    @cached_property
    def friends_profile(self) -> np.ndarray:
        """Return the mean profile of each user's friends."""
        return self.mean_over_friends(self.profiles)

    @cached_property
    def newness(self) -> np.ndarray | None:
        """Return each tick's weight in a path, or in an average over a user's friends."""
        return clock.decay(self.now, clock.WINDOW) if self.dated else None

    @cached_property
    def friends_by_value(self) -> list[FriendsByValue]:
        return [FriendsByValue(each, self.graph) for each in self.categories]

    def shared_values(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Sum the rarities of the values that two users share."""
        return sum((each.shared(users, others) for each in self.categories), np.zeros(others.shape))

    def mean_over_friends(
        self, values: np.ndarray, by_tick: np.ndarray | None = None
    ) -> np.ndarray:
        capped = self.graph.capped
        totals = capped.sum_over_friends(np.ones((len(self), 1), np.float32), by_tick)
        return capped.sum_over_friends(values, by_tick) / np.where(totals > 0, totals, 1)

    def mutual_friends(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Count the friends in common, or those whom a user follows and who follow the other."""
        return self.pairs.in_common(users, self.followers, others)

    def distances(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(self.points[users] - self.points[others]).sum(axis=-1))

    def may_offer(self, users: np.ndarray, others: np.ndarray) -> np.ndarray:
        strangers = ~self.pairs.are_friends(users, others) & (users != others)
        return strangers & self.eligible[others] & ~self.barred.are_friends(users, others)

    def batches(self, users: np.ndarray, candidates: int) -> Iterator[np.ndarray]:
        """Cut `users` into batches of about equal work, given the candidates of each."""
        lists = self.graph.degrees[users] + self.barred.degrees[users]
        costs = self._paths[users] + lists + _PATHS_A_CANDIDATE * candidates
        return (users[batch] for batch in slices_by_cost(costs, _PATHS_A_BATCH))

    @cached_property
    def _paths(self) -> np.ndarray:
        return self.graph.capped.sum_over_friends(self.graph.capped.degrees)


def _usable(points: np.ndarray) -> np.ndarray:
    return ~np.isnan(points).any(axis=1)


def _standard_profiles(points: np.ndarray) -> np.ndarray:
    """Standardise the columns and shorten their tails. A row of NaN becomes the average user."""
    usable = _usable(points)
    if not usable.any():
        return np.empty((len(points), 0), np.float32)
    sample = points[np.flatnonzero(usable)[:_PROFILE_SAMPLE]]
    center = np.median(sample, axis=0)
    spread = np.abs(sample - center).mean(axis=0)
    spread[spread == 0] = 1
    profiles = np.zeros(points.shape, np.float32)
    for column, values in enumerate(points.T):
        profiles[usable, column] = np.arcsinh((values[usable] - center[column]) / spread[column])
    if points.shape[1] <= PROFILE_COLUMNS:
        return profiles
    sample = profiles[np.flatnonzero(usable)[:_PROFILE_SAMPLE]].astype(float)
    axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False).Vh[:PROFILE_COLUMNS]
    return profiles @ axes.T.astype(np.float32)

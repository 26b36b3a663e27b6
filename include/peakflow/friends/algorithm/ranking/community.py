"""All that is known of a site's users: their friends, their profiles and their nearest members."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.ranking.graph import Graph, slices_by_cost

# Wider profiles are reduced to this many principal components, to bound the cost of a candidate.
PROFILE_COLUMNS = 32
_PROFILE_SAMPLE = 20_000  # users enough to estimate the columns' means, spreads and components
# A batch of users holds about this many two-step paths and candidates: a few MiB of arrays,
# which stay in the processor's cache.
_PATHS_A_BATCH = 250_000
_PATHS_A_CANDIDATE = 4


@dataclass(frozen=True)
class Community:
    """Each array has a row a user, in the order of their keys."""

    graph: Graph
    points: np.ndarray  # the scaled features, or NaN if any is unusable
    profiles: np.ndarray  # the points as the ranker takes them
    nearest: np.ndarray  # the nearest members of the user's group, filled up with `NOBODY`

    @classmethod
    def of(cls, graph: Graph, points: np.ndarray, nearest: np.ndarray) -> "Community":
        return cls(graph, points, _standard_profiles(points), nearest)

    @cached_property
    def usable(self) -> np.ndarray:
        return _usable(self.points)

    @cached_property
    def by_popularity(self) -> np.ndarray:
        """All users, those with the most friends first."""
        return np.argsort(-self.graph.degrees, kind="stable")

    @cached_property
    def friends_degree(self) -> np.ndarray:
        """The mean logarithm of the degrees of each user's friends."""
        logs = np.log1p(self.graph.degrees, dtype=np.float32)
        return self._mean_over_friends(logs[:, None])[:, 0]

    @cached_property
    def friends_profile(self) -> np.ndarray:
        """The mean profile of each user's friends."""
        return self._mean_over_friends(self.profiles)

    def batches(self, users: np.ndarray, candidates: int) -> Iterator[np.ndarray]:
        """Cut `users` into batches of about equal work, given the candidates of each."""
        costs = self._paths[users] + self.graph.degrees[users] + _PATHS_A_CANDIDATE * candidates
        return (users[batch] for batch in slices_by_cost(costs, _PATHS_A_BATCH))

    @cached_property
    def _paths(self) -> np.ndarray:
        return self.graph.capped.sum_over_friends(self.graph.capped.degrees)

    def _mean_over_friends(self, values: np.ndarray) -> np.ndarray:
        capped = self.graph.capped
        counts = np.maximum(capped.degrees, 1).astype(np.float32)
        return capped.sum_over_friends(values) / counts[:, None]


def _usable(points: np.ndarray) -> np.ndarray:
    return ~np.isnan(points).any(axis=1)


def _standard_profiles(points: np.ndarray) -> np.ndarray:
    """Give every column a like spread and short tails. A row of NaN becomes the average user."""
    usable = _usable(points)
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

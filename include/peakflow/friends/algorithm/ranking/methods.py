"""Score candidates by a learnt ranker, or by one of the baselines that it must beat."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.ranking.candidates import CandidateTable
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.features import PairFeatures
from peakflow.friends.algorithm.ranking.ranker import Ranker
from peakflow.friends.recommendation_summary import MOST_POPULAR, RECENTLY_POPULAR

_FOLLOWER_SCORE = 1000.0  # exceeds any count of capped paths, so that followers come first


@dataclass(frozen=True)
class Method:
    name: str
    ranker: Ranker | None = None
    newcomer_ranker: Ranker | None = None  # if None, newcomers are ranked by profile alone

    def scores(self, features: PairFeatures, candidates: CandidateTable) -> np.ndarray:
        community = features.community
        if ranker := self.newcomer_ranker if candidates.of_newcomers else self.ranker:
            return ranker.chances(features(candidates), candidates.valid)
        if candidates.of_newcomers:
            shared = community.shared_values(candidates.users[:, None], candidates.others)
            return shared + _nearness(community, candidates)
        if self.name == MOST_POPULAR:
            return community.followers.degrees[candidates.others].astype(float)
        if self.name == RECENTLY_POPULAR:
            return community.recent_popularity[candidates.others].astype(float)
        if not community.directed:
            return candidates.sums["common"].astype(float)
        follows = community.followers.find_in_rows(candidates.users, candidates.others) >= 0
        return candidates.sums["followed_by"] + follows * _FOLLOWER_SCORE


def similarity(distance: np.ndarray) -> np.ndarray:
    """Score a nearest member: 1 for an equal profile, and towards 0 far from it."""
    return 1 / (1 + distance)


def _nearness(community: Community, candidates: CandidateTable) -> np.ndarray:
    """Score the nearest members by their similarity, and give the other candidates 0."""
    is_nearest = candidates.is_nearest
    users = np.repeat(candidates.users, is_nearest.sum(axis=1))
    scores = np.zeros(is_nearest.shape)
    scores[is_nearest] = similarity(community.distances(users, candidates.others[is_nearest]))
    return scores


def best_columns(scores: np.ndarray, valid: np.ndarray, count: int | None) -> np.ndarray:
    """Return the columns of each row's `count` highest scores, the earlier of equals first."""
    return np.argsort(np.where(valid, -scores, np.inf), axis=1, kind="stable")[:, :count]

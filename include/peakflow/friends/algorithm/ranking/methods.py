"""The ways to score candidates: the learnt ranker, and the baselines that it must beat."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.ranking.candidates import CandidateTable
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.features import PairFeatures
from peakflow.friends.algorithm.ranking.ranker import Ranker
from peakflow.friends.recommendation_summary import MOST_POPULAR, NEAREST, RECENTLY_POPULAR

_FOLLOWER_SCORE = 1000.0  # over any count of capped paths, so that followers come first
# The ranker knows only a site's past habits. This share of its chances goes to whoever is popular
# now, for when they change. More helps a site of bursts, and costs a steady one as much.
_HEDGE = 0.05


@dataclass(frozen=True)
class Method:
    name: str
    ranker: Ranker | None = None
    # Whether users without a friend get their nearest members, and not this method's choice.
    nearest_for_newcomers: bool = True

    def scores(self, features: PairFeatures, candidates: CandidateTable) -> np.ndarray:
        community = features.community
        if self.ranker:
            chances = self.ranker.chances(features(candidates), candidates.valid)
            return _hedged(chances, community, candidates) if community.dated else chances
        if self.name == MOST_POPULAR:
            return community.followers.degrees[candidates.others].astype(float)
        if self.name == RECENTLY_POPULAR:
            return community.recent_popularity[candidates.others].astype(float)
        if self.name == NEAREST:
            return nearness(community, candidates)
        if not community.directed:
            return candidates.sums["common"].astype(float)
        follows = community.followers.find_in_rows(candidates.users, candidates.others) >= 0
        return candidates.sums["followed_by"] + follows * _FOLLOWER_SCORE


def _hedged(chances: np.ndarray, community: Community, candidates: CandidateTable) -> np.ndarray:
    """Deal a part of each row's chances out by recent popularity, if any candidate has some."""
    popularity = community.recent_popularity[candidates.others].astype(float) * candidates.valid
    totals = popularity.sum(axis=1, keepdims=True)
    return chances + _HEDGE * (popularity - chances * totals) / np.maximum(totals, 1)


def similarity(distance: np.ndarray) -> np.ndarray:
    """The score of a nearest member: 1 for an equal profile, and towards 0 far from it."""
    return 1 / (1 + distance)


def nearness(
    community: Community, candidates: CandidateTable, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Score the nearest members in some `rows` of the candidates, and give the others 0."""
    is_nearest = candidates.is_nearest[rows]
    users = np.repeat(candidates.users[rows], is_nearest.sum(axis=1))
    scores = np.zeros(is_nearest.shape)
    scores[is_nearest] = similarity(community.distances(users, candidates.others[rows][is_nearest]))
    return scores


def best_columns(scores: np.ndarray, valid: np.ndarray, count: int | None) -> np.ndarray:
    """The columns of each row's `count` highest scores, the earlier of equals first."""
    return np.argsort(np.where(valid, -scores, np.inf), axis=1, kind="stable")[:, :count]

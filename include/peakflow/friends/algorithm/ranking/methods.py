"""The ways to score candidates: the learnt ranker, and the baselines that it must beat."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.ranking.candidates import CandidateTable
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.features import pair_features
from peakflow.friends.algorithm.ranking.ranker import Ranker
from peakflow.friends.summaries import MOST_POPULAR


@dataclass(frozen=True)
class Method:
    name: str
    ranker: Ranker | None = None
    # Whether users without a friend get their nearest members, and not this method's choice.
    nearest_for_newcomers: bool = True

    def scores(self, community: Community, candidates: CandidateTable) -> np.ndarray:
        if self.ranker:
            return self.ranker.chances(pair_features(community, candidates), candidates.valid)
        if self.name == MOST_POPULAR:
            return community.graph.degrees[candidates.others].astype(float)
        return candidates.common.astype(float)


def best_columns(scores: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` highest scores, the earlier of equals first."""
    return np.argsort(np.where(valid, -scores, np.inf), axis=1, kind="stable")[:, :count]

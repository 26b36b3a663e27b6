import numpy as np
import pytest

from peakflow.friends.algorithm.ranking.candidates import CandidateTable
from peakflow.friends.algorithm.ranking.features import PairFeatures
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.ranker import Ranker
from peakflow.friends.recommendation_summary import LEARNT
from tests.friends.algorithm.ranking.graphs import community


def test_where_the_ranker_cannot_choose_the_recently_popular_come_first():
    chain = [(at, at + 1) for at in range(100)]
    site = community(101, [*chain, (50, 60), (50, 70), (50, 80)], times=np.arange(103.0))
    candidates, features = CandidateTable.find(site, np.array([0]), 10), PairFeatures(site)
    ones = np.ones(len(features(candidates)), np.float32)
    undecided = Ranker(ones, ones, ones[None], np.zeros(1), np.zeros(1))
    scores = Method(LEARNT, undecided).scores(features, candidates)

    assert candidates.others[0, scores.argmax()] == 50
    assert scores[candidates.valid].sum() == pytest.approx(1)

import numpy as np
import pytest

from peakflow.friends.algorithm.ranking.ranker import Ranker


def examples(seed):
    """The right candidate is the one whose first two features are most alike."""
    features = np.random.default_rng(seed).standard_normal((4, 500, 6), np.float32)
    features[3] = 7
    valid = np.tile(np.arange(6) < 5, (500, 1))
    best = np.where(valid, np.abs(features[0] - features[1]), np.inf).argmin(axis=1)
    return features, valid, np.eye(6, dtype=np.float32)[best]


@pytest.mark.parametrize("networks", [1, 3])
def test_it_learns_a_rule_that_is_not_linear_and_scores_each_list_alone(networks):
    ranker = Ranker.fit(*examples(0), networks)
    features, valid, gains = examples(1)
    chances = ranker.chances(features, valid)
    assert (chances.argmax(axis=1) == gains.argmax(axis=1)).mean() > 0.85
    np.testing.assert_allclose(chances[:, :5].sum(axis=1), 1)

    alone = [ranker.chances(features[:, [at]], valid[[at]]) for at in range(50)]
    assert (np.vstack(alone) == chances[:50]).all()

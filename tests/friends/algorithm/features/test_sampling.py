import numpy as np
import pytest

from peakflow.friends.algorithm.features.sampling import priorities, take_sample


def test_below_the_cap_every_row_keeps_its_count():
    kept, weights = take_sample(np.arange(3.0)[:, None], np.array([5, 1, 2]), cap=3)
    assert dict(zip(kept, weights, strict=True)) == {0: 5, 1: 1, 2: 2}


def test_a_heavy_row_keeps_its_share_of_the_weight():
    counts = np.array([50_000] + [1] * 50_000)
    kept, weights = take_sample(np.arange(50_001.0)[:, None], counts, cap=2000)
    assert len(kept) == 2000
    assert weights[kept == 0] / weights.sum() == pytest.approx(0.5, abs=0.02)


def test_the_rows_of_least_priority_are_enough():
    values, counts = np.arange(500.0)[:, None], np.arange(1, 501)
    least = np.argsort(priorities(values, counts))[:51]
    kept, weights = take_sample(values, counts, cap=50)
    again, same_weights = take_sample(values[least], counts[least], cap=50)
    assert (least[again].tolist(), same_weights.tolist()) == (kept.tolist(), weights.tolist())

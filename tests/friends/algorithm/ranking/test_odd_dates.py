import time

import numpy as np
import pandas as pd
import pytest

from peakflow import FriendRecommender
from peakflow.friends.algorithm.ranking.clock import UNDATED
from peakflow.friends.algorithm.ranking.odd_dates import odd_dates
from tests.friends.algorithm.ranking.graphs import community, random_pairs

SIZE, COUNT = 600, 6000
PAIRS = np.random.default_rng(0).permutation(
    np.unique(np.sort(random_pairs(SIZE, 2 * COUNT)), axis=0)
)
PAIRS = PAIRS[PAIRS[:, 0] != PAIRS[:, 1]][:COUNT]
DAYS = np.linspace(0, 365, COUNT)
BURST = np.column_stack([np.full(200, SIZE), np.arange(200)])


def odd_rows(pairs, times, directed=False):
    """The rows of `pairs` whose dates are odd."""
    graph = community(SIZE + 1, pairs, times=times, directed=directed).pairs
    rows = np.full((SIZE + 1, SIZE + 1), -1)
    rows[*pairs.T[::-1]] = rows[*pairs.T] = np.arange(len(pairs))
    entries = rows[graph.friends_of(np.arange(SIZE + 1))]
    is_odd = odd_dates(graph, times[entries] * 86_400, directed)
    assert not set(entries[is_odd]) & set(entries[~is_odd])
    return sorted(set(entries[is_odd]))


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        DAYS // 1,
        DAYS // 30,
        np.log(DAYS + 1),  # a site that grows fast
        np.exp(DAYS / 100),  # one that dies out
        np.maximum(DAYS, 300),  # a bulk import, and then real dates
        np.where(DAYS < 100, UNDATED, DAYS),
        np.where(DAYS < 10, -20_000, DAYS),  # 1970 for an unknown date
        np.zeros(COUNT),
        (DAYS + 20_000) * 1000,  # milliseconds, which are taken for seconds
        DAYS / 30 + 90 * (DAYS > 350),  # a young site after its summer break
    ],
)
def test_the_dates_of_ordinary_sites_are_believed(times):
    assert odd_rows(PAIRS, times) == []


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("burst", [BURST, BURST[:, ::-1]])
def test_a_users_burst_is_not_believed_even_if_it_takes_days(burst, directed):
    times = np.append(DAYS, np.linspace(360, 366, len(burst)))
    assert odd_rows(np.vstack([PAIRS, burst]), times, directed) == list(range(COUNT, COUNT + 200))


@pytest.mark.parametrize("untrue", [27_000, 27_000 + DAYS[::30], 370])
def test_a_block_of_untrue_dates_is_not_believed(untrue):
    times = DAYS.copy()
    times[::30] = untrue
    assert odd_rows(PAIRS, times) == list(range(0, COUNT, 30))


def test_dates_in_the_near_future_are_not_believed_but_another_time_zones_are():
    today = time.time() / 86_400
    times = today - 364.5 + DAYS
    times[::30] = today + 2 + DAYS[::30]
    assert odd_rows(PAIRS, times) == list(range(0, COUNT, 30))


def test_one_account_decides_neither_the_claim_nor_the_lists():
    strangers = np.column_stack([np.full(500, SIZE), np.arange(500)])
    pairs = pd.DataFrame(np.vstack([PAIRS, strangers]), columns=["id", "friend_id"])
    pairs["created_at"] = np.append(DAYS, np.linspace(365.001, 365.007, 500))
    model = FriendRecommender().fit(pd.DataFrame(index=range(SIZE + 1)), pairs)
    assert model.odd_dates_ >= 500
    assert model.recall_[model.method_] < 0.1  # the other pairs are random
    assert (model.recommendations_.query("position == 1")["friend_id"] == SIZE).sum() < 50

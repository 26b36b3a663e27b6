"""Graphs to test on, and slow, plain answers from dense matrices."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from peakflow import samples
from peakflow.friends import reasons
from peakflow.friends.algorithm.lists.offers import Lists
from peakflow.friends.algorithm.ranking.clock import to_ticks
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.pairs import NOBODY, Entries, PairReading


def entries(pairs, times=None):
    return Entries(*np.array(pairs, int).reshape(-1, 2).T, times)


def community(size, pairs, nearest=(), times=None, directed=False):
    """Users 0 to `size` - 1, with random profiles. `nearest` holds (user, member) pairs."""
    rows = entries(pairs, times)
    listed, barred, _ = PairReading(directed).lists(keys(size), rows, rows.swapped, entries([]))
    ticks = None if times is None else to_ticks(listed.times)
    graph = Graph.of(listed.degrees(range(size)), listed.friends, ticks)
    nobody = Graph.of(barred.degrees(range(size)), barred.friends)
    table = np.full((size, 20), NOBODY, np.int32)
    for user, member in nearest:
        table[user, np.count_nonzero(table[user] != NOBODY)] = member
    points = np.random.default_rng(0).normal(size=(size, 2))
    return Community.of(graph, directed, nobody, np.ones(size, bool), points, table)


def lists_of(whole, method, users=None, count=10, max_exposure=None):
    users = np.arange(len(whole)) if users is None else np.array(users)
    lists = pa.concat_tables(Lists(whole, method, count, max_exposure).of(users))
    return lists.sort_by("id").to_pandas()


def changing_fashions(size=500, count=4000, seed=0):
    """Pairs in the order of time. Half of them go to one of a few stars, who soon fade."""
    random = np.random.default_rng(seed)
    pairs = random.integers(size, size=(count, 2))
    stars = (np.arange(count) * 25 // count + random.integers(5, size=count))[::2]
    pairs[::2, 1] = stars
    return pairs, np.arange(count, dtype=float)


def schools(size=800, pupils=5):
    """Users whose friends are mostly from their small school, their pairs, and those with none."""
    random, ids = np.random.default_rng(0), np.arange(size)
    users = pd.DataFrame(
        {
            "views": random.random(size),
            "plan": random.choice(["free", "paid"], size),
            "high_school": [f"school {at // pupils}" for at in ids],
        }
    )
    one = random.integers(size, size=3 * size)
    pairs = np.column_stack([one, one // pupils * pupils + random.integers(pupils, size=len(one))])
    pairs = pd.DataFrame(np.vstack([pairs, random_pairs(size, size // 4, 1)]))
    pairs = pairs[(pairs % 11 > 0).all(axis=1) & (pairs[0] != pairs[1])]
    return users, pairs.set_axis(["id", "friend_id"], axis=1), np.setdiff1d(ids, pairs)


def random_pairs(size, count, seed=0):
    return np.random.default_rng(seed).integers(size, size=(count, 2))


def keys(size):
    return np.sort(np.random.default_rng(5).integers(2**63, size=size))


def dense(size, pairs):
    matrix = np.zeros((size, size))
    for one, other in pairs:
        matrix[one, other] = matrix[other, one] = one != other
    return matrix


def site(rows, seed=0):
    """The sample users, indexed from 0, and their friendships."""
    day = date(2026, 1, 10)
    users = samples.users(rows, seed, day).drop_columns(["id", "created_at"]).to_pandas()
    pairs = samples.friendships(rows, seed, day).drop_columns("created_at").to_pandas() - 1
    return users, pd.DataFrame(pairs)


def check_lists(lists, size, pairs, count, excluded=(), eligible=True):
    """Every list is full, holds only strangers, follows its scores, and gives true reasons."""
    friends = dense(size, pairs)
    degrees, mutual = friends.sum(axis=1), friends @ friends
    allowed = (friends + dense(size, excluded) + np.eye(size) == 0) & eligible
    lengths = np.minimum(count, allowed.sum(axis=1))
    lists = lists.sort_values(["id", "position"])
    user, other = lists["id"].to_numpy(), lists["friend_id"].to_numpy()
    assert user.tolist() == np.repeat(np.arange(size), lengths).tolist()
    assert lists["position"].tolist() == [at + 1 for length in lengths for at in range(length)]
    assert not lists.duplicated(["id", "friend_id"]).any()
    assert allowed[user, other].all()
    assert np.isfinite(lists["score"]).all()
    assert not (lists.groupby("id")["score"].diff() > 0).any()

    assert lists["mutual_friends"].tolist() == mutual[user, other].tolist()
    said, shared = lists["reason"].to_numpy(), mutual[user, other].astype(int)
    assert list(said[shared > 0]) == list(map(reasons.friends_in_common, shared[shared > 0]))
    others = {reasons.SIMILAR, reasons.POPULAR, reasons.WIDER_CIRCLE, reasons.SUGGESTED}
    assert set(said[shared == 0]) <= others
    assert (mutual @ friends)[user, other][said == reasons.WIDER_CIRCLE].all()
    assert (degrees[other][said == reasons.POPULAR] > np.quantile(degrees, 0.9)).all()
    assert lists["distance"][said == reasons.SIMILAR].notna().all()

"""Graphs to test on, and slow, plain answers from dense matrices."""

from datetime import date

import numpy as np
import pandas as pd

from peakflow import samples
from peakflow.friends import reasons
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.pairs import NOBODY, friend_lists


def community(size, pairs, nearest=()):
    """Users 0 to `size` - 1, with random profiles. `nearest` holds (user, member) pairs."""
    pairs = np.array(pairs, int).reshape(-1, 2).T
    degrees, friends, _ = friend_lists(range(size), pairs, pairs[::-1])
    table = np.full((size, 20), NOBODY, np.int32)
    for user, member in nearest:
        table[user, np.count_nonzero(table[user] != NOBODY)] = member
    points = np.random.default_rng(0).normal(size=(size, 2))
    return Community.of(Graph.of(degrees, friends), points, table)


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


def check_lists(lists, size, pairs, count):
    """Every list is full, holds only strangers, follows its scores, and gives true reasons."""
    friends = dense(size, pairs)
    degrees, mutual = friends.sum(axis=1), friends @ friends
    lengths = np.minimum(count, size - 1 - degrees).astype(int)
    lists = lists.sort_values(["id", "position"])
    user, other = lists["id"].to_numpy(), lists["friend_id"].to_numpy()
    assert user.tolist() == np.repeat(np.arange(size), lengths).tolist()
    assert lists["position"].tolist() == [at + 1 for length in lengths for at in range(length)]
    assert not lists.duplicated(["id", "friend_id"]).any()
    assert not (friends[user, other].any() or (user == other).any())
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

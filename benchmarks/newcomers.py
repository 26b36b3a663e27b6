"""The lists of users who have no friend yet, in two colleges."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import table
from benchmarks.recall import adjacency
from peakflow import FriendRecommender

COLLEGES = ("amherst", "reed")
SEEDS = (10, 11, 12)  # the method was developed on amherst, with other seeds
_NEWCOMERS = 0.1  # the share of the users who lose all their pairs


def measure(data: Path, college: str, seed: int) -> dict[str, float]:
    """Take all pairs from some users, and count the real friends among their offers."""
    users = pd.read_csv(data / f"graphs/{college}_users.csv", index_col="id")
    pairs = pd.read_csv(data / f"graphs/{college}_friends.csv")
    new = np.random.default_rng(seed).permutation(users.index)[: round(_NEWCOMERS * len(users))]
    known, friends = pairs[~pairs.isin(new).any(axis=1)], adjacency(pairs, len(users))
    lists = FriendRecommender().fit(users, known).recommendations_
    lists["is_real"] = friends[lists["id"].to_numpy(), lists["friend_id"].to_numpy()]
    popular = np.argsort(-adjacency(known, len(users)).sum(axis=1))[:10]
    to_others = lists[lists["friend_id"].isin(new) & ~lists["id"].isin(new)]
    return {
        "real friends among the ten most popular users": friends[new][:, popular].mean(),
        "**real friends among a newcomer's ten offers**": lists["is_real"][
            lists["id"].isin(new)
        ].mean(),
        "newcomers who are offered to a user with friends": to_others["friend_id"].nunique()
        / len(new),
        "real friends among those offers": to_others["is_real"].mean(),
    }


def quality(data: Path) -> str:
    means = pd.DataFrame(
        {
            college: pd.DataFrame(measure(data, college, seed) for seed in SEEDS).mean()
            for college in COLLEGES
        }
    )
    rows = [[name, *map("{:.3f}".format, row)] for name, row in means.iterrows()]
    return table(["Share of", *COLLEGES], rows)

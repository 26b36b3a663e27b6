"""Real and claimed recall after an account's burst of pairs, and after a block of untrue dates."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import table
from benchmarks.next_pairs import Cut, cuts
from peakflow import FriendRecommender

Site = tuple[pd.DataFrame, pd.DataFrame]  # the users and their pairs

_USERS, _CIRCLE, _DRAWS, _WITHIN_CIRCLE = 1200, 40, 12_000, 0.95
_STRANGERS, _MISDATED = 500, 0.03


def circles() -> Cut:
    """Generate a year of a site whose users make most of their friends within a small circle."""
    random = np.random.default_rng(0)
    sociability = random.lognormal(sigma=0.7, size=(_USERS // _CIRCLE, _CIRCLE))
    chances = sociability / sociability.sum(axis=1, keepdims=True)
    circle = random.integers(len(chances), size=(_DRAWS, 2))
    within = random.random(_DRAWS) < _WITHIN_CIRCLE
    circle[within, 1] = circle[within, 0]
    member = (chances.cumsum(axis=1)[circle] < random.random((_DRAWS, 2, 1))).sum(axis=2)
    pairs = pd.DataFrame(np.sort(circle * _CIRCLE + member), columns=["id", "friend_id"])
    pairs = pairs.query("id != friend_id").drop_duplicates()
    days = pd.to_timedelta(np.sort(random.uniform(0, 365, len(pairs))), "D")
    return Cut.of(pairs.assign(created_at=pd.Timestamp("2025-01-01") + days), 0.9)


def burst(users: pd.DataFrame, pairs: pd.DataFrame) -> Site:
    strangers = np.random.default_rng(0).permutation(len(users))[:_STRANGERS]
    minutes = pd.to_timedelta(np.linspace(1, 10, _STRANGERS), "min")
    added = {"id": len(users), "friend_id": strangers}
    added["created_at"] = pairs["created_at"].max() + minutes
    return users.reindex(range(len(users) + 1), fill_value=0), pd.concat(
        [pairs, pd.DataFrame(added)]
    )


def misdated(users: pd.DataFrame, pairs: pd.DataFrame) -> Site:
    is_wrong = np.random.default_rng(0).random(len(pairs)) < _MISDATED
    return users, pairs.assign(
        created_at=pairs["created_at"].mask(is_wrong, pd.Timestamp("2099-01-01"))
    )


EVENTS: dict[str, Callable[[pd.DataFrame, pd.DataFrame], Site]] = {
    "none": lambda users, pairs: (users, pairs),
    "a new account adds 500 strangers in ten minutes": burst,
    "3% of the pairs are dated 2099": misdated,
}


def measure(cut: Cut, event: str) -> tuple[float, float]:
    """Return the real recall and the claimed recall."""
    model = FriendRecommender().fit(*EVENTS[event](cut.users, cut.split.known))
    lists = model.recommendations_
    real = cut.split.recall(lists[lists["friend_id"] < cut.split.size])
    return real, model.recall_[model.method_]


def quality(data: Path) -> str:
    sites = {"generated": circles(), "otc": next(cuts(data, (0.4,), ("otc",)))[1]}
    rows = [
        [event, *(f"{figure:.3f}" for cut in sites.values() for figure in measure(cut, event))]
        for event in EVENTS
    ]
    header = [f"{site}: {figure}" for site in sites for figure in ("real", "claimed")]
    return table(["Event", *header], rows)

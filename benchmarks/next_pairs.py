"""Friend recommendations against the pairs that came next, in graphs with times."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import table
from benchmarks.recall import Split, adjacency
from peakflow import FriendRecommender

GRAPHS = ("college", "otc", "email", "facebook")
CUTS = (0.6, 0.75, 0.9)  # percentiles of the pairs' times
CAPS = (None, 100, 20)
_FUTURE = 0.05  # of all pairs


@dataclass(frozen=True)
class Cut:
    """The users seen by some time, numbered from 0, with their pairs so far and their next."""

    users: pd.DataFrame
    split: Split

    @classmethod
    def of(cls, pairs: pd.DataFrame, share: float) -> "Cut":
        times = pairs["created_at"]
        now, later = times.quantile([share, share + _FUTURE])
        # A graph that is dated to the month has a whole month as its future.
        now = min(now, times[times < times.max()].max())
        later = max(later, times[times > now].min())
        past = pairs[pairs["created_at"] <= now]
        ends = past.melt("created_at", value_name="user")
        joined = ends.groupby("user")["created_at"].min()
        numbers = {name: joined.index.get_indexer(pairs[name]) for name in ("id", "friend_id")}
        pairs = pairs.assign(**numbers)[pairs["created_at"] <= later].query(
            "id >= 0 and friend_id >= 0"
        )
        known = pairs["created_at"] <= now
        future = adjacency(pairs[~known], len(joined))
        users = pd.DataFrame({"age": ((now - joined) / pd.Timedelta(days=1)).to_numpy()})
        return cls(
            users, Split(pairs[known], future, len(users), np.flatnonzero(future.sum(axis=1)))
        )

    def recently_popular(self) -> float:
        known = self.split.known
        counts = adjacency(known.tail(round(_FUTURE * len(known))), self.split.size).sum(axis=1)
        return self.split.recall_of_scores(lambda users: np.tile(counts, (len(users), 1)))

    def fit(self, cap: int | None = None) -> tuple[FriendRecommender, float]:
        model = FriendRecommender(max_exposure=cap).fit(self.users, self.split.known)
        return model, self.split.recall(model.recommendations_)


def cuts(
    data: Path, shares: tuple[float, ...] = CUTS, graphs: tuple[str, ...] = GRAPHS
) -> Iterator[tuple[str, Cut]]:
    for name in graphs:
        pairs = pd.read_csv(data / f"dated_graphs/{name}.csv", parse_dates=["created_at"])
        pairs = pairs.query("id != friend_id").sort_values("created_at", kind="stable")
        repeated = pd.DataFrame(np.sort(pairs[["id", "friend_id"]])).duplicated().to_numpy()
        yield from ((name, Cut.of(pairs[~repeated], share)) for share in shares)


def quality(data: Path) -> str:
    rows = []
    for name, cut in cuts(data):
        model, recall = cut.fit()
        claimed = model.recall_[model.method_]
        baselines = cut.split.baselines() | {"recently popular": cut.recently_popular()}
        own = {"**peakflow**": recall, "the run's own figure": claimed}
        gap = {"its gap, cut by cut, as a share of the real one": abs(claimed / recall - 1)}
        rows.append({"graph": name} | baselines | own | gap)
    return _by_graph("Recall at 10", rows)


def exposure(data: Path) -> str:
    rows = []
    for name, cut in cuts(data, CUTS[1:2], GRAPHS[:3]):
        rows.append({"graph": name})
        for cap in CAPS:
            model, recall = cut.fit(cap)
            rows[-1] |= {
                f"{cap or 'none'}: recall at 10": recall,
                f"{cap or 'none'}: the top 25's share of all places": model.top_share_,
            }
    return _by_graph("`max_exposure`", rows)


def _by_graph(title: str, rows: list[dict[str, object]]) -> str:
    means = pd.DataFrame(rows).groupby("graph", sort=False).mean()
    header = [title, *means.index]
    return table(header, [[row, *map("{:.3f}".format, means[row])] for row in means])

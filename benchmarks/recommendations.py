"""Friend recommendations beside the baselines and MLlib's implicit ALS, in recall and at scale."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from benchmarks import inputs
from benchmarks.markdown import table, verdict
from benchmarks.mllib import ALS_SETTINGS
from benchmarks.submit import CLUSTER, JOBS, Cost, new_run, submit
from peakflow import FriendRecommender, samples
from peakflow.core.request import Request
from peakflow.friends.settings import FriendGroupsSettings

TARGETS = {"twitch_ptbr": 0.28, "twitch_engb": 0.215, "lastfm": 0.235, "twitch_ru": 0.22}
UNSEEN = "twitch_ru"
SEEDS = (10, 11, 12)  # of the splits; the defaults were tuned on others
LARGE = int(os.environ.get("BENCH_USERS", 1_000_000))
_HIDDEN = 0.2
_TOP = 10
_PAIRS_A_USER = 10
_MEASURED_AT_SCALE = 2000
_SCORES_A_CHUNK = 20_000_000
_SEED, _DAY = 7, date(2026, 1, 1)


@dataclass
class Split:
    """A graph with a fifth of its pairs hidden. Ids are whole numbers under `size`."""

    known: pd.DataFrame
    hidden: csr_array
    size: int
    users: np.ndarray  # those measured

    @classmethod
    def of(cls, pairs: pd.DataFrame, size: int, seed: int, most: int | None = None) -> "Split":
        random = np.random.default_rng(seed)
        is_hidden = random.permutation(len(pairs)) < _HIDDEN * len(pairs)
        hidden = _adjacency(pairs[is_hidden], size)
        users = random.permutation(np.flatnonzero(hidden.sum(axis=1)))[:most]
        return cls(pairs[~is_hidden], hidden, size, users)

    @cached_property
    def graph(self) -> csr_array:
        return _adjacency(self.known, self.size)

    def recall(self, lists: pd.DataFrame) -> float:
        """The mean, over users with a hidden friend, of the share of those in their lists."""
        lists = lists[lists["id"].isin(self.users)]
        users, friends = lists["id"].to_numpy(), lists["friend_id"].to_numpy()
        shares = self.hidden[users, friends] / self.hidden.sum(axis=1)[users]
        return float(shares.sum() / len(self.users))

    def recall_of_scores(self, scores: Callable[[np.ndarray], np.ndarray]) -> float:
        """Rank everyone but the user and its known friends, given some users' rows of scores."""
        lists = []
        for users in np.array_split(self.users, len(self.users) * self.size // _SCORES_A_CHUNK + 1):
            rows = scores(users)
            rows[self.graph[users].nonzero()] = rows[np.arange(len(users)), users] = -np.inf
            best = np.argpartition(-rows, _TOP, axis=1)[:, :_TOP]
            lists.append(pd.DataFrame({"id": np.repeat(users, _TOP), "friend_id": best.ravel()}))
        return self.recall(pd.concat(lists))

    def baselines(self) -> dict[str, float]:
        graph, degrees = self.graph, self.graph.sum(axis=1)
        # Ties go to the more popular user, which helps most where a user has few paths.
        ties = (degrees + np.random.default_rng(0).random(self.size)) / self.size * 1e-4
        rare = graph.multiply(1 / np.log(np.maximum(degrees, 2))).tocsr()
        scores = {
            "most popular": lambda users: np.tile(degrees + ties, (len(users), 1)),
            "common friends": lambda users: graph[users] @ graph + ties[None],
            "Adamic-Adar": lambda users: rare[users] @ graph + ties[None],
        }
        return {name: self.recall_of_scores(each) for name, each in scores.items()}

    def recall_of_als(self, folder: Path) -> float:
        """From its factors, with known friends left out, which MLlib itself does not do."""
        users, items = (self._factors(folder / side) for side in ("users", "items"))
        return self.recall_of_scores(lambda asking: users[asking] @ items.T)

    def _factors(self, folder: Path) -> np.ndarray:
        rows = pd.read_parquet(folder)
        factors = np.zeros((self.size, len(rows["features"][0])), np.float32)
        factors[rows["id"]] = np.stack(rows["features"])
        return factors


def _adjacency(pairs: pd.DataFrame, size: int) -> csr_array:
    ends = pairs["id"].to_numpy(), pairs["friend_id"].to_numpy()
    one_way = csr_array((np.ones(len(pairs), np.float32), ends), shape=(size, size))
    return (one_way + one_way.T).tocsr()


def quality(data: Path) -> str:
    request = new_run("friend_groups", FriendGroupsSettings())
    splits, rows = {}, []
    for name in TARGETS:
        users = pd.read_csv(data / f"graphs/{name}_users.csv", index_col="id")
        pairs = pd.read_csv(data / f"graphs/{name}_friends.csv")
        for seed in SEEDS:
            split = Split.of(pairs, users.index.max() + 1, seed)
            folder = Path(request.input, f"{name}_{seed}")
            folder.mkdir(parents=True)
            split.known.to_parquet(folder / "friendships", index=False)
            splits[name, folder] = users, split
    submit("mllib.als_factors", request)
    for (name, folder), (users, split) in splits.items():
        als = {f"MLlib ALS, {each}": split.recall_of_als(folder / each) for each in ALS_SETTINGS}
        lists = FriendRecommender().fit(users, split.known).recommendations_
        rows.append({"graph": name, **split.baselines(), **als, "peakflow": split.recall(lists)})
    recalls = pd.DataFrame(rows).groupby("graph", sort=False)
    means, worst = recalls.mean(), recalls.min()["peakflow"]
    lines = [[method, *map("{:.3f}".format, means[method])] for method in means]
    lines[-1] = [f"**{cell}**" for cell in lines[-1]]
    lines += [
        ["its worst split", *map("{:.3f}".format, worst)],
        ["target", *TARGETS.values()],
        ["times Adamic-Adar", *map("{:.2f}".format, means["peakflow"] / means["Adamic-Adar"])],
    ]
    return table(["Recall at 10", *(f"{n}, unseen" if n == UNSEEN else n for n in TARGETS)], lines)


def scale(_: Path) -> str:
    _, _, small = _run_generated(LARGE // 10)
    request, split, large = _run_generated(LARGE)
    folder, measured = Path(request.output), [("id", "in", split.users.tolist())]
    ours = split.recall(pd.read_parquet(folder / "recommendations", filters=measured))
    peer = submit("mllib.als", request).summary
    theirs, peer_seconds = split.recall_of_als(folder / "default"), peer["fit"] + peer["for_all"]

    def seconds(costs: dict[str, Cost]) -> float:
        return sum(cost.seconds for job, cost in costs.items() if job != "export")

    shares = ", ".join(f"{job} {cost.seconds:.0f} s" for job, cost in large.items())
    memory = max(cost.driver_memory for cost in large.values()) // 2**20
    extrapolated = f"lists {peer['for_all']:,.0f} s, extrapolated from {peer['sample']:,} users"
    graph = f"{LARGE:,} users, {len(split.known):,} pairs"
    methods = [
        ["peakflow", f"{seconds(large):,.0f} s", f"{ours:.3f}", shares],
        [
            "MLlib ALS",
            f"{peer_seconds:,.0f} s",
            f"{theirs:.3f}",
            f"fit {peer['fit']:.0f} s, {extrapolated}",
        ],
    ]
    figures = [
        ["Times as fast as ALS", verdict(peer_seconds / seconds(large), least=1)],
        ["A tenth of the graph", f"{seconds(small):.0f} s"],
        ["Ten times the graph", verdict(seconds(large) / seconds(small), most=12)],
        ["Most friends of one user", f"{split.graph.sum(axis=1).max():,.0f}"],
        ["Driver's peak", f"{memory:,} MiB"],
    ]
    header = [graph, "Time after the export", "Recall at 10", "Steps"]
    return f"{table(header, methods)}\n\n{table(['peakflow', ''], figures)}"


def _run_generated(rows: int) -> tuple[Request, Split, dict[str, Cost]]:
    pairs = samples.friendships(rows, _SEED, _DAY, _PAIRS_A_USER / (1 - _HIDDEN))
    split = Split.of(pairs.drop_columns("created_at").to_pandas(), rows + 1, 0, _MEASURED_AT_SCALE)
    users = samples.users(rows, _SEED, _DAY).drop_columns("created_at")
    known = pa.Table.from_pandas(split.known, preserve_index=False)
    settings = FriendGroupsSettings(
        table=inputs.load(f"members_{rows}", users),
        friends_table=inputs.load(f"friendships_{rows}", known),
    )
    request = new_run("friend_groups", settings)
    return request, split, {job: submit(job, request, CLUSTER) for job in JOBS["friend_groups"]}

"""Friend recommendations beside the baselines and MLlib's implicit ALS, in recall and at scale."""

import os
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow as pa

from benchmarks import inputs
from benchmarks.markdown import table
from benchmarks.mllib import ALS_SETTINGS
from benchmarks.recall import HIDDEN, Split
from benchmarks.submit import CLUSTER, JOBS, Cost, new_run, submit
from peakflow import FriendRecommender, samples
from peakflow.core.request import Request
from peakflow.friends.settings import FriendGroupsSettings

GRAPHS = ("twitch_ptbr", "twitch_engb", "lastfm", "twitch_ru")
UNSEEN = "twitch_ru"
SEEDS = (10, 11, 12)  # of the splits; the defaults were tuned on others
LARGE = int(os.environ.get("BENCH_USERS", 1_000_000))
_PAIRS_A_USER = 10
_MEASURED_AT_SCALE = 2000
_SEED, _DAY = 7, date(2026, 1, 1)


def quality(data: Path) -> str:
    request = new_run("friend_groups", FriendGroupsSettings())
    splits, rows = {}, []
    for name in GRAPHS:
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
        ["times Adamic-Adar", *map("{:.2f}".format, means["peakflow"] / means["Adamic-Adar"])],
    ]
    return table(["Recall at 10", *(f"{n}, unseen" if n == UNSEEN else n for n in GRAPHS)], lines)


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
        ["Times as fast as ALS", f"{peer_seconds / seconds(large):.1f}"],
        ["A tenth of the graph", f"{seconds(small):.0f} s"],
        ["Ten times the graph", f"{seconds(large) / seconds(small):.1f}"],
        ["Most friends of one user", f"{split.graph.sum(axis=1).max():,.0f}"],
        ["Driver's peak", f"{memory:,} MiB"],
    ]
    header = [graph, "Time after the export", "Recall at 10", "Steps"]
    return f"{table(header, methods)}\n\n{table(['peakflow', ''], figures)}"


def _run_generated(rows: int) -> tuple[Request, Split, dict[str, Cost]]:
    pairs = samples.friendships(rows, _SEED, _DAY, _PAIRS_A_USER / (1 - HIDDEN))
    split = Split.of(pairs.drop_columns("created_at").to_pandas(), rows + 1, 0, _MEASURED_AT_SCALE)
    users = samples.users(rows, _SEED, _DAY).drop_columns("created_at")
    known = pa.Table.from_pandas(split.known, preserve_index=False)
    settings = FriendGroupsSettings(
        table=inputs.load(f"members_{rows}", users),
        friends_table=inputs.load(f"friendships_{rows}", known),
    )
    request = new_run("friend_groups", settings)
    return request, split, {job: submit(job, request, CLUSTER) for job in JOBS["friend_groups"]}

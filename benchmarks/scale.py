"""How time, memory and bytes grow with rows, cores and rounds."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa

from benchmarks import inputs
from benchmarks.markdown import table, verdict
from benchmarks.submit import CLUSTER, JOBS, Cost, new_run, submit
from benchmarks.timed import ON_EXECUTORS, RESTLESS
from peakflow.friends.settings import FriendGroupsSettings
from peakflow.settings import Settings

SMALL, LARGE = 100_000, 1_000_000
_MIB = 2**20


@dataclass
class WholeRun:
    costs: dict[str, Cost]
    stored: int  # bytes in the run's folder

    @classmethod
    def run(cls, dag_id: str, settings: Settings, *, publish: bool = True) -> "WholeRun":
        request = new_run(dag_id, settings)
        jobs = [*JOBS[dag_id], "publish"] if publish else JOBS[dag_id]
        costs = {job: submit(job, request, CLUSTER) for job in jobs}
        stored = sum(file.stat().st_size for file in Path(request.output).rglob("*.parquet"))
        shutil.rmtree(request.output)
        return cls(costs, stored)

    @property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in self.costs.values())

    @property
    def memory(self) -> int:
        return max(cost.driver_memory for cost in self.costs.values())

    def shares(self) -> str:
        return ", ".join(f"{job} {c.seconds / self.seconds:.0%}" for job, c in self.costs.items())

    def per_row(self, rows: int) -> tuple[str, str]:
        shuffled = sum(cost.shuffled for cost in self.costs.values())
        return f"{self.stored / rows:.0f}", f"{shuffled / rows:.0f}"


def growth(_: Path) -> str:
    ratios, steps = [], []
    for name, dag_id, settings in (
        ("Friends, distinct rows", "friend_groups", inputs.distinct_users),
        ("Titles, k = 50", "title_topics", inputs.titles),
    ):
        small, large = (WholeRun.run(dag_id, settings(rows)) for rows in (SMALL, LARGE))
        ratios.append(
            (
                name,
                f"{small.seconds:.0f} s, {large.seconds:.0f} s",
                verdict(large.seconds / small.seconds, most=11),
                f"{small.memory // _MIB} MiB, {large.memory // _MIB} MiB",
                verdict(large.memory / small.memory, most=1.5),
            )
        )
        steps.append((name, large.shares(), *large.per_row(LARGE)))
    return "\n\n".join(
        [
            table(
                ["100,000 and 1,000,000 rows", "Time", "Ratio", "Driver's peak", "Ratio"], ratios
            ),
            table(
                ["1,000,000 rows", "Shares of the time", "Bytes stored a row", "Shuffled"], steps
            ),
        ]
    )


def ten_million(_: Path) -> str:
    size, rows = 10 * LARGE, []
    for kind, users in (("distinct", inputs.distinct_users), ("many equal", inputs.equal_users)):
        run = WholeRun.run("friend_groups", users(size), publish=kind == "distinct")
        made = run.costs["recommend"].summary["recommendations"]
        costs = f"{run.seconds:.0f} s", f"{run.memory // _MIB} MiB", run.shares()
        rows.append((kind, f"{made:,}", *costs, *run.per_row(size)))
    header = ["Rows", "Recommendations", "Time", "Driver's peak", "Shares of the time"]
    return table([*header, "Bytes stored a row", "Shuffled"], rows)


def cores(_: Path) -> str:
    rows = []
    for dag_id, settings in (
        ("friend_groups", inputs.distinct_users),
        ("title_topics", inputs.titles),
    ):
        request = new_run(dag_id, settings(LARGE // 2))
        export, *jobs = JOBS[dag_id]
        submit(export, request)
        one, two = (
            sum(submit(job, request, f"local[{count}]").seconds for job in jobs) for count in (1, 2)
        )
        rows.append((f"`{dag_id}`", f"{one:.0f} s", f"{two:.0f} s", verdict(one / two, least=1.7)))
    return table(
        ["500,000 rows, between export and publishing", "1 core", "2 cores", "Speed-up"], rows
    )


def stories(_: Path, rows: int = LARGE) -> str:
    """The `stories` job beside the two that find the topics, at a tenth of the rows and at all."""
    seconds = []
    for size in (rows // 10, rows):
        request = new_run("title_topics", inputs.titles(size))
        _export, *topics, found = (submit(job, request).seconds for job in JOBS["title_topics"][:4])
        seconds.append((sum(topics), found))
    (_topics, few), (topics_of_all, many) = seconds
    cells = [f"{few:.1f} s", f"{many:.1f} s", verdict(many / few, most=12)]
    header = [
        f"{rows // 10:,} titles",
        f"{rows:,} titles",
        "Growth",
        "Times `vectorize` and `kmeans`",
    ]
    return table(header, [[*cells, verdict(many / topics_of_all, most=1)]])


def rounds(_: Path) -> str:
    rows = []
    for name, loop in (("classify", _long_classification()), ("K-means", _long_kmeans())):
        seconds = [each["seconds"] for each in loop.summary["rounds"]]
        second, fiftieth = median(seconds[1:4]), median(seconds[48:51])
        times = f"{second:.2f} s", f"{fiftieth:.2f} s"
        rows.append((name, *times, verdict(fiftieth / second, most=1.2)))
    return table(["Loop", "Round 2", "Round 50", "Ratio"], rows)


def _long_kmeans() -> Cost:
    request = new_run(
        "title_topics", inputs.titles(SMALL).model_copy(update={"max_iterations": 51})
    )
    return [submit(job, request) for job in (*JOBS["title_topics"][:2], RESTLESS)][-1]


def _long_classification() -> Cost:
    # A trail that leads away from a crowd takes a round a step, each with the same work.
    x = np.concatenate([np.linspace(-0.5, 0, 4000), 0.75 * np.arange(1, 56)])
    name = inputs.load("trail", pa.table({"id": np.arange(len(x)), "x": x}))
    settings = FriendGroupsSettings(
        table=name,
        feature_columns=("x",),
        scale="none",
        centers=("0",),
        threshold=1,
        max_threshold=1,
    )
    request = new_run("friend_groups", settings)
    return [submit(job, request) for job in (*JOBS["friend_groups"][:2], ON_EXECUTORS)][-1]

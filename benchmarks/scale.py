"""How time, memory and bytes grow with rows and cores."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs
from benchmarks.markdown import table
from benchmarks.submit import CLUSTER, JOBS, Cost, new_run, submit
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

    def per_row(self, rows: int) -> str:
        return f"{self.stored / rows:.0f}"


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
                f"{large.seconds / small.seconds:.2f}",
                f"{small.memory // _MIB} MiB, {large.memory // _MIB} MiB",
                f"{large.memory / small.memory:.2f}",
            )
        )
        steps.append((name, large.shares(), large.per_row(LARGE)))
    return "\n\n".join(
        [
            table(
                ["100,000 and 1,000,000 rows", "Time", "Ratio", "Driver's peak", "Ratio"], ratios
            ),
            table(["1,000,000 rows", "Shares of the time", "Bytes stored a row"], steps),
        ]
    )


def ten_million(_: Path) -> str:
    size, rows = 10 * LARGE, []
    for kind, users in (("distinct", inputs.distinct_users), ("many equal", inputs.equal_users)):
        run = WholeRun.run("friend_groups", users(size), publish=kind == "distinct")
        made = run.costs["recommend"].summary["recommendations"]
        costs = f"{run.seconds:.0f} s", f"{run.memory // _MIB} MiB", run.shares()
        rows.append((kind, f"{made:,}", *costs, run.per_row(size)))
    header = ["Rows", "Recommendations", "Time", "Driver's peak", "Shares of the time"]
    return table([*header, "Bytes stored a row"], rows)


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
        rows.append((f"`{dag_id}`", f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}"))
    return table(
        ["500,000 rows, between export and publishing", "1 core", "2 cores", "Speed-up"], rows
    )

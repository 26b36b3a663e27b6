"""Speed beside what a user would pick instead."""

import time
from dataclasses import replace
from pathlib import Path

from sklearn.cluster import HDBSCAN

from benchmarks import inputs
from benchmarks.markdown import table
from benchmarks.submit import JOBS, new_run, submit
from peakflow import DensityPeaks

MILLION = 1_000_000


def wide_beside_kmeans(_: Path, rows: int = MILLION, width: int = 50) -> str:
    """Every job of the pipeline, at a tenth of the size and in full."""
    jobs, runs = JOBS["friend_groups"], []
    for size in (rows // 10, rows):
        request = new_run("friend_groups", inputs.wide_users(size, width))
        runs.append([submit(job, request) for job in jobs])
    settings = request.settings.model_copy(update={"k": inputs.BLOBS})
    peer = submit("mllib.kmeans", replace(request, settings=settings))

    def growth(title: str, small: float, large: float) -> list[str]:
        return [title, f"{small:.1f} s", f"{large:.1f} s", f"{large / small:.2f}"]

    by_size = [
        growth(f"`{job}`", small.seconds, large.seconds)
        for job, small, large in zip(jobs, *runs, strict=True)
    ]
    by_size.append(growth("all", *(sum(cost.seconds for cost in run) for run in runs)))
    recalls = (run[-1].summary["search_recall"] for run in runs)
    by_size.append(["recall of the top 10", *(f"{r:.3f}" if r else "exact" for r in recalls), ""])
    mine, theirs = sum(cost.seconds for cost in runs[-1][1:3]), peer.seconds
    groups = [["inside the jobs", f"{mine:.1f} s", f"{theirs:.1f} s", f"{mine / theirs:.2f}"]]
    sizes = [f"{width} columns", f"{rows // 10:,} rows", f"{rows:,} rows", "Times the time"]
    beside = [f"The groups of {rows:,} rows", "peakflow", "MLlib KMeans", "Times its time"]
    return f"{table(sizes, by_size)}\n\n{table(beside, groups)}"


def friends_beside_lsh(_: Path) -> str:
    request = new_run("friend_groups", inputs.distinct_users(200_000))
    *_earlier, ours = (submit(job, request) for job in JOBS["friend_groups"])
    peer = submit("mllib.lsh", request).summary
    setting = f"MLlib LSH, {peer['tables']} tables, buckets of {peer['bucket']:.3f}"
    timed = f"{peer['time']:.1f} s for {peer['queries']:,} users, so {peer['for_all']:,.0f} s"
    rows = [
        (
            "peakflow",
            "exact",
            f"{ours.seconds:.1f} s",
            f"{peer['for_all'] / ours.seconds:.0f}",
        ),
        (setting, f"{peer['recall']:.0%}", timed, ""),
    ]
    return table(["Top 10 for 200,000 rows", "Recall", "Time", "Times as fast"], rows)


def estimator_beside_hdbscan(_: Path) -> str:
    points, seconds = inputs.blobs(100_000), []
    for estimator in (DensityPeaks(scale="none"), HDBSCAN(min_cluster_size=15, copy=True)):
        started = time.perf_counter()
        estimator.fit(points)
        seconds.append(time.perf_counter() - started)
    mine, theirs = seconds
    row = "100,000", f"{mine:.2f} s", f"{theirs:.1f} s", f"{theirs / mine:.0f}"
    return table(["Rows", "`DensityPeaks`", "scikit-learn HDBSCAN", "Times as fast"], [row])

"""Speed beside what a user would pick instead."""

import time
from dataclasses import replace
from pathlib import Path

from sklearn.cluster import HDBSCAN

from benchmarks import inputs
from benchmarks.markdown import table, verdict
from benchmarks.submit import JOBS, Cost, new_run, submit
from peakflow import DensityPeaks

MILLION = 1_000_000


def _times(costs: list[Cost], peer: Cost) -> list[tuple[str, float, float]]:
    return [
        ("inside the jobs", sum(cost.seconds for cost in costs), peer.seconds),
        ("with `spark-submit`", sum(cost.wall for cost in costs), peer.wall),
    ]


def friends_beside_kmeans(_: Path) -> str:
    rows = []
    for kind, users in (("distinct", inputs.distinct_users), ("many equal", inputs.equal_users)):
        request = new_run("friend_groups", users(MILLION))
        _export, *ours = (submit(job, request) for job in JOBS["friend_groups"][:3])
        k = inputs.BLOBS if kind == "distinct" else ours[0].summary["k"]
        peer = submit(
            "mllib.kmeans", replace(request, settings=request.settings.model_copy(update={"k": k}))
        )
        rows += [
            (kind, timed, f"{mine:.1f} s", f"{theirs:.1f} s", verdict(mine / theirs, most=2))
            for timed, mine, theirs in _times(ours, peer)
        ]
    return table(["1,000,000 rows", "Timed", "peakflow", "MLlib KMeans", "Times its time"], rows)


def wide_beside_kmeans(_: Path, rows: int = MILLION, width: int = 50) -> str:
    """Every job of the pipeline, at a tenth of the size and in full."""
    jobs, runs = JOBS["friend_groups"], []
    for size in (rows // 10, rows):
        request = new_run("friend_groups", inputs.wide_users(size, width))
        runs.append([submit(job, request) for job in jobs])
    settings = request.settings.model_copy(update={"k": inputs.BLOBS})
    peer = submit("mllib.kmeans", replace(request, settings=settings))

    def growth(title: str, small: float, large: float, judged: bool) -> list[str]:
        times = verdict(large / small, most=11) if judged else f"{large / small:.2f}"
        return [title, f"{small:.1f} s", f"{large:.1f} s", times]

    by_size = [
        growth(f"`{job}`", small.seconds, large.seconds, judged=False)
        for job, small, large in zip(jobs, *runs, strict=True)
    ]
    by_size += [
        growth("all, inside the jobs", *(sum(c.seconds for c in run) for run in runs), judged=True),
        growth(
            "all, with `spark-submit`", *(sum(c.wall for c in run) for run in runs), judged=True
        ),
    ]
    recalls = (run[-1].summary["search_recall"] for run in runs)
    by_size.append(["recall of the top 10", *(f"{r:.3f}" if r else "exact" for r in recalls), ""])
    groups = [
        (timed, f"{mine:.1f} s", f"{theirs:.1f} s", verdict(mine / theirs, most=3))
        for timed, mine, theirs in _times(runs[-1][1:3], peer)
    ]
    sizes = [f"{width} columns", f"{rows // 10:,} rows", f"{rows:,} rows", "Times the time"]
    beside = [f"The groups of {rows:,} rows", "peakflow", "MLlib KMeans", "Times its time"]
    return f"{table(sizes, by_size)}\n\n{table(beside, groups)}"


def titles_beside_kmeans(_: Path) -> str:
    request = new_run("title_topics", inputs.titles(MILLION))
    _export, *ours = (submit(job, request) for job in JOBS["title_topics"][:3])
    peer = submit("mllib.tfidf_kmeans", request)
    header = [
        f"1,000,000 titles, {ours[0].summary['distinct']:,} distinct",
        f"peakflow, {len(ours[1].summary['rounds'])} rounds",
        f"jieba + MLlib, {peer.summary['iterations']} iterations",
        "Times as fast",
    ]
    rows = [
        (timed, f"{mine:.1f} s", f"{theirs:.1f} s", verdict(theirs / mine, least=2))
        for timed, mine, theirs in _times(ours, peer)
    ]
    return table(header, rows)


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
            verdict(peer["for_all"] / ours.seconds, least=10),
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
    row = "100,000", f"{mine:.2f} s", f"{theirs:.1f} s", verdict(theirs / mine, least=20)
    return table(["Rows", "`DensityPeaks`", "scikit-learn HDBSCAN", "Times as fast"], [row])

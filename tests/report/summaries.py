"""Made-up summaries in the shapes that the jobs write."""

import json
from dataclasses import asdict

import numpy as np

from peakflow.pipeline import find_pipeline
from peakflow.report import page, plain
from peakflow.report.findings import Findings
from peakflow.results.gates import judge
from peakflow.settings import ResultSettings
from peakflow.storage.files import LocalFiles
from peakflow.summaries import Cluster, ResultSummary
from tests.results.results import exported
from tests.runs import new_request

HOSTILE = "</script><script>window.hacked=1</script><img src=x onerror=window.hacked=1>{{7*7}}$$x$$"
UNSHOWN = {
    "columns": [],
    "scaling": {},
    "spans": {},
    "center_ids": [],
    "start": {"clustered": 0, "unclustered": 0, "least_gap": None},
    "unusable": 0,
}


def write_run(folder, dag_id, summaries, **settings):
    """Store the summaries as JSON, and return what a report finds there."""
    request = new_request(dag_id, str(folder), "2026-03-02", "run", **settings)
    for step, summary in summaries.items():
        LocalFiles().write(f"{request.output}/_peakflow/{step}.json", json.dumps(summary).encode())
    return Findings.read(request, find_pipeline(dag_id).outline, LocalFiles())


def render(findings):
    return page.render(findings, find_pipeline(findings.request.pipeline).report)


def lines(findings):
    return plain.lines(findings, find_pipeline(findings.request.pipeline).report)


def friends(sizes=(6000, 3000, 990), columns=("reputation", "views"), name=str, points=200):
    random = np.random.default_rng(0)
    profile = {column: {"low": 1.0, "median": 1234.5, "high": 98765.4} for column in columns}
    rounds = [
        {"round": 1, "threshold": 0.25, "clustered": 900, "unclustered": 100, "seconds": 0.2},
        {"round": 2, "threshold": 0.5, "clustered": 90, "unclustered": 10, "seconds": 0.1},
    ]
    clusters = [{"center_id": name(at), "profile": profile} for at in range(len(sizes))]
    result = _result(sizes, clusters, rounds, name, points) | {"recommendations": 99900}
    graph = {
        "id": [name(at) for at in range(points)],
        "density": random.lognormal(size=points).tolist(),
        "separation": random.lognormal(size=points).tolist(),
        "center": [at < len(sizes) for at in range(points)],
    }
    return _ends("users", result) | {
        "find_centers": {"k": len(sizes), "rows": result["rows"], "graph": graph} | UNSHOWN,
        "classify": {"rounds": rounds, "done": True},
        "recommend": result,
    }


def titles(sizes=(6000, 3000, 990), name="球队赢得第{}场比赛".format, points=200):
    rounds = [{"round": at, "moved": (7 - at) ** 3, "seconds": 0.1} for at in range(1, 8)]
    clusters = [
        {"representative": name(at), "keywords": [name(at)[:20], "比赛"], "samples": [name(-1)] * 5}
        for at in range(len(sizes))
    ]
    result = _result(sizes, clusters, rounds, name, points)
    return _ends("titles", result) | {
        "vectorize": {"k": len(sizes), "rows": result["rows"], "distinct": 1},
        "kmeans": {"rounds": rounds, "done": True, "converged": True},
        "stories": {"count": 0, "rows": 0, "largest": []},
        "describe": result,
    }


def gates(result, last_rows=None):
    clusters = [Cluster(cluster=0, size=c["size"], signature=0) for c in result["clusters"]]
    judged = judge(
        ResultSummary(rows=result["rows"], clusters=clusters), last_rows, ResultSettings()
    )
    return {"gates": [asdict(gate) for gate in judged]}


def _result(sizes, clusters, rounds, name, points):
    random = np.random.default_rng(1)
    labels = np.arange(points) % len(sizes)
    x, y = (random.normal(size=(len(sizes), 2))[labels] * 4 + random.normal(size=(points, 2))).T
    return {
        "rows": sum(sizes) + 10,
        "reasons": {"too far": 10},
        "rounds": rounds,
        "converged": True,
        "map": {
            "x": x.tolist(),
            "y": y.tolist(),
            "cluster": [*labels.tolist()[:-1], None],
            "label": [name(at) for at in range(points)],
        },
        "clusters": [
            each | {"cluster": at, "size": sizes[at], "signature": {}}
            for at, each in enumerate(clusters)
        ],
    }


def _ends(table, result):
    """Cluster n has the id 11 + n. The first is as it was, the second doubled, the rest are new."""
    changes = [{"id": 5, "status": "ended", "size": 0, "previous_size": 700}]
    for each in result["clusters"]:
        before = {0: each["size"], 1: each["size"] // 2}.get(each["cluster"], 0)
        change = {"status": "continued" if before else "new", "previous_size": before}
        changes.append(change | {"id": 11 + each["cluster"], "size": each["size"]})
    return {
        "export": asdict(exported(table, rows=result["rows"])),
        "check": gates(result),
        "publish": {
            "result_id": "0123456789ab",
            "ids": {str(each["cluster"]): 11 + each["cluster"] for each in result["clusters"]},
            "previous_day": "2026-03-01",
            "changes": changes,
        },
    }

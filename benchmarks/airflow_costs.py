"""What peakflow adds to Airflow's own costs: whole DAGs on small tables, and parsing."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.markdown import table, verdict
from peakflow.cli.embedded import home
from peakflow.core.dag_folder import DAG_FOLDER

_EMPTY_JOB = "from pyspark.sql import SparkSession\nSparkSession.builder.getOrCreate().stop()\n"
_SPARK_DAG = """
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, chain
with DAG({name!r}) as dag:
    chain(*(SparkSubmitOperator(task_id=f"job_{{n}}", application={job!r}) for n in range({jobs})))
"""
_TRIVIAL_DAG = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
with DAG({name!r}) as dag:
    EmptyOperator(task_id="nothing")
"""
_PARSE = """
import sys, time
from airflow.dag_processing.dagbag import DagBag
started = time.perf_counter()
assert len(DagBag(sys.argv[1]).dags) == int(sys.argv[2])
print(time.perf_counter() - started)
"""


def _peakflow(*arguments: object, **environment: str) -> float:
    programs = Path(sys.executable).parent
    environment |= {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    started = time.perf_counter()
    command = [programs / "peakflow", *map(str, arguments)]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - started


def _spark_jobs_of_last_run() -> int:
    with closing(sqlite3.connect(home() / "airflow/airflow.db")) as airflow:
        return airflow.execute(
            "SELECT count(*) FROM task_instance WHERE pool = 'peakflow_spark' AND state = 'success'"
            " AND run_id = (SELECT run_id FROM dag_run ORDER BY id DESC LIMIT 1)"
        ).fetchone()[0]


def _beside_empty_jobs(dag_id: str, source: str, folder: Path, job: Path) -> tuple[float, ...]:
    mine = _peakflow("airflow", "dags", "test", dag_id, "--conf", json.dumps({"table": source}))
    jobs, name = _spark_jobs_of_last_run(), f"empty_{dag_id}"
    (folder / f"{name}.py").write_text(_SPARK_DAG.format(name=name, job=str(job), jobs=jobs))
    empty = _peakflow("airflow", "dags", "test", name, AIRFLOW__CORE__DAGS_FOLDER=str(folder))
    return jobs, mine, empty


def small_dags(data: Path) -> str:
    folder, rows = home() / "empty_dags", []
    folder.mkdir()
    (job := home() / "empty_job.py").write_text(_EMPTY_JOB)
    tables = {"friend_groups": "users/martialarts.csv", "title_topics": "titles/thucnews_457.csv"}
    for file in tables.values():
        _peakflow("load", data / file, "--table", Path(file).stem)
    _peakflow("run", "db_to_hdfs", "table=martialarts")  # the first job ever archives the classes
    for dag_id, file in tables.items():
        trials = [_beside_empty_jobs(dag_id, Path(file).stem, folder, job) for _ in range(2)]
        jobs, mine, empty = map(min, zip(*trials, strict=True))
        times = f"{mine:.0f} s", f"{empty:.0f} s", verdict(mine / empty, most=1.25)
        rows.append((f"`{dag_id}` on `{Path(file).stem}`", jobs, *times))
    return table(["DAG", "Spark jobs", "peakflow", "As many empty jobs", "Times their time"], rows)


def parsing(_: Path) -> str:
    names = [file.stem for file in DAG_FOLDER.rglob("*.py")]  # the demo's too
    folders = {"`EmptyOperator`": home() / "trivial", "`SparkSubmitOperator`": home() / "one_job"}
    for folder, text in zip(folders.values(), (_TRIVIAL_DAG, _SPARK_DAG), strict=True):
        folder.mkdir()
        for name in names:
            (folder / f"{name}.py").write_text(text.format(name=name, job="job.py", jobs=1))

    def parse(folder: Path) -> tuple[float, float]:
        started = time.perf_counter()
        command = [sys.executable, "-c", _PARSE, folder, str(len(names))]
        inside = float(subprocess.check_output(command).splitlines()[-1])
        return time.perf_counter() - started, inside

    trials = [[parse(folder) for folder in (DAG_FOLDER, *folders.values())] for _ in range(7)]
    mine, *others = np.median(trials, axis=0)
    rows = [
        (timed, operator, f"{ours:.2f} s", f"{other:.2f} s", verdict(ours / other, most=1.5))
        for operator, theirs in zip(folders, others, strict=True)
        for timed, ours, other in zip(
            ("a new process", "`DagBag` alone"), mine, theirs, strict=True
        )
    ]
    return table(["Timed", "Beside DAGs of one", "peakflow's", "Theirs", "Times their time"], rows)

"""What peakflow's DAG files add to Airflow's own time for parsing."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.markdown import table
from peakflow.cli.embedded import home
from peakflow.core.dag_folder import DAG_FOLDER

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
        (timed, operator, f"{ours:.2f} s", f"{other:.2f} s", f"{ours / other:.2f}")
        for operator, theirs in zip(folders, others, strict=True)
        for timed, ours, other in zip(
            ("a new process", "`DagBag` alone"), mine, theirs, strict=True
        )
    ]
    return table(["Timed", "Beside DAGs of one", "peakflow's", "Theirs", "Times their time"], rows)

"""The real `peakflow` command, in a home of its own."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import psutil

from tests.spark.server import CACHE

AIRFLOW = "airflow/airflow.db"
PEAKFLOW = Path(sys.executable).with_name("peakflow")


class Command:
    def __init__(self, home, program=PEAKFLOW):
        self.home, self.program = home, program
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "PEAKFLOW"))
        }
        self.environment = inherited | {
            "PEAKFLOW_HOME": str(home),
            "AIRFLOW__PEAKFLOW__CACHE": str(CACHE),
        }

    def start(self, *arguments, **environment):
        return psutil.Popen(
            [self.program, *map(str, arguments)],
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __call__(self, *arguments, fails=False, **environment):
        with self.start(*arguments, **environment) as command:
            output = command.stdout.read()
        assert bool(command.returncode) == fails, output
        return output

    def python(self, code, **environment):
        """Run code inside the embedded Airflow, and return the JSON that it prints last."""
        program = f"from peakflow.cli.embedded import activate; activate()\n{code}"
        output = subprocess.check_output(
            [sys.executable, "-c", program], env=self.environment | environment, text=True
        )
        return json.loads(output.splitlines()[-1])

    def load(self, table, frame):
        with closing(sqlite3.connect(self.home / "peakflow.db")) as database:
            pd.DataFrame(frame).to_sql(table, database, index=False)

    def query(self, sql, database="peakflow.db"):
        with closing(
            sqlite3.connect(self.home / database, timeout=120, isolation_level=None)
        ) as connection:
            return connection.execute(sql).fetchall()

    def tasks(self, dag_id, column="state"):
        """A column of each task of the DAG's newest run."""
        of_dag = f"WHERE dag_id = '{dag_id}'"
        newest = f"SELECT run_id FROM dag_run {of_dag} ORDER BY id DESC LIMIT 1"
        sql = f"SELECT task_id, {column} FROM task_instance {of_dag} AND run_id = ({newest})"
        return dict(self.query(sql, AIRFLOW))

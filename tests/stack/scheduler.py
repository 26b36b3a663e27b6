"""Airflow's scheduler, API server and DAG processor on the cluster, driven as a user would."""

import json
import subprocess
from urllib.parse import quote

import requests

from peakflow.store.database import connect
from tests.stack.databases import SERVICES, url_of
from tests.stack.services import SCRIPTS, wait_for

_SERVICES = ("airflow-scheduler", "airflow-dag-processor", "airflow-api-server")


class Airflow:
    def __init__(self, cluster, configuration):
        self._cluster = cluster
        self._configuration = configuration | {
            "AIRFLOW__CORE__PARALLELISM": "3",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "300",
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
            "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",
        }
        self.address = f"http://127.0.0.1:{cluster.ports['AIRFLOW']}"
        self._headers = {}

    def start(self):
        self._cluster.start("postgres", "mariadb")
        self._cluster.start("airflow-api-server", **self._configuration)
        self._cluster.start("airflow-dag-processor", **self._configuration)
        self.log_in()

    def log_in(self):
        login = {"username": "admin", "password": self._cluster.secret("admin-password")}
        token = self._call("POST", "/auth/token", login)["access_token"]
        self._headers = {"Authorization": f"Bearer {token}"}
        wait_for(self._has_parsed_the_pipelines, "the DAGs to be parsed", pause=1)

    def stop(self):
        self._cluster.stop(*_SERVICES, *SERVICES.values())

    def schedule(self, source, results, spark_conf):
        """Start the scheduler anew, with these kinds of database. Returns an engine for each."""
        self._configuration |= {
            "STACK_SOURCE": SERVICES[source],
            "STACK_RESULTS": SERVICES[results],
            "AIRFLOW__PEAKFLOW__PARTITIONS": "2",  # or these small tables would need no Spark
            "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(self._cluster.spark_conf | spark_conf),
        }
        self._cluster.stop("airflow-scheduler")
        self._cluster.start("airflow-scheduler", **self._configuration)
        return [connect(url_of(self._cluster, kind)) for kind in (source, results)]

    def command(self, *words):
        environment = self._cluster.environment | self._configuration
        done = subprocess.run(
            [SCRIPTS / "run.sh", *words], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def api(self, method, path, body=None):
        return self._call(method, f"/api/v2/{path}", body)

    def set_paused(self, dag_id, paused):
        self.api("PATCH", f"dags/{dag_id}", {"is_paused": paused})

    def runs(self, dag_id, run_type):
        query = f"dags/{dag_id}/dagRuns?run_type={run_type}&order_by=logical_date"
        return [DagRun(self, fields) for fields in self.api("GET", query)["dag_runs"]]

    def night(self, dag_id):
        """The DAG's first scheduled run."""
        return wait_for(lambda: self.runs(dag_id, "scheduled"), "a scheduled run", pause=1)[0]

    def _has_parsed_the_pipelines(self):
        assert not self.api("GET", "importErrors")["import_errors"]
        parsed = {dag["dag_id"] for dag in self.api("GET", "dags")["dags"]}
        return parsed >= {"friend_groups", "title_topics"}

    def _call(self, method, path, body):
        response = requests.request(
            method, self.address + path, json=body, headers=self._headers, timeout=120
        )
        assert response.ok, response.text
        return response.json()


class DagRun:
    def __init__(self, airflow, fields):
        self._api, self.dag_id, self.run_id = airflow.api, fields["dag_id"], fields["dag_run_id"]
        self._path = f"dags/{self.dag_id}/dagRuns/{quote(self.run_id)}"

    def __getitem__(self, field):
        return self._api("GET", self._path)[field]

    def tasks(self):
        tasks = self._api("GET", f"{self._path}/taskInstances")["task_instances"]
        return {task["task_id"]: task for task in tasks}

    def log(self, task_id):
        attempt = self.tasks()[task_id]["try_number"]
        lines = self._api("GET", f"{self._path}/taskInstances/{task_id}/logs/{attempt}")["content"]
        return "\n".join(f"{line['event']} {line.get('error_detail', '')}" for line in lines)

    def wait(self):
        """Its state when it has ended."""
        wait_for(lambda: self["state"] in ("success", "failed"), self.run_id, 2000, pause=2)
        return self["state"]

    def assert_succeeds(self):
        self.wait()
        failed = [name for name, task in self.tasks().items() if task["state"] == "failed"]
        assert not failed, f"{failed[0]} failed:\n{self.log(failed[0])[-6000:]}"
        assert self["state"] == "success"

    def mark_failed(self, task_id):
        self._api("PATCH", f"{self._path}/taskInstances/{task_id}", {"new_state": "failed"})

    def clear(self, task_id):
        """Clear a task and those after it."""
        choice = {"dag_run_id": self.run_id, "task_ids": [task_id], "include_downstream": True}
        body = choice | {"dry_run": False, "only_failed": False}
        self._api("POST", f"dags/{self.dag_id}/clearTaskInstances", body)

"""An Airflow with CeleryExecutor, FAB, a path in its address, OpenLineage and a root on S3."""

import json
import subprocess
import sys

import sqlalchemy as sa

from tests.stack.browsing import PASSWORD, PATIENCE
from tests.stack.databases import url_of
from tests.stack.services import SCRIPTS, Stack, free_port
from tests.wide.cloud.servers import BUCKET, CLIENTS, INSTALLED, SPARK_JARS, Server

PATH = "/team/airflow"
ROOT = f"s3://{BUCKET}/site"
WORKERS = ("left", "right")
_FAB = "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
# The user `editor` may see Airflow, but only the DAG `desk`.
_USERS = f"""
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

with get_application_builder() as builder:
    security = builder.sm
    security.sync_roles()
    role = security.add_role("Desk")
    for resource in ("Website", "DAG:desk", "DAG Runs", "Task Instances"):
        security.add_permission_to_role(role, security.create_permission("can_read", resource))
    for name, role in (("admin", security.find_role("Admin")), ("editor", role)):
        assert security.add_user(name, name, name, f"{{name}}@example.org", role, {PASSWORD!r})
"""


class Site(Stack):
    """Each Airflow process has a home, a copy of the DAGs and a temporary folder of its own."""

    def __init__(self, s3, dags):
        super().__init__()
        self.dags, self.ports["REDIS"] = dags, free_port()
        self.origin = f"http://127.0.0.1:{self.ports['AIRFLOW']}"
        self.address = f"{self.origin}{PATH}"
        self.database = sa.create_engine(url_of(self, "postgresql"), poolclass=sa.NullPool)
        self.metadata = sa.create_engine(
            url_of(self, "postgresql", "airflow"), poolclass=sa.NullPool
        )
        listing = subprocess.check_output(
            [SCRIPTS / "run.sh", "env", "-0"],
            env=self.environment | {"STACK_SOURCE": "postgres"},
            text=True,
        )
        stack = dict(each.split("=", 1) for each in listing.split("\0") if each)
        redis = f"redis://127.0.0.1:{self.ports['REDIS']}"
        self.settings = {n: v for n, v in stack.items() if "HDFS" not in n and "SPARK" not in n} | {
            **CLIENTS,
            "AIRFLOW_CONN_AWS_DEFAULT": s3.connection(),
            "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[1]"}),
            "AIRFLOW__PEAKFLOW__ROOT": ROOT,
            "AIRFLOW__PEAKFLOW__POOL": "default_pool",
            "AIRFLOW__PEAKFLOW__RETRIES": "0",
            "AIRFLOW__PEAKFLOW__PARTITIONS": "2",  # or these small tables would need no Spark
            "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(SPARK_JARS),
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CORE__AUTH_MANAGER": _FAB,
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.address}/execution/",
            "AIRFLOW__API__BASE_URL": self.address,
            "AIRFLOW__CELERY__BROKER_URL": f"{redis}/0",
            "AIRFLOW__CELERY__RESULT_BACKEND": f"{redis}/1",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "AIRFLOW__CELERY__OPERATION_TIMEOUT": "60",
            "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "3",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "180",
            "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "120",
            "AIRFLOW__OPENLINEAGE__INCLUDE_FULL_TASK_INFO": "true",  # the more to be searched
        }

    def environment_of(self, name):
        home = self.state / name
        if not home.exists():
            for folder in ("dags", "tmp"):
                (home / folder).mkdir(parents=True)
            (home / "dags/site.py").write_text(self.dags)
        transport = {"type": "file", "log_file_path": str(home / "lineage.json"), "append": True}
        own = {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(home / "dags"),
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
            "TMPDIR": str(home / "tmp"),
        }
        if name not in WORKERS:
            return self.settings | own
        # A worker asks the API server for connections, and has no way into Airflow's database.
        hidden = ("AIRFLOW_CONN_", "AIRFLOW__DATABASE__")
        return {n: v for n, v in self.settings.items() if not n.startswith(hidden)} | own

    def run(self, *arguments, fails=False, **environment):
        """Run a program on the scheduler's machine, and return what it printed."""
        done = subprocess.run(
            arguments,
            env=self.environment_of("scheduler") | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    def peakflow(self, *arguments, **options):
        return self.run(
            "peakflow", "--airflow-home", self.state / "scheduler", *arguments, **options
        )

    def open(self):
        redis = [INSTALLED / "servers/bin/redis-server", "--bind", "127.0.0.1", "--save", ""]
        self._serve("redis", *redis, "--port", self.ports["REDIS"], port=self.ports["REDIS"])
        self.run("airflow", "db", "migrate")
        self.run("airflow", "dags", "reserialize")
        self.run(sys.executable, "-c", _USERS)
        self._serve("api", "airflow", "api-server", port=self.ports["AIRFLOW"])
        for name in WORKERS:
            options = ["--queues", name, "--celery-hostname", name, "--concurrency", 1]
            worker = ["airflow", "celery", "worker", "--skip-serve-logs", *options]
            self._serve(name, *worker, says="ready.")
        self._serve("scheduler", "airflow", "scheduler", "--skip-serve-logs")
        for service in self.services.values():
            service.wait()

    def _serve(self, name, *arguments, **sign):
        server = Server(name, arguments, self.environment_of(name), self.state, **sign)
        self.services[name] = server
        server.launch()

    def log_in(self, browser, user):
        page = browser.new_page(
            base_url=f"{self.address}/", viewport={"width": 1500, "height": 1400}
        )
        page.set_default_timeout(PATIENCE)
        page.goto("")
        page.locator("input[name=username]").fill(user)
        page.locator("input[name=password]").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: "/auth/" not in url)
        return page

    def query(self, sql, airflow=False):
        with (self.metadata if airflow else self.database).connect() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(sql)]

    def logs(self):
        """The text of each service's and task's log, and of the lineage events, by file."""
        files = [*self.state.glob("*.log"), *self.state.glob("*/logs/**/*.log")]
        return {
            str(file): file.read_text() for file in (*files, *self.state.glob("*/lineage.json"))
        }

    def lineage_events(self):
        files = self.state.glob("*/lineage.json")
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]

"""DAG files of the user's own in the embedded Airflow, on a pipeline from outside the package."""

import json
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from tests.flow.command import AIRFLOW, Command
from tests.spark.server import running_server
from tests.stack.services import family, living, wait_for

pytestmark = pytest.mark.slow

SHOP = """
import json, os
from pathlib import Path

from airflow.sdk import DAG, TaskGroup, task
from price_tiers import PRICE_TIERS

from peakflow import PipelineDag, PipelineTaskGroup

HOME = Path(os.environ["PEAKFLOW_HOME"])


def note(context):
    with (HOME / "callbacks").open("a") as file:
        print(json.dumps(str(context["exception"])), file=file)


with DAG("shop", params={"column": "price", "window": None}):

    @task
    def pick_table():
        return "{{ 7 * 7 }}"

    @task
    def mail():
        pass

    with TaskGroup("europe"):
        tiers = PipelineTaskGroup(
            "tiers",
            pipeline=PRICE_TIERS,
            table=pick_table(),
            price_column="{{ params.column }}",
            window_days="{{ params.window }}",
            output="eu",
            results_conn_id="reports",
            root=HOME / "eu",
            spark_conf={
                "spark.eventLog.enabled": True,
                "spark.eventLog.dir": str(HOME / "events"),
            },
        )
    empty = PipelineTaskGroup(
        "empty", pipeline=PRICE_TIERS, table="goods", date_column="added", window_days=1
    )
    tiers >> mail()
    tiers >> empty  # side by side, `peakflow run` would have them take turns with one server
    empty >> mail.override(task_id="mail_if_any")()
    empty >> mail.override(task_id="mail_anyway", trigger_rule="none_failed")()

PipelineDag(
    "tiers",
    pipeline=PRICE_TIERS,
    table="goods",
    output="goods",
    operator_args={"on_failure_callback": note, "retry_delay": 1, "retries": 1},
)
"""
SECRETS = """
from airflow.secrets import BaseSecretsBackend


class TimesOut(BaseSecretsBackend):
    def get_connection(self, conn_id, team_name=None):
        if conn_id == "peakflow_results":
            raise TimeoutError
"""
GOODS = {"id": range(6), "price": [1, 5, 20, 30, 40, 700], "added": ["2020-01-01"] * 6}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A home of its own."""
    shop = Command(tmp_path_factory.mktemp("shop"))
    reports = {"conn_type": "sqlite", "host": f"{shop.home}/reports.db"}
    shop.environment["AIRFLOW_CONN_REPORTS"] = json.dumps(reports)
    for folder in ("dags", "events", "airflow/plugins"):
        (shop.home / folder).mkdir(parents=True)
    (shop.home / "dags/shop.py").write_text(SHOP)
    (shop.home / "airflow/plugins/secrets_that_time_out.py").write_text(SECRETS)
    shutil.copy(Path(__file__).parents[1] / "outside/price_tiers.py", shop.home / "airflow/plugins")
    shop.load("goods", GOODS)
    shop.load("{{ 7 * 7 }}", GOODS)
    return shop


def asset_events(shop, dag_id):
    sql = f"""SELECT name, asset_event.extra FROM asset_event JOIN asset ON asset.id = asset_id
        WHERE source_dag_id = '{dag_id}'"""
    return {name: json.loads(extra) for name, extra in shop.query(sql, AIRFLOW)}


def test_two_task_groups_in_a_dag_of_the_users_run_publish_and_report(shop):
    output = shop("run", "shop", "column=Price")

    tiers = shop.query("SELECT label, size FROM eu_tiers_latest ORDER BY tier_id", "reports.db")
    assert tiers == [("under 10", 2), ("under 100", 3), ("under 1,000", 1)]
    assert shop.query("SELECT source_table FROM peakflow_outputs", "reports.db") == [
        ("{{ 7 * 7 }}",)
    ]
    assert "6 products fall into 3 tiers." in output and "Table goods has no rows" in output
    [report] = (shop.home / "eu").glob("shop@europe.tiers/*/*/report.html")
    assert "under 1,000" in report.read_text()
    assert len(list((shop.home / "events").iterdir())) == 1  # one server for its three jobs
    tasks = shop.tasks("shop")
    mails = [tasks[name] for name in ("mail", "mail_if_any", "mail_anyway")]
    assert mails == ["success", "skipped", "success"]
    [(name, event)] = asset_events(shop, "shop").items()
    assert (name, event["output"]) == ("peakflow.output.eu", "eu")

    assert event["result_id"] in shop("runs")
    assert "Product 5 is in tier 3, of 1." in shop("show", "5")
    assert "None is left" in shop("rollback", "eu")


def test_a_run_for_a_logical_date_and_another_output_spares_the_dags_own_asset(shop):
    day = datetime.now(UTC).date() - timedelta(days=11)
    conf = json.dumps({"output": "trial", "date_column": "added"})
    shop("airflow", "dags", "test", "tiers", f"{day}T12:00:00+00:00", "--conf", conf)

    assert shop.query("SELECT DISTINCT day FROM trial_members") == [(str(day),)]
    assert list(asset_events(shop, "tiers")) == ["peakflow.output.trial"]

    shop.query("INSERT INTO goods VALUES ('guest', 1, '2020-01-01')")
    line = shop("run", "tiers", "output=trial", fails=True).splitlines()[-1]
    shop.query("DELETE FROM goods WHERE id = 'guest'")
    assert "In db_to_hdfs.export: The output 'trial' holds integer ids" in line
    assert "the id 'guest'" in line


def test_a_lookup_that_fails_is_retried_and_never_moves_the_results(shop):
    backend = {"AIRFLOW__SECRETS__BACKEND": "secrets_that_time_out.TimesOut"}
    environment = backend | {"PYTHONPATH": str(shop.home / "airflow/plugins")}
    shop("run", "tiers", fails=True, **environment)

    assert shop.tasks("tiers", "try_number")["prepare"] == 2
    assert json.loads((shop.home / "callbacks").read_text().splitlines()[-1]) == (
        "Looking up the Airflow connection 'peakflow_results' failed with TimeoutError."
    )


def test_kill_9_while_publishing_publishes_nothing_and_fails_the_run(shop):
    """Then the connection that it wrote to goes missing, and the results don't move."""
    results = {"AIRFLOW_CONN_PEAKFLOW_RESULTS": shop.environment["AIRFLOW_CONN_REPORTS"]}

    def statuses():
        if shop.query("SELECT * FROM sqlite_master WHERE name = 'peakflow_runs'", "reports.db"):
            return shop.query("SELECT status FROM peakflow_runs WHERE output = 'x'", "reports.db")
        return []

    with shop.start(
        "run", "tiers", "output=x", AIRFLOW__PEAKFLOW__PARTITIONS="2", **results
    ) as command:
        while not statuses():
            assert command.poll() is None, command.stdout.read()
            time.sleep(0.02)
        processes = family(psutil.Process(command.pid))
        command.kill()
    wait_for(lambda: not living(processes), "the job and the watchdog to end")

    assert statuses() == [("abandoned",)]
    newest = "SELECT state FROM dag_run WHERE dag_id = 'tiers' ORDER BY id DESC LIMIT 1"
    assert shop.query(newest, AIRFLOW) == [("failed",)]

    line = shop("run", "tiers", "output=x", fails=True).splitlines()[-1]
    assert "publishes to the connection 'peakflow_results', which Airflow cannot find" in line


@pytest.mark.slow
def test_a_sites_own_server_runs_a_pipeline_that_it_has_not_installed_for_a_worker_without_java(
    shop, tmp_path
):
    with running_server("local[2]", {"spark.sql.artifact.isolation.enabled": "true"}) as server:
        spark = {"conn_type": "spark_connect", "host": "sc://localhost", "port": server.port}
        site = {"JAVA_HOME": str(tmp_path), "AIRFLOW__PEAKFLOW__RETRIES": "0"}
        site["AIRFLOW_CONN_SPARK_DEFAULT"] = json.dumps(spark | {"password": server.token})
        assert "6 products fall into 3 tiers." in shop("run", "tiers", "output=remote", **site)
        assert "ok    Spark master: Spark Connect 4." in shop("doctor", **site)


def test_a_file_that_does_not_import_is_named(shop):
    broken = shop.home / "dags/broken.py"
    broken.write_text("from peakflow import FriendGroupsDag\nFriendGroupsDag('mine', tabel='x')\n")
    try:
        line = shop("run", "mine", fails=True).splitlines()[-1]
    finally:
        broken.unlink()
    assert "broken.py does not import" in line and "Unknown argument 'tabel'" in line

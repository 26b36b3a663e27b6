"""The manual's "Docker Compose" section on several hosts, and then faults in the middle of runs."""

import re
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from playwright.sync_api import expect

from peakflow.store.database import connect
from tests.hosts.conftest import ON_SPARK
from tests.stack.browsing import chromium, log_in, open_tab
from tests.stack.databases import url_of
from tests.stack.scheduler import DagRun
from tests.stack.services import wait_for

WORKERS = "spark-worker-1", "spark-worker-2"
NIGHTS = {"friend_groups": ("demo_friend", "group_id"), "title_topics": ("demo_title", "topic_id")}
TAKE_TURNS = """
def task_policy(task):
    is_second = task.task_id in ("find_centers", "recommend")
    task.queue = "celery-2" if is_second else "celery-1"
"""


def query(compose, sql):
    return pd.read_sql(sql, connect(url_of(compose, "postgresql")))


def peakflow(compose, *words):
    return compose["airflow-scheduler"].run("stack/run.sh", *words).stdout


@pytest.fixture(scope="module")
def nights(airflow):
    """Each pipeline's first night, which starts when it is unpaused."""
    for dag_id in NIGHTS:
        airflow.set_paused(dag_id, False)
    nights = {dag_id: airflow.night(dag_id) for dag_id in NIGHTS}
    for night in nights.values():
        night.assert_succeeds()
    return nights


@pytest.fixture(scope="module")
def on_spark(compose, nights):
    scheduler = compose["airflow-scheduler"]
    scheduler.kill()
    scheduler.service = scheduler.service | {
        "environment": scheduler.service["environment"] | ON_SPARK
    }
    compose.up("airflow-scheduler")


def trigger(airflow, dag_id, output):
    body = {"logical_date": None, "conf": {"output": output}}
    return DagRun(airflow, airflow.api("POST", f"dags/{dag_id}/dagRuns", body))


def wait_until_at_work(compose, run, task_id):
    def is_at_work():
        state = run.tasks()[task_id]["state"]
        assert state not in ("success", "failed", "upstream_failed"), f"{task_id} has ended."
        return state == "running" and all(compose[each].processes("pyspark") for each in WORKERS)

    wait_for(is_at_work, f"{task_id} to run on both workers", 900, pause=0.5)


def assert_is_as_undisturbed(compose, run, output):
    """It has published the night's clusters once, and left no process."""
    run.assert_succeeds()
    night, cluster = NIGHTS[run.dag_id]
    members = [
        query(compose, f"SELECT id, {cluster} FROM {each}_members_latest ORDER BY id")
        for each in (output, night)
    ]
    pd.testing.assert_frame_equal(*members)
    statuses = query(compose, f"SELECT status FROM peakflow_runs WHERE output = '{output}'").status
    assert [each for each in statuses if each != "abandoned"] == ["published"]
    wait_for(lambda: not leftovers(compose), "Spark's processes to end", 120, pause=1)


def leftovers(compose):
    hosts = [host for host in compose.hosts.values() if host.process]
    words = "SparkSubmit", "ExecutorBackend", "pyspark.daemon", "session.keeper"
    return [host.name for host in hosts for word in words if host.processes(word)]


def test_both_pipelines_publish_and_have_a_report(compose, airflow, nights):
    for output, _ in NIGHTS.values():
        assert len(query(compose, f"SELECT id FROM {output}_members_latest")) > 1000
        assert output in peakflow(compose, "peakflow", "runs")
    with chromium() as browser:
        page = log_in(browser, airflow.address, "admin", compose.secret("admin-password"))
        for dag_id, night in nights.items():
            page.goto(f"/dags/{dag_id}/runs/{night.run_id}")
            expect(open_tab(page).locator("body")).to_contain_text("fall into")


def test_a_file_is_loaded_and_its_days_are_backfilled(compose, airflow, nights):
    days = [datetime.now(UTC).date() - timedelta(days) for days in (4, 3)]
    rows = [f"{at},{days[at % 2]},{at % 7},{at % 5},{at % 3},{at}" for at in range(200)]
    text = "\n".join(["id,joined,reputation,up_votes,down_votes,views", *rows])
    compose["airflow-scheduler"].run("sh", "-c", 'echo "$0" >/tmp/users.csv', text)
    peakflow(compose, "peakflow", "load", "/tmp/users.csv", "--table", "users")
    peakflow(
        *(compose, "airflow", "backfill", "create", "--dag-id", "friend_groups"),
        *("--from-date", str(days[0]), "--to-date", str(days[1])),
        *("--dag-run-conf", '{"table": "users", "date_column": "joined", "output": "own"}'),
    )
    for run in airflow.runs("friend_groups", "backfill"):
        run.assert_succeeds()
    counts = query(compose, "SELECT day, count(*) FROM own_members GROUP BY day ORDER BY day")
    assert counts.values.tolist() == [[days[0], 100], [days[1], 200]]


def test_a_worker_dies_and_another_is_cut_off(compose, airflow, on_spark):
    run, (first, second) = (
        trigger(airflow, "friend_groups", "workers"),
        map(compose.hosts.get, WORKERS),
    )
    wait_until_at_work(compose, run, "find_centers")
    first.kill()
    compose.up(first.name)
    wait_until_at_work(compose, run, "recommend")
    with second.cut_off():
        master, lost = compose["spark-master"].log, rf"Removing worker \S+ on {second.name}"
        wait_for(lambda: re.search(lost, master.read_text()), "the worker to be given up", pause=2)
    assert_is_as_undisturbed(compose, run, "workers")
    offers = "SELECT id, position, friend_id FROM {}_recommendations_latest ORDER BY id, position"
    pd.testing.assert_frame_equal(
        *(query(compose, offers.format(each)) for each in ("workers", "demo_friend"))
    )
    second.wait()


def test_the_scheduler_loses_the_namenode_and_then_the_results_database(compose, airflow, on_spark):
    run = trigger(airflow, "title_topics", "network")
    for task_id, lost in (("vectorize", "namenode"), ("publish", "postgres")):
        wait_until_at_work(compose, run, task_id)
        with compose["airflow-scheduler"].cut_off(compose[lost]):
            time.sleep(30)
    assert_is_as_undisturbed(compose, run, "network")


def test_celery_workers_take_turns_and_no_idle_server_holds_the_cores(compose, airflow, nights):
    write = 'mkdir -p "$0" && echo "$1" >"$0/airflow_local_settings.py"'
    compose["airflow-scheduler"].run(
        "sh", "-c", write, "/var/lib/peakflow/airflow/config", TAKE_TURNS
    )
    for name in ("airflow-scheduler", "airflow-dag-processor"):
        compose[name].kill()
    for name in ("redis", "celery-1", "celery-2", "celery-scheduler"):
        compose[name].start()
    compose["celery-scheduler"].run("stack/run.sh", "airflow", "dags", "reserialize")
    compose["celery-scheduler"].wait()

    run = trigger(airflow, "friend_groups", "celery")
    assert_is_as_undisturbed(compose, run, "celery")
    tasks = run.tasks()
    steps = "db_to_hdfs.export", "find_centers", "classify.pass_1", "recommend", "publish"
    turns = [compose[f"celery-{at % 2 + 1}"].hostname for at in range(len(steps))]
    assert [tasks[step]["hostname"] for step in steps] == turns
    print({step: round(tasks[step]["duration"]) for step in steps})
    for step in steps:  # Spark says this when a job has waited 15 seconds for a core
        assert "has not accepted any resources" not in run.log(step)

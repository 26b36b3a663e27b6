"""Both pipelines from the real scheduler, through HDFS, the cluster and both databases.

A run takes minutes, so each serves several checks.
"""

import json
import os
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pandas as pd
import psutil
import pyarrow as pa
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from peakflow import DensityPeaks, TitleTopics, samples
from peakflow.friends.settings import CenterSettings
from peakflow.intake.load import load_rows
from peakflow.store.database import connect
from tests.stack.browsing import chromium, log_in, look_up
from tests.stack.bystanders import locking, repeating
from tests.stack.databases import url_of
from tests.stack.scheduler import Airflow
from tests.stack.services import CHECKOUT, living, wait_for

pytestmark = pytest.mark.timeout(3000)

ZONE = "Asia/Shanghai"
DAYS = [date(2025, 3, 1), date(2025, 3, 2), date(2025, 3, 3)]
TOPICS = 10
SITE = {
    "AIRFLOW__CORE__DEFAULT_TIMEZONE": ZONE,
    "AIRFLOW__PEAKFLOW_FRIEND_GROUPS__TABLE": "travel",
    "AIRFLOW__PEAKFLOW_FRIEND_GROUPS__DATE_COLUMN": "created_at",
    "AIRFLOW__PEAKFLOW_TITLE_TOPICS__TABLE": "news",
    "AIRFLOW__PEAKFLOW_TITLE_TOPICS__K": str(TOPICS),
}
FEATURES = list(CenterSettings().feature_columns)
OLD_FOLDER = "/peakflow/friend_groups/2020-01-01/old"


def real_or_generated(path, generate):
    file = CHECKOUT.parent / "shared/data" / path
    if file.exists():
        return pd.read_csv(file, keep_default_na=False).sort_values("id", ignore_index=True)
    return generate(3000, 1, DAYS[0]).to_pandas().sort_values("id", ignore_index=True)


def read(engine, sql):
    with engine.connect() as connection:
        return pd.read_sql(sa.text(sql), connection)


def assert_same_partition(cluster_ids, labels):
    expected = pd.Series(labels).where(labels >= 0)
    assert list(pd.factorize(cluster_ids)[0]) == list(pd.factorize(expected)[0])


def day_of(run):
    return datetime.fromisoformat(run["data_interval_start"]).astimezone(ZoneInfo(ZONE)).date()


@pytest.fixture(scope="module")
def seen(cluster):
    """The command lines and the listening addresses of all the stack's processes, over time."""
    seen = SimpleNamespace(commands=set(), addresses=set())

    def look():
        pids = set()
        for process in cluster.processes():
            with suppress(psutil.Error):
                seen.commands.add(" ".join(process.cmdline()))
                pids.add(process.pid)
        sockets = psutil.net_connections("tcp")
        seen.addresses |= {s.laddr.ip for s in sockets if s.status == "LISTEN" and s.pid in pids}

    with repeating(look, pause=2):
        yield seen


@pytest.fixture(scope="module")
def airflow(cluster, seen):
    airflow = Airflow(cluster, SITE)
    try:
        airflow.start()
        yield airflow
    finally:
        airflow.stop()


@pytest.fixture(scope="module")
def users():
    """A few hundred users joined in each backfilled day, and in those on either side of them."""
    users = real_or_generated("users/travel.csv", samples.users)
    times = [timedelta(minutes=1), timedelta(hours=12), timedelta(hours=23, minutes=59)]
    moments = [day + time for day in pd.date_range("2025-02-28", "2025-03-04") for time in times]
    joined = [moments[at % 15] if at < 1500 else datetime(2020, 1, 1) for at in range(len(users))]
    return users.assign(created_at=joined)


@pytest.fixture(scope="module")
def friends(cluster, airflow, users):
    """A night and a three-day backfill at once, from MariaDB to PostgreSQL."""
    # Two jobs run side by side, on a worker each.
    source, results = airflow.schedule("mariadb", "postgresql", {"spark.cores.max": 1})
    load_rows(source, "travel", pa.Table.from_pandas(users))
    cluster.hdfs.write(f"{OLD_FOLDER}/_peakflow/touched.json", json.dumps({"at": "2020-01-02"}))

    def latest_day():
        with suppress(sa.exc.ProgrammingError), results.connect() as connection:  # no view yet
            return connection.scalar(sa.text("SELECT max(day) FROM friend_groups_latest"))
        return None

    airflow.command(
        *("airflow", "backfill", "create", "--dag-id", "friend_groups"),
        *("--from-date", str(DAYS[0]), "--to-date", str(DAYS[-1])),
        *("--dag-run-conf", '{"window_days": 1}', "--max-active-runs", "2"),
    )
    with repeating(latest_day, pause=1) as latest_days:
        airflow.set_paused("friend_groups", False)
        night, backfill = airflow.night("friend_groups"), airflow.runs("friend_groups", "backfill")
        for run in (night, *backfill):
            run.assert_succeeds()
        for run in airflow.runs("friend_groups", "scheduled"):  # one more if midnight has passed
            run.wait()
    airflow.set_paused("friend_groups", True)
    return SimpleNamespace(results=results, night=night, backfill=backfill, latest=latest_days)


def test_unpausing_runs_the_night_with_the_sites_settings(friends, users):
    day = day_of(friends.night)
    members = read(friends.results, f"SELECT * FROM friend_members WHERE day = '{day}' ORDER BY id")

    assert list(members.id) == list(users.id)
    assert_same_partition(members.group_id, DensityPeaks().fit_predict(users[FEATURES]))
    [offered] = read(
        friends.results, f"SELECT count(*) AS n FROM friend_recommendations WHERE day = '{day}'"
    ).n
    assert offered == sum(size * min(10, size - 1) for size in members.group_id.value_counts())


def test_the_tasks_after_a_short_circuited_loop_run(friends):
    states = {name: task["state"] for name, task in friends.night.tasks().items()}
    assert states["classify.pass_3"] == "skipped"
    assert {states[name] for name in ("recommend", "publish", "report", "clean_up")} == {"success"}


def test_a_backfill_files_each_days_rows_under_that_day(friends, users):
    assert [day_of(run) for run in friends.backfill] == DAYS
    for day in DAYS:
        ids = read(friends.results, f"SELECT id FROM friend_members WHERE day = '{day}'").id
        assert sorted(ids) == list(users.id[users.created_at.dt.date == day])


def test_each_day_of_a_backfill_waits_for_the_one_before_and_builds_on_it(friends):
    first, second, _ = friends.backfill
    assert second["start_date"] < first["end_date"]
    assert f"Waiting for the run {first.run_id}" in second.log("prepare")
    ledger = read(friends.results, "SELECT result_id, builds_on FROM peakflow_runs ORDER BY day")
    assert list(ledger.builds_on[1:3]) == list(ledger.result_id[:2])


def test_the_newest_day_stays_the_latest_while_a_backfill_overlaps_the_night(friends):
    night, backfill = friends.night, friends.backfill
    assert min(run["start_date"] for run in backfill) < night["end_date"]
    assert night["start_date"] < max(run["end_date"] for run in backfill)
    shown = [day for day in friends.latest if day]
    assert shown == sorted(shown)
    assert shown[-1] >= day_of(night)


def test_each_result_emits_an_asset_event(airflow, friends):
    ledger = read(friends.results, "SELECT * FROM peakflow_runs WHERE status = 'published'")
    events = airflow.api("GET", "assets/events?source_dag_id=friend_groups")["asset_events"]

    uris = {event["uri"].rstrip("/") for event in events}
    assert uris == {"peakflow://friend_groups", "peakflow://output/friend"}
    assert {(event["extra"]["result_id"], event["extra"]["day"]) for event in events} == {
        (result.result_id, str(result.day)) for result in ledger.itertuples()
    }


def test_an_old_runs_folder_is_removed_from_hdfs(cluster, friends):
    days = cluster.hdfs.list("/peakflow/friend_groups")
    assert "2020-01-01" not in days
    assert set(days) >= {str(day) for day in DAYS}


def test_the_command_line_works_on_the_stack(cluster, airflow, friends):
    airflow.command("peakflow", "demo", "--load-only")
    source = connect(url_of(cluster, "mariadb"))
    assert {"demo_users", "demo_titles"} <= set(sa.inspect(source).get_table_names())
    assert str(DAYS[0]) in airflow.command("peakflow", "runs")


@pytest.fixture(scope="module")
def page(cluster, airflow):
    with chromium() as browser:
        page = log_in(browser, airflow.address, "admin", cluster.secret("admin-password"))
        page.goto("about:blank")  # Airflow's pages poll, which slows the runs
        yield page


def tab_of(page, run):
    page.goto(f"/peakflow/{run.dag_id}/tab?{urlencode({'run_id': run.run_id})}")
    return page


def test_the_tab_shows_the_days_and_opens_a_group(friends, page):
    tab = tab_of(page, friends.night)
    expect(tab.locator("#verdict")).to_contain_text("Published")
    expect(tab.locator("#history")).to_contain_text(f"published days, from {DAYS[0]}")
    expect(tab.locator("#map canvas").first).to_be_visible()
    center = tab.locator("#clusters code").first.inner_text()
    expect(look_up(tab, center).locator("li")).to_have_count(10)

    size = tab.locator("#clusters td.n a").first
    count = int(size.inner_text().replace(",", ""))
    size.click()
    first_page = tab.locator("#members td:first-child").all_inner_texts
    expect(tab.locator("#members td:first-child")).to_have_count(100)
    ids = first_page()
    tab.get_by_role("link", name="Next").click()
    expect(tab.get_by_role("link", name="First page")).to_be_visible()
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download all as CSV").click()
    members = pd.read_csv(download.value.path(), dtype=str).id.tolist()
    assert (len(members), members[:100], members[100]) == (count, ids, first_page()[0])

    tab.goto("/peakflow/friend_groups/tab")
    expect(tab.get_by_label("Run")).to_contain_text(
        f"{DAYS[1]} · published · travel → friend · backfill"
    )


def test_the_outputs_page_reads_its_report_from_hdfs_and_steps_through_the_days(friends, page):
    page.goto("/peakflow/results")
    page.get_by_role("link", name="friend", exact=True).click()
    expect(page.locator("#map canvas").first).to_be_visible()  # the map is only in the run's files
    page.get_by_label("Day", exact=True).select_option(label=str(DAYS[0]))
    expect(page.locator(".eyebrow")).to_contain_text(str(DAYS[0]))
    page.locator("#clusters td.name a").first.click()
    expect(page.locator("#members td:first-child")).to_have_count(100)
    expect(page.locator("#days")).to_contain_text(str(DAYS[1]))


def test_the_tab_follows_a_rollback_as_the_views_do(airflow, friends, page):
    airflow.command("peakflow", "rollback", "friend", "--day", str(DAYS[1]))

    expect(tab_of(page, friends.backfill[1]).locator("#verdict")).to_contain_text("Withdrawn")
    changes = read(friends.results, f"SELECT * FROM friend_changes WHERE day = '{DAYS[2]}'")
    assert set(changes.previous_day) == {DAYS[0]}
    expect(tab_of(page, friends.backfill[2]).locator("#changes h2")).to_have_text(
        f"Groups since {DAYS[0]}"
    )


def test_a_night_survives_a_dead_datanode_a_failed_task_and_a_cleared_one(cluster, airflow, page):
    """From PostgreSQL to MariaDB, on both workers."""
    titles = real_or_generated("titles/thucnews_10k.csv", samples.titles)[["id", "title"]]
    source, results = airflow.schedule("postgresql", "mariadb", {})
    load_rows(source, "headlines", pa.Table.from_pandas(titles))
    with source.begin() as connection:
        connection.exec_driver_sql("CREATE VIEW news AS SELECT * FROM headlines")

    night = start_without_a_datanode(cluster, airflow)
    with locking(source, "headlines", readers_too=True) as wait_for_reader:
        airflow.set_paused("title_topics", False)
        wait_for_reader()
        expect(tab_of(page, night).locator("#progress")).to_contain_text("export")
        fail_the_running_task(night, "db_to_hdfs.export")
    assert night.wait() == "failed"
    expect(page.locator("header")).to_contain_text("stopped at the export step")  # by itself
    page.goto("about:blank")

    night.clear("db_to_hdfs.export")
    night.assert_succeeds()
    query = f"SELECT id, topic_id FROM title_members WHERE day = '{day_of(night)}' ORDER BY id"
    members = read(results, query)
    assert list(members.id) == list(titles.id)
    assert_same_partition(members.topic_id, TitleTopics(k=TOPICS).fit_predict(titles.title))

    with repeating(lambda: read(results, query).equals(members), pause=2) as unchanged:
        night.clear("describe")
        night.assert_succeeds()
    assert all(unchanged)
    statuses = read(results, f"SELECT status FROM peakflow_runs WHERE day = '{day_of(night)}'")
    assert sorted(statuses.status) == ["published", "replaced"]
    airflow.set_paused("title_topics", True)


def start_without_a_datanode(cluster, airflow):
    """The first task names the host and waits for its retry. The DAG is left paused."""
    with cluster.without("datanode"):
        airflow.set_paused("title_topics", False)
        night = airflow.night("title_topics")
        wait_for(lambda: night.tasks()["prepare"]["state"] == "up_for_retry", "an error", pause=1)
        airflow.set_paused("title_topics", True)
        address = rf"(127\.0\.0\.1|localhost)\W+(port=)?{cluster.ports['DATANODE_HTTP']}"
        wait_for(lambda: re.search(address, night.log("prepare")), "its address in the log", 60)
    return night


def fail_the_running_task(run, task_id):
    """The task's own process reads the source, and ends although its query waits for a lock."""
    task = psutil.Process(run.tasks()[task_id]["pid"])
    run.mark_failed(task_id)
    wait_for(lambda: not living([task]), "the task's process to end", seconds=180)
    wait_for(lambda: "The task was stopped" in run.log(task_id), "the log to say why", 60)
    assert "lack of memory" not in run.log(task_id)


def test_no_secret_shows_in_a_command_line_a_table_or_a_file(cluster, friends, seen):
    commands = "\n".join(seen.commands)
    tables = dict(text_of_tables(cluster))
    files = dict(bytes_of_files(cluster))
    assert "SparkSubmit" in commands and "ExecutorBackend" in commands
    assert all(tables[name] for name in ("airflow.xcom", "airflow.rendered_task_instance_fields"))
    for kind in ("attempt=1.log", "spark-events", "stderr", "blk_"):
        assert any(kind in name for name in files)

    places = {"a command line": commands.encode()} | tables | files
    # The password starts with characters that no escaping changes.
    for secret in (cluster.secret("database-password")[:20], cluster.secret("spark-secret")):
        assert [name for name, content in places.items() if secret.encode() in content] == []


def text_of_tables(cluster):
    """All of Airflow's metadata, and both ledgers."""
    metadata = connect(url_of(cluster, "postgresql", "airflow"))
    for name in sa.inspect(metadata).get_table_names():
        rows = read(metadata, f'SELECT CAST(each_row AS text) AS text FROM "{name}" each_row')
        yield f"airflow.{name}", "\n".join(rows.text).encode()
    for kind in ("postgresql", "mariadb"):
        engine = connect(url_of(cluster, kind))
        if sa.inspect(engine).has_table("peakflow_runs"):
            yield (
                f"the ledger on {kind}",
                read(engine, "SELECT * FROM peakflow_runs").to_csv().encode(),
            )


def bytes_of_files(cluster):
    """Every log, Spark's event logs with each job's conf, and HDFS's blocks."""
    for folder, subfolders, names in os.walk(cluster.state):
        subfolders[:] = set(subfolders) - {"secrets", "postgres", "mariadb"}
        for file in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):
                yield str(file), file.read_bytes()


def test_everything_listens_on_loopback_alone(friends, seen):
    assert seen.addresses - {"::1", "::ffff:127.0.0.1"} == {"127.0.0.1"}

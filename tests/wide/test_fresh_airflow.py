"""From the wheel, in a fresh Airflow with its scheduler: a first visit, and a company's DAGs."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from peakflow import samples
from tests.flow.command import AIRFLOW, Command
from tests.stack.browsing import airflow_ui, log_in, look_up, open_tab
from tests.stack.services import wait_for

pytestmark = pytest.mark.timeout(3000)

TODAY = datetime.now(UTC).date()
COMPANY = """
from airflow.sdk import DAG, Asset, task

from peakflow import FriendGroupsDag, TitleTopicsTaskGroup

FriendGroupsDag("eu_friends", schedule="0 2 * * *", source_conn_id="eu_db", table="members", output="eu")
FriendGroupsDag("us_friends", schedule="0 * * * *", source_conn_id="us_db", table="people", output="us")

with DAG("warehouse"):
    task(lambda: None, task_id="build", outlets=[Asset("warehouse_built")])()

with DAG("newsroom", schedule=Asset("warehouse_built")):
    load_news = task(lambda: None, task_id="load_news")
    mail_editors = task(lambda: None, task_id="mail_editors")
    load_news() >> TitleTopicsTaskGroup("topics", table="news", output="desk", k=8) >> mail_editors()
"""  # noqa: E501


@pytest.fixture(scope="module")
def home(installed, cache, tmp_path_factory):
    home = Command(tmp_path_factory.mktemp("fresh"), installed)
    home.environment |= cache
    for region, table, rows in (("eu", "members", 300), ("us", "people", 400)):
        database = home.home / f"{region}.db"
        connection = {"conn_type": "sqlite", "host": str(database)}
        home.environment[f"AIRFLOW_CONN_{region.upper()}_DB"] = json.dumps(connection)
        with closing(sqlite3.connect(database)) as source:
            samples.users(rows, 1, TODAY).to_pandas().to_sql(table, source, index=False)
    home.load("news", samples.titles(400, 1, TODAY).to_pandas())
    (home.home / "dags").mkdir()
    (home.home / "dags/company.py").write_text(COMPANY)
    return home


@pytest.fixture(scope="module")
def page(browser, home):
    with airflow_ui(home.program, home.home, home.environment) as address:
        yield log_in(browser, address, "admin")


def api(page, method, path, **body):
    answer = page.request.fetch(f"/api/v2/{path}", method=method, data=body or None)
    assert answer.ok, answer.text()
    return answer.json()


def states(home, dag_id, count):
    """Each run's type and state, once so many runs have ended."""

    def ended():
        sql = f"SELECT run_type, state FROM dag_run WHERE dag_id = '{dag_id}' ORDER BY run_type"
        runs = home.query(sql, AIRFLOW)
        return len(runs) >= count and {s for _, s in runs} <= {"success", "failed"} and runs

    return wait_for(ended, f"{count} runs of {dag_id}", seconds=2400, pause=3)


def trigger_form(page, dag_id):
    page.goto(f"/dags/{dag_id}")
    page.get_by_role("button", name="Trigger").first.click()
    return page.get_by_role("dialog")


def press(page, button):
    with page.expect_response(
        lambda answer: answer.request.method == "POST" and "dry_run" not in answer.url
    ) as posted:
        button.click()
    assert posted.value.ok, posted.value.text()
    page.wait_for_timeout(3000)  # for the request that unpauses the DAG
    page.goto("about:blank")  # Airflow's pages poll, which slows the runs


def test_the_first_trigger_and_the_backfill_form_work_untouched(page, home, tmp_path):
    form = trigger_form(page, "demo_title_topics")
    expect(form.locator("[name=element_table]")).to_have_value("demo_titles")
    press(page, form.get_by_role("button", name="Trigger"))
    wait_for(lambda: "success" in home.tasks("demo_title_topics").values(), "a task to run")

    days = [TODAY - timedelta(days=back) for back in (5, 4, 3)]
    form = trigger_form(page, "demo_title_topics")
    form.get_by_text("Backfill", exact=True).click()
    boxes = form.get_by_test_id("datetime-input")
    expect(form.get_by_role("button", name="Run Backfill")).to_be_visible()
    for box, day in zip(boxes.all(), days[::2], strict=True):
        box.click()
        typed = page.get_by_placeholder("YYYY/MM/DD")
        typed.fill(f"{day:%Y/%m/%d}")
        box.click()
        expect(typed).to_have_count(0)
    expect(form).to_contain_text("3 runs will be triggered")
    page.screenshot(path=tmp_path / "backfill.png")
    press(page, form.get_by_role("button", name="Run Backfill"))

    runs = states(home, "demo_title_topics", 4)
    assert runs == [(kind, "success") for kind in ["backfill"] * 3 + ["manual"]]
    published = home.query("SELECT DISTINCT day FROM demo_title_topics ORDER BY day")
    assert published == [(str(day),) for day in (*days, TODAY)]
    assert home.query("SELECT output FROM peakflow_outputs") == [("demo_title",)]
    assets = "SELECT DISTINCT name FROM asset JOIN asset_event ON asset.id = asset_id"
    assert ("peakflow_title_topics",) not in home.query(assets, AIRFLOW)


def test_a_night_that_nobody_has_set_up_skips_and_says_why(page, home):
    api(page, "PATCH", "dags/friend_groups", is_paused=False)
    assert states(home, "friend_groups", 1) == [("scheduled", "success")]
    assert set(home.tasks("friend_groups").values()) == {"skipped"}
    page.goto("/dags/friend_groups")
    expect(open_tab(page).locator("header")).to_contain_text(
        "nobody has set friend_groups up yet. No table 'users'"
    )


def test_a_run_that_waits_on_a_paused_dag_says_so(page, home):
    assert "title_topics is paused, with 1 run waiting" in home(
        "airflow", "dags", "trigger", "title_topics"
    )
    page.goto("/dags/title_topics")
    expect(open_tab(page).locator("h1")).to_have_text("Waiting for the DAG to be unpaused")


def test_one_file_runs_two_tables_on_two_schedules_and_a_task_group(page, home, tmp_path):
    page.goto("about:blank")
    for dag_id in ("eu_friends", "us_friends", "newsroom", "warehouse"):
        api(page, "PATCH", f"dags/{dag_id}", is_paused=False)
    api(page, "POST", "dags/warehouse/dagRuns", logical_date=None)

    assert states(home, "newsroom", 1) == [("asset_triggered", "success")]
    assert home.tasks("newsroom")["mail_editors"] == "success"
    assert home.query("SELECT count(*) FROM desk_members_latest") == [(400,)]
    for region, rows in (("eu", 300), ("us", 400)):
        assert set(states(home, f"{region}_friends", 1)) == {("scheduled", "success")}
        api(page, "PATCH", f"dags/{region}_friends", is_paused=True)
        members = f"SELECT count(*) FROM {region}_members_latest"
        assert home.query(members, f"{region}.db") == [(rows,)]
    listed = home("runs")
    assert all(word in listed for word in ("eu_db", "us_db", "desk"))
    assert "From the output us" in home("show", "399")

    page.goto("/dags/newsroom")
    tab = open_tab(page)
    expect(tab.locator("h1")).to_contain_text("400 titles fall into")
    expect(look_up(tab, "7")).to_contain_text("Title 7 belongs to topic")
    page.screenshot(path=tmp_path / "task_group.png")


def test_a_running_run_that_is_marked_failed_stays_red_and_says_where_it_stopped(page, home):
    page.goto("about:blank")
    api(page, "POST", "dags/newsroom/dagRuns", dag_run_id="stopped", logical_date=None)

    def export():
        return home.tasks("newsroom")["topics.db_to_hdfs.export"]

    # A step may end before Airflow can stop it, so a pause holds the run between two steps.
    wait_for(lambda: export() in ("queued", "running"), "the export to start", 900)
    api(page, "PATCH", "dags/newsroom", is_paused=True)
    wait_for(lambda: export() == "success", "the export to end", 900)
    api(page, "PATCH", "dags/newsroom/dagRuns/stopped", state="failed")
    api(page, "PATCH", "dags/newsroom", is_paused=False)
    assert ("manual", "failed") in states(home, "newsroom", 2)

    api(page, "POST", "dags/newsroom/dagRuns/stopped/clear", only_failed=True, dry_run=False)

    assert ("manual", "failed") in states(home, "newsroom", 2)
    assert home.tasks("newsroom", "try_number")["topics.outcome"] == 2
    assert home.tasks("newsroom")["topics.publish"] == "skipped"
    page.goto("/dags/newsroom/runs/stopped")
    expect(open_tab(page).locator("#verdict")).to_contain_text("stopped at the vectorize step")

"""A home that a released version made, after an upgrade of the package."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from peakflow import samples
from tests.flow.command import AIRFLOW, Command
from tests.released import SCHEMA_1, SCHEMA_3, SCHEMA_4, check_out
from tests.stack.browsing import airflow_ui, log_in, look_up, open_tab
from tests.stack.services import wait_for
from tests.wide.conftest import install_wheel

pytestmark = pytest.mark.timeout(3000)

YESTERDAY = datetime.now(UTC).date() - timedelta(days=1)
TITLES = samples.titles(600, 1, YESTERDAY).to_pandas()
HEADLINE = TITLES.title[7] + "啦"
CLUSTER_IDS = {
    "friend_groups": "SELECT group_id FROM friend_groups_latest",
    "title_topics": "SELECT topic_id FROM title_topics_latest",
}


@pytest.fixture(scope="module", params=[SCHEMA_1, SCHEMA_3, SCHEMA_4])
def old(request, cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    program = install_wheel(check_out(request.param, folder / "checkout"), folder)
    old = Command(tmp_path_factory.mktemp("old"), program)
    old.environment |= cache
    old.load("users", samples.users(900, 1, YESTERDAY).to_pandas())
    old.load("titles", TITLES)
    for dag_id in CLUSTER_IDS:
        old("run", dag_id, f"day={YESTERDAY}")
    return old


@pytest.fixture(scope="module")
def new(old, installed):
    new = Command(old.home, installed)
    new.environment = old.environment
    return new


def test_its_results_and_models_open(old, new):
    placed = old("show", HEADLINE).splitlines()

    assert old.query("SELECT result_id FROM peakflow_runs")[0][0] in new("runs")
    assert set(placed) <= set(new("show", HEADLINE).splitlines())
    assert "Recommended friends" in new("show", "7")


def test_its_reports_open(request, new, browser):
    if request.node.callspec.params["old"] != SCHEMA_4:
        pytest.skip("Only the last release's run folders are read.")
    with airflow_ui(new.program, new.home, new.environment) as address:
        page = log_in(browser, address, "admin")
        for dag_id, headline, text, answer in (
            ("friend_groups", "900 users fall into", "7", "User 7 is in group"),
            ("title_topics", "600 titles fall into", HEADLINE, "belongs to topic"),
        ):
            page.goto(f"/dags/{dag_id}")
            tab = open_tab(page)
            expect(tab.locator("h1")).to_contain_text(headline)
            expect(tab.locator("#map canvas").first).to_be_visible()
            expect(look_up(tab, text)).to_contain_text(answer)

        # It has published, so a night without its table is red, though nobody has set it up.
        new.query("ALTER TABLE titles RENAME TO away")
        page.request.patch("/api/v2/dags/title_topics", data={"is_paused": False})
        night = "SELECT state FROM dag_run WHERE run_type = 'scheduled' AND end_date IS NOT NULL"
        assert wait_for(lambda: new.query(night, AIRFLOW), "the night", pause=2) == [("failed",)]
        page.request.patch("/api/v2/dags/title_topics", data={"is_paused": True})
        new.query("ALTER TABLE away RENAME TO titles")


@pytest.mark.parametrize("dag_id", CLUSTER_IDS)
def test_its_next_run_continues_its_ids(new, dag_id):
    before = set(new.query(CLUSTER_IDS[dag_id]))
    assert f"Since {YESTERDAY}" in new("run", dag_id)
    assert len(before & set(new.query(CLUSTER_IDS[dag_id]))) >= 0.75 * len(before)


def test_a_disk_that_fills_while_publishing_leaves_the_result_abandoned(new, tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "tmpfs", tmp_path]).returncode:
        pytest.skip("Mounting a small disk needs root.")
    results = {"conn_type": "sqlite", "host": f"{tmp_path}/results.db"}
    try:
        output = new(
            *("run", "friend_groups", "output=full"),
            fails=True,
            AIRFLOW_CONN_PEAKFLOW_RESULTS=json.dumps(results),
            AIRFLOW__PEAKFLOW__RETRIES="0",
        )
        assert "disk is full" in output.splitlines()[-1] and "Traceback" not in output
        assert new.query("SELECT status FROM peakflow_runs", results["host"]) == [("abandoned",)]
    finally:
        subprocess.run(["umount", tmp_path], check=True)

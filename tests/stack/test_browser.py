"""The report and its tab in Chromium, against `peakflow ui`. Screenshots go to pytest's folder."""

import json
import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from peakflow import samples
from peakflow.report.page import render
from tests.flow.command import PEAKFLOW
from tests.report.summaries import HOSTILE, friends, write_run
from tests.stack.browsing import PATIENCE, airflow_ui, chromium, log_in, look_up, open_tab
from tests.stack.services import wait_for

MARKUP = "<script>window.hacked=1</script>{{7*7}}"
USERS, TITLES = 1200, 400


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def day():
    return datetime.now(UTC).date()


@pytest.fixture(scope="module")
def address(tmp_path_factory, day):
    """A running Airflow, whose ids and titles hold markup. The user `nobody` has no role."""
    home = tmp_path_factory.mktemp("home")
    foreign = ("AIRFLOW", "_AIRFLOW", "PEAKFLOW", "SPARK")
    environment = {name: each for name, each in os.environ.items() if not name.startswith(foreign)}
    environment |= {
        "PEAKFLOW_HOME": str(home),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,nobody:",
    }
    for name, rows, column in (
        ("people", samples.users(USERS, 1, day - timedelta(days=1)), "id"),
        ("news", samples.titles(TITLES, 1, day), "title"),
    ):
        marked = pa.array(f"{each}{MARKUP}" for each in rows[column].to_pylist())
        file = home / f"{name}.parquet"
        pq.write_table(rows.drop_columns(column).append_column(column, marked), file)
        subprocess.run([PEAKFLOW, "load", file, "--table", name], env=environment, check=True)
    with airflow_ui(PEAKFLOW, home, environment, users=("admin", "nobody")) as address:
        yield address


@pytest.fixture(scope="module")
def page(browser, address):
    return log_in(browser, address, "admin")


@dataclass
class Run:
    page: object
    dag_id: str
    run_id: str
    conf: dict

    @classmethod
    def trigger(cls, page, dag_id, sections):
        page.goto(f"/dags/{dag_id}")
        page.get_by_role("button", name="Trigger").first.click()
        form = page.get_by_role("dialog")
        for section, fields in sections.items():
            inputs = {form.locator(f"[name=element_{name}]"): each for name, each in fields.items()}
            expect(next(iter(inputs))).to_be_attached()
            if not next(iter(inputs)).is_visible():
                form.get_by_role("button", name=section).click()
            for field, value in inputs.items():
                field.fill(value)
                field.blur()
        with page.expect_response(lambda answer: answer.request.method == "POST") as posted:
            form.get_by_role("button", name="Trigger").click()
        run = posted.value.json()
        return cls(page, dag_id, run["dag_run_id"], run["conf"])

    def api(self, path=""):
        return self.page.request.get(f"/api/v2{self._path('dagRuns')}{path}").json()

    def finish(self):
        """Wait for its end, and give each task's state."""
        self.page.goto("about:blank")  # Airflow's pages poll, which slows the run
        wait_for(lambda: self.api()["end_date"], self.dag_id, seconds=1100, pause=3)
        return {t["task_id"]: t["state"] for t in self.api("/taskInstances")["task_instances"]}

    def tab(self):
        self.page.goto(self._path("runs"))
        return open_tab(self.page)

    def _path(self, runs):
        return f"/dags/{self.dag_id}/{runs}/{quote(self.run_id)}"


def assert_unharmed(page):
    assert not any(frame.evaluate("window.hacked") for frame in page.frames)


@pytest.fixture(scope="module")
def groups(page, day):
    source = {"table": "people", "day": str(day), "date_column": "created_at"}
    clustering = {"feature_columns": "reputation, views", "k": "3"}
    return Run.trigger(page, "friend_groups", {"Source": source, "Clustering": clustering})


@pytest.fixture(scope="module")
def topics(page):
    sections = {"Source": {"table": "news"}, "Clustering": {"k": "8"}}
    return Run.trigger(page, "title_topics", sections)


def test_the_saved_page_works_offline_and_gives_centres_to_paste(browser, tmp_path):
    summaries = friends(name=lambda at: f"{at}{HOSTILE}" if at == 3 else str(at), points=4)
    summaries["find_centers"]["graph"] |= {"density": [1, 3, 1, 2], "separation": [1, 3, 3, 2]}
    file = tmp_path / "report.html"
    file.write_text(render(write_run(tmp_path, "friend_groups", summaries)))
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    page.goto(file.as_uri())
    expect(page.locator("body[data-drawn]")).to_be_attached()
    expect(page.locator("#centers")).to_have_value("0,1,2")

    plot = page.locator("#graph .bk-events")
    middle = page.evaluate(
        """() => {
            const {frame} = Bokeh.index.roots.find(view => view.el.parentElement.id == "graph")
            return {x: frame.x_scale.compute(2), y: frame.y_scale.compute(2)}
        }"""
    )
    plot.hover(position=middle)
    expect(page.get_by_text(f"3{HOSTILE}")).to_be_visible()
    plot.click(position=middle)
    expect(page.locator("#centers")).not_to_have_value("0,1,2")
    assert json.loads(page.locator("#centers").input_value()) == ["0", "1", "2", f"3{HOSTILE}"]
    assert_unharmed(page)
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert errors == []


def test_the_tab_follows_a_run_while_it_goes(page, groups, topics, tmp_path):
    tab = groups.tab()
    expect(tab.locator("#progress")).to_contain_text(f"{USERS:,}", timeout=4 * PATIENCE)
    expect(tab.locator(".chips .good").first).to_have_text("prepare")
    page.screenshot(path=tmp_path / "progress.png")


def test_the_form_submits_dates_lists_and_empty_fields(groups, topics, day):
    assert (groups.conf["day"], groups.conf["k"], groups.conf["centers"]) == (str(day), 3, None)
    assert (topics.conf["day"], topics.conf["synonyms"]) == (None, None)
    assert groups.conf["feature_columns"] == "reputation, views"


def test_friend_groups_from_the_form_to_a_lookup(page, groups, tmp_path):
    tasks = groups.finish()
    assert (tasks["classify.pass_3"], tasks["publish"]) == ("skipped", "success"), tasks
    tab = groups.tab()
    expect(tab.locator("h1")).to_contain_text(f"{USERS:,} users fall into 3 groups")
    expect(tab.locator("#gates .good")).to_have_count(2)
    expect(tab.locator("#clusters th.n")).to_have_text(["Users", "reputation", "views"])
    expect(tab.locator("#graph canvas").first).to_be_visible()

    center = tab.locator("#clusters code").first.inner_text()
    assert center.endswith(MARKUP)
    answer = look_up(tab, center)
    expect(answer).to_contain_text(f"User {center} is in group")
    expect(answer.locator("li")).to_have_count(10)
    page.screenshot(path=tmp_path / "groups.png")
    expect(look_up(tab, MARKUP)).to_contain_text(f"No row has the id '{MARKUP}'")
    assert_unharmed(page)

    with page.expect_download() as download:
        tab.get_by_role("link", name="Download").click()
    assert "users fall into 3 groups" in download.value.path().read_text()


def test_title_topics_from_the_form_to_a_lookup_on_the_dags_tab(page, topics, tmp_path):
    tasks = topics.finish()
    assert (tasks["density_kmeans.pass_1"], tasks["publish"]) == ("success", "success"), tasks
    page.goto("/dags/title_topics")
    tab = open_tab(page)
    expect(tab.locator("h1")).to_contain_text(f"{TITLES} titles fall into")
    expect(tab.locator("#map canvas").first).to_be_visible()

    largest = tab.locator("#clusters td").first.inner_text()
    representative = tab.locator("#clusters summary").first.inner_text()
    assert representative.endswith(MARKUP)
    expect(look_up(tab, representative)).to_contain_text(
        f"{representative} belongs to topic {largest},"
    )
    page.screenshot(path=tmp_path / "topics.png")
    assert_unharmed(page)


def test_a_failed_run_shows_its_cause(page, groups):
    run = Run.trigger(page, "friend_groups", {"Source": {"table": "nobody"}})
    run.finish()
    page.goto("/dags/friend_groups")
    tab = open_tab(page)
    expect(tab.locator("#failure")).to_contain_text("No table 'nobody'")

    # Unpausing also started last night's run, which found no table under the default name.
    nightly = tab.locator("option[value^=scheduled]").first.get_attribute("value")
    tab.get_by_label("Run").select_option(nightly)
    expect(tab.locator("header")).to_contain_text("nobody has set friend_groups up yet")


def test_a_lookup_reaches_only_a_run_of_its_own_dag(page, groups):
    groups.finish()
    query = {"run_id": groups.run_id, "text": "1", "output": "friend"}
    answer = page.request.get("/peakflow/title_topics/lookup", params=query)
    assert "This run has published no result." in answer.text()


def test_every_page_needs_a_login_and_the_permission(browser, address, page, groups):
    stranger, nobody = browser.new_page(base_url=address), log_in(browser, address, "nobody")
    query = {"run_id": groups.run_id, "text": "1"}
    for route in ("tab", "download", "lookup"):
        statuses = [
            each.request.get(f"/peakflow/friend_groups/{route}", params=query).status
            for each in (stranger, nobody, page)
        ]
        assert statuses == [401, 403, 200]

"""The report and its tab in Chromium, against `peakflow ui`. Screenshots go to pytest's folder."""

import csv
import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from peakflow import samples
from peakflow.intake.load import load_rows
from peakflow.store.database import connect
from tests.flow.command import PEAKFLOW
from tests.stack.browsing import PATIENCE, airflow_ui, chromium, log_in, look_up, open_tab
from tests.stack.databases import fresh_database
from tests.stack.services import wait_for

MARKUP = "<script>window.hacked=1</script>{{7*7}}"
USERS, TITLES = 1200, 400
SERVER_DAGS = """
from peakflow import TitleTopicsDag

on_postgresql = TitleTopicsDag("postgresql", source_conn_id="postgresql", k=2)
on_mysql = TitleTopicsDag("mysql", source_conn_id="mysql", k=2)
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def day():
    return datetime.now(UTC).date()


@pytest.fixture(scope="module")
def servers():
    with fresh_database("postgresql") as postgresql, fresh_database("mysql") as mysql:
        yield {"postgresql": postgresql, "mysql": mysql}


def connection_to(url):
    url = sa.make_url(url)
    kind = {"postgresql": "postgres"}.get(url.get_backend_name(), "mysql")
    return url.set(drivername=kind).render_as_string(hide_password=False)


@pytest.fixture(scope="module")
def environment(tmp_path_factory, servers):
    """The user `nobody` has no role. Each database server is the connection of its name."""
    foreign = ("AIRFLOW", "_AIRFLOW", "PEAKFLOW", "SPARK")
    return {name: each for name, each in os.environ.items() if not name.startswith(foreign)} | {
        "PEAKFLOW_HOME": str(tmp_path_factory.mktemp("home")),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,reader:viewer,nobody:",
        **{f"AIRFLOW_CONN_{kind.upper()}": connection_to(url) for kind, url in servers.items()},
    }


@pytest.fixture(scope="module")
def address(environment, day):
    """A running Airflow, whose ids and titles hold markup."""
    home = Path(environment["PEAKFLOW_HOME"])
    for name, rows, column, joint in (
        ("people", samples.users(USERS, 1, day - timedelta(days=1)), "id", ""),
        ("news", samples.news(TITLES, 1, day), "title", " | "),  # as a site adds its name
    ):
        marked = pa.array(f"{each}{joint}{MARKUP}" for each in rows[column].to_pylist())
        file = home / f"{name}.parquet"
        pq.write_table(rows.drop_columns(column).append_column(column, marked), file)
        subprocess.run([PEAKFLOW, "load", file, "--table", name], env=environment, check=True)
    (home / "dags/servers.py").write_text(SERVER_DAGS)
    with airflow_ui(PEAKFLOW, home, environment, users=("admin", "reader", "nobody")) as address:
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
        run, dag = posted.value.json(), f"/api/v2/dags/{dag_id}"
        wait_for(lambda: not page.request.get(dag).json()["is_paused"], "the form to unpause")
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


def travel(page, steps):
    """Back or Forward. Playwright's own would wait for the outer page to load again."""
    page.evaluate("steps => history.go(steps)", steps)


def assert_unharmed(page):
    assert not any(frame.evaluate("window.hacked") for frame in page.frames)


@pytest.fixture(scope="module")
def groups(page, day):
    source = {
        "table": "people",
        "date_column": "created_at",
        "feature_columns": "reputation, views",
    }
    sections = {"Run Parameters": source, "Days": {"day": str(day)}, "Clustering": {"k": "3"}}
    return Run.trigger(page, "friend_groups", sections)


@pytest.fixture(scope="module")
def topics(page):
    sections = {"Run Parameters": {"table": "news"}, "Clustering": {"k": "8"}}
    return Run.trigger(page, "title_topics", sections)


def test_writes_that_arrive_together_do_not_lock_each_other_out(page):
    post_all = """keys => Promise.all(keys.map(key => fetch("/api/v2/variables", {
        method: "POST",
        headers: {"Content-Type": "application/json"},
        body: JSON.stringify({key, value: key}),
    }).then(answer => answer.status)))"""
    assert page.evaluate(post_all, [f"key_{number}" for number in range(30)]) == [201] * 30


def test_the_home_page_has_nothing_unhealthy(page):
    def states():
        return {
            each["status"] for each in page.request.get("/api/v2/monitor/health").json().values()
        }

    wait_for(lambda: states() == {"healthy"}, "every part of Airflow")


def test_one_trigger_makes_one_run_which_says_what_it_waits_for(page, tmp_path):
    def set_slots(slots):
        pool = {"pool": "peakflow_spark", "slots": slots, "include_deferred": False}
        assert page.request.patch("/api/v2/pools/peakflow_spark", data=pool).ok

    set_slots(0)
    run = Run.trigger(page, "demo_title_topics", {})
    tab = run.tab()
    expect(tab.locator("h1")).to_have_text("Waiting for a free slot in the pool peakflow_spark")
    page.screenshot(path=tmp_path / "waiting.png")
    assert page.request.get("/api/v2/dags/demo_title_topics/dagRuns").json()["total_entries"] == 1

    page.route("**/peakflow/*/tab*", lambda request: request.abort())
    expect(tab.locator("#stale")).to_contain_text("may be out of date")
    expect(tab.locator("h1")).to_contain_text("Waiting for a free slot")
    assert page.request.patch("/api/v2/dags/demo_title_topics", data={"is_paused": True}).ok
    page.unroute("**/peakflow/*/tab*")
    expect(tab.locator("h1")).to_have_text("Waiting for the DAG to be unpaused")
    expect(tab.locator("#stale")).to_be_hidden()
    set_slots(2)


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
    headings = ["Users", "Stability", "reputation", "views"]
    expect(tab.locator("#clusters th.n")).to_have_text(headings)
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


def test_a_failed_run_shows_its_cause(page, groups, day):
    run = Run.trigger(page, "friend_groups", {"Run Parameters": {"table": "nobody"}})
    run.finish()
    page.goto("/dags/friend_groups")
    tab = open_tab(page)
    expect(tab.locator("#failure")).to_contain_text("No table 'nobody'")

    # Unpausing also started last night's run, which found no table under the default name.
    nightly = tab.locator("option[value^=scheduled]").first.get_attribute("value")
    tab.get_by_label("Run").select_option(nightly)
    expect(tab.locator("header")).to_contain_text("nobody has set friend_groups up yet")
    page.reload()  # the choice is in the address
    expect(tab.locator("header")).to_contain_text("nobody has set friend_groups up yet")
    expect(tab.get_by_label("Run")).to_contain_text(f"{day} · published · people → friend · manual")


def test_a_lookup_reaches_only_a_run_of_its_own_dag(page, groups):
    groups.finish()
    query = {"run_id": groups.run_id, "text": "1", "output": "friend"}
    answer = page.request.get("/peakflow/title_topics/lookup", params=query)
    assert answer.status == 404 and "There is no such run." in answer.text()


def test_every_page_needs_a_login_and_the_permission(browser, address, page, groups):
    stranger, nobody = browser.new_page(base_url=address), log_in(browser, address, "nobody")
    query = {"run_id": groups.run_id, "text": "1"}
    for route in ("tab", "download", "lookup", "members", "members.csv"):
        statuses = [
            each.request.get(f"/peakflow/friend_groups/{route}", params=query).status
            for each in (stranger, nobody, page)
        ]
        assert statuses == [401, 403, 200]
    stranger.goto("/peakflow/friend_groups/tab")
    expect(stranger.locator("h1")).to_have_text("Please log in")


def test_a_topic_opens_to_its_members_in_airflows_theme(page, topics, tmp_path):
    topics.finish()
    tab = topics.tab()
    size = tab.locator("#clusters td.n a").first
    count = int(size.inner_text())
    size.click()
    expect(tab.locator("#members td.text").first).to_contain_text(MARKUP)
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download all as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == count + 1

    title = tab.locator("#members td.text").last.inner_text()
    tab.locator("[name=search]").fill(title)
    tab.get_by_role("button", name="Search all").click()
    expect(tab.get_by_role("link", name="First page of all")).to_be_visible()
    expect(tab.locator("#members td.text").first).to_contain_text(title)

    page.evaluate("document.documentElement.classList.add('dark')")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(16, 21, 31)")
    page.screenshot(path=tmp_path / "members.png")
    assert_unharmed(page)


def test_a_story_opens_to_its_titles(page, topics):
    topics.finish()
    tab = topics.tab()
    size = tab.locator("#stories td.n a").first
    count = int(size.inner_text())
    size.click()
    expect(tab.locator("h1")).to_contain_text("Story")
    expect(tab.locator("#members td.text")).to_have_count(count)
    title = tab.locator("#members code").first.inner_text()
    story = tab.locator("h1").inner_text()

    travel(page, -1)
    look_up(tab, f"{title} ").get_by_role("link").last.click()
    expect(tab.locator("h1")).to_have_text(story)
    assert_unharmed(page)


def test_a_group_has_an_address_and_its_members_sort_as_a_whole(page, groups, tmp_path):
    groups.finish()
    tab = groups.tab()
    tab.locator("#centers").fill("7, 8")
    tab.locator("#clusters td.name a").first.click()
    tab.get_by_role("link", name="reputation", exact=True).click()
    expect(tab.locator("[aria-sort=descending]")).to_have_text("reputation")
    page.screenshot(path=tmp_path / "group.png")

    travel(page, -2)
    expect(tab.locator("#centers")).to_have_value("7,8")
    travel(page, 2)
    expect(tab.locator("[aria-sort=descending]")).to_have_text("reputation")
    page.reload()
    expect(tab.locator("[aria-sort=descending]")).to_have_text("reputation")

    with page.expect_download() as download:
        tab.get_by_role("link", name="Download all as CSV").click()
    members = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert len(members) > 100 and list(members[0])[:3] == ["id", "reputation", "views"]
    highest = sorted((int(each["reputation"]) for each in members), reverse=True)[:100]
    expect(tab.locator("#members td:nth-child(2)")).to_have_text(list(map(str, highest)))
    assert_unharmed(page)


def test_only_an_editor_of_the_dag_pins_a_name_and_only_from_the_tab(
    browser, address, page, groups
):
    groups.finish()
    tab = groups.tab()
    tab.get_by_text("Name a group").click()
    tab.get_by_label("Its new name").fill(MARKUP)
    tab.get_by_role("button", name="Pin", exact=True).click()
    expect(tab.locator("#clusters td.name").first).to_have_text(MARKUP)
    group = tab.locator("#clusters .id").first.inner_text()

    pin = {"run_id": groups.run_id, "cluster": group, "name": "Unwanted"}
    route, reader = "/peakflow/friend_groups/name", log_in(browser, address, "reader")
    report = reader.request.get("/peakflow/friend_groups/tab", params={"run_id": groups.run_id})
    assert report.ok and "Name a group" not in report.text()
    refused = [
        browser.new_page(base_url=address).request.put(route, data=pin),
        reader.request.put(route, data=pin),
        page.request.put(route, data=pin, headers={"Sec-Fetch-Site": "same-site"}),
        page.request.post(route, form=pin),
        page.request.put("/peakflow/title_topics/name", data=pin),
        page.request.put(route, data=pin | {"name": "two\nlines"}),
    ]
    assert [each.status for each in refused] == [401, 403, 403, 405, 404, 400]
    reader.close()

    tab.locator("#clusters td.name a").first.click()
    expect(tab.locator("h1")).to_have_text(f"Group {group}: {MARKUP}")
    assert_unharmed(page)
    tab.get_by_text("Name this group").click()
    tab.get_by_role("button", name="Unpin").click()
    expect(tab.locator("h1")).not_to_contain_text(MARKUP)


@pytest.mark.parametrize(
    "edit",
    [{"cluster": "x"}, {"cluster": 999}, {"after": "\0"}, {"order": MARKUP}, {"run_id": "\0"}],
)
def test_an_edited_address_gets_a_page(page, groups, edit):
    groups.finish()
    query = {"run_id": groups.run_id, "cluster": 1} | edit
    answer = page.request.get("/peakflow/friend_groups/members", params=query)
    assert answer.status in (400, 404) and "latest report</a>" in answer.text()
    assert MARKUP not in answer.text()


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_members_are_searched_on_a_server_and_a_changed_title_is_not_shown(
    page, environment, servers, kind
):
    engine = connect(servers[kind])
    titles = [
        f"日本{at}日启动核污水排海 Tokyo" if at % 3 else f"日本核污水检测第{at}批"
        for at in range(60)
    ]
    titles += [f"国足第{at}分钟进球获胜" for at in range(40)]
    load_rows(engine, "titles", pa.table({"id": range(100), "title": titles}))
    subprocess.run([PEAKFLOW, "run", kind], env=environment, check=True)
    page.goto(f"/dags/{kind}")
    tab = open_tab(page)
    tab.locator("#clusters td.name a").first.click()
    expect(tab.locator("#members td.text")).to_have_count(60)

    def search():
        tab.locator("[name=search]").fill(" 排海  tokyo 日本")
        tab.get_by_role("button", name="Search all").click()
        return tab.locator("#count")

    expect(search()).to_have_text("40 titles match.")
    renumbered = pa.table({"id": range(100), "title": [*titles[:2], *titles[:1:-1]]})
    load_rows(engine, "titles", renumbered, replace=True)
    expect(search()).to_have_text("1 title matches.")
    tab.get_by_role("link", name="First page of all").click()
    expect(tab.get_by_text("changed in the source")).to_have_count(58)

    with engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE titles")
    page.reload()
    expect(tab.locator("#unreadable")).to_be_visible()
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download all as CSV").click()
    assert download.value.path().read_text().count("the source cannot be read") == 60


def test_after_a_rollback_no_page_says_published(page, topics, environment):
    topics.finish()
    subprocess.run(
        [PEAKFLOW, "rollback", "title", "--conn-id", "peakflow_db"], env=environment, check=True
    )
    tab = topics.tab()
    expect(tab.locator("#verdict")).to_contain_text("Withdrawn")
    expect(tab.locator("#lookup")).to_have_count(0)
    saved = page.request.get("/peakflow/title_topics/download", params={"run_id": topics.run_id})
    assert "was rolled back" in saved.text()
    page.goto("/dags/title_topics")
    expect(open_tab(page).get_by_label("Run")).to_contain_text("withdrawn · news → title")

"""The report and its tab in Chromium, against `peakflow ui`. Screenshots go to pytest's folder."""

import csv
import getpass
import json
import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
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
from tests.flow.command import AIRFLOW, PEAKFLOW, Command
from tests.results.results import Draft, write_rows
from tests.stack.browsing import PATIENCE, airflow_ui, chromium, log_in, look_up, open_tab
from tests.stack.databases import fresh_database
from tests.stack.services import wait_for

MARKUP = "<script>window.hacked=1</script>{{7*7}}"
USERS, TITLES = 1200, 400
USER_NAMES = ("admin", "editor", "reader", "nobody")
STORY = 2026010100001
CLEAR = {"dry_run": False}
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
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,editor:user,reader:viewer,nobody:",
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
    with airflow_ui(PEAKFLOW, home, environment, users=USER_NAMES) as address:
        yield address


@pytest.fixture(scope="module")
def page(browser, address):
    return log_in(browser, address, "admin")


@pytest.fixture(scope="module")
def reader(browser, address):
    """A user with Airflow's role Viewer."""
    return logged_in(browser, address, "reader")


@pytest.fixture(scope="module")
def editor(browser, address):
    """A user with Airflow's role User, the least that may edit a DAG."""
    return logged_in(browser, address, "editor")


@pytest.fixture(scope="module")
def peakflow(environment):
    command = Command(Path(environment["PEAKFLOW_HOME"]))
    command.environment = environment
    return command


def logged_in(browser, address, user):
    page = log_in(browser, address, user)
    page.goto("about:blank")  # Airflow's pages poll, which slows the runs
    return page


def rows_of(page, address):
    answer = page.request.get("/peakflow/members.csv", params=address)
    return answer.body().decode("utf-8-sig").splitlines()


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


def test_the_backfill_form_warns_of_its_two_traps(page):
    page.goto("/dags/title_topics")
    page.get_by_role("button", name="Trigger").first.click()
    form = page.get_by_role("dialog")
    form.get_by_text("Backfill", exact=True).click()
    warning = form.get_by_text("your browser's time zone").filter(visible=True)
    expect(warning).to_contain_text("unless you tick Override parameters on existing runs")
    expect(
        form.get_by_role("checkbox", name="Override parameters on existing runs")
    ).to_be_attached()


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
    expect(tab.locator("#verdict")).to_contain_text("Published")  # the failure does not hide it
    expect(tab.get_by_label("Run")).to_contain_text("failed · nobody → friend · manual")

    # Unpausing also started last night's run, which found no table under the default name.
    nightly = tab.locator("option[value^=scheduled]").first.get_attribute("value")
    tab.get_by_label("Run").select_option(nightly)
    expect(tab.locator("header")).to_contain_text("nobody has set friend_groups up yet")
    page.reload()  # the choice is in the address
    expect(tab.locator("header")).to_contain_text("nobody has set friend_groups up yet")
    expect(tab.get_by_label("Run")).to_contain_text(f"{day} · published · people → friend · manual")
    expect(tab.locator("option:checked")).to_contain_text("did nothing")

    # The try has published to the default output, and still the nights are not red.
    night = page.request.post(
        f"/api/v2/dags/friend_groups/dagRuns/{quote(nightly)}/clear", data=CLEAR
    )
    assert night.ok
    assert Run(page, "friend_groups", nightly, {}).finish()["prepare"] == "skipped"

    tab = run.tab()
    expect(tab.locator("#failure")).to_be_visible()
    # Unless the DAG is paused, the cleared run may fail again before the page has looked.
    assert page.request.patch("/api/v2/dags/friend_groups", data={"is_paused": True}).ok
    assert page.request.post(f"/api/v2{run._path('dagRuns')}/clear", data=CLEAR).ok
    expect(tab.locator("#progress")).to_be_visible()
    assert page.request.patch("/api/v2/dags/friend_groups", data={"is_paused": False}).ok
    expect(tab.locator("#failure")).to_be_visible()


def test_a_result_that_is_held_back_leaves_the_published_one_open(page, peakflow, groups):
    groups.finish()
    settings = (f"{name}={groups.conf[name]}" for name in ("table", "feature_columns", "k"))
    peakflow("run", "friend_groups", *settings, "max_cluster_share=0.1", fails=True)
    page.goto("/peakflow/results")
    page.locator(".output", has_text="Held back").get_by_role("link", name="friend").click()
    expect(page.locator("#verdict")).to_contain_text("Published")
    page.get_by_role("link", name="Open that run").click()
    expect(page.locator("#verdict")).to_contain_text("Held back")


def test_a_site_can_open_members_to_readers(peakflow, address):
    ask = """
import json
from airflow.api_fastapi.app import init_auth_manager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
from peakflow.ui.pages import Reader
init_auth_manager()
viewer = Reader(SimpleAuthManagerUser(username="reader", role="viewer"))
print(json.dumps([viewer.may_see_members("friend_groups"), viewer.may_edit("friend_groups")]))
"""
    assert peakflow.python(ask, AIRFLOW__PEAKFLOW__READERS_SEE_MEMBERS="True") == [True, False]


def test_a_tab_reaches_only_a_run_of_its_own_dag(page, groups):
    groups.finish()
    answer = page.request.get("/peakflow/title_topics/tab", params={"run_id": groups.run_id})
    assert answer.status == 404 and "There is no such run." in answer.text()


def test_every_page_needs_a_login_and_the_permission(browser, address, page, groups):
    stranger, nobody = browser.new_page(base_url=address), log_in(browser, address, "nobody")
    query = {"run_id": groups.run_id}
    for route in ("tab", "download"):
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


def test_only_an_editor_sees_users_columns_and_the_download_follows_a_filter(
    page, reader, editor, groups
):
    groups.finish()
    group = {"output": "friend", "cluster": 1}
    members = list(csv.DictReader(rows_of(editor, group)))
    user, views = members[0]["id"], members[0]["views"]
    for route in ("members.csv", "lookup"):
        asked = group | {"text": user.upper()}
        answers = [
            each.request.get(f"/peakflow/{route}", params=asked) for each in (reader, editor)
        ]
        assert [each.status for each in answers] == [403, 200], route
    assert ">group 1</a>" in answers[1].text()

    reader.goto("/peakflow/results?output=friend")
    expect(reader.locator("#lookup")).to_be_hidden()
    reader.locator("#clusters td.name a").first.click()
    expect(reader.locator("header")).to_contain_text("you need permission to edit the DAG")
    expect(reader.locator("#members, #correcting, [href*='.csv']")).to_have_count(0)

    editor.goto("/peakflow/members?output=friend&cluster=1")
    editor.get_by_label("Column to filter by").select_option("views")
    editor.get_by_label("Its value").fill(views)
    editor.get_by_role("button", name="Search all").click()
    alike = [each for each in members if each["views"] == views]
    expect(editor.locator("#count")).to_contain_text(f"{len(alike)} user")
    with editor.expect_download() as download:
        editor.get_by_role("link", name="Download these as CSV").click()
    assert list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())) == alike


@pytest.mark.parametrize(
    "edit",
    [
        {"cluster": "x"},
        {"cluster": 999},
        {"after": "\0"},
        {"order": MARKUP},
        {"run_id": "\0"},
        {"column": MARKUP},
        {"by": MARKUP},
    ],
)
def test_an_edited_address_gets_a_page(page, groups, edit):
    groups.finish()
    query = {"run_id": groups.run_id, "cluster": 1} | edit
    answer = page.request.get("/peakflow/friend_groups/members", params=query)
    assert answer.status in (400, 404) and "list of results</a>" in answer.text()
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


@pytest.fixture(scope="module")
def desk(environment, address):
    """Three days of the output `desk`, whose runs and files are gone. Returns what runs a day.

    Topic 1 is the lottery, with a new story each day. Topic 2 has STORY on the first two days.
    """
    url = f"sqlite:///{environment['PEAKFLOW_HOME']}/peakflow.db"
    titles = [f"Headline {at} {MARKUP}" for at in range(40)]
    load_rows(connect(url), "desk", pa.table({"id": range(40), "title": titles}))

    def run(day):
        topics = {word: {"name": word, "size": 5} for word in ("lottery", "quake")}
        draft = Draft(url, f"2026-01-0{day}", topics, output="desk", table="desk")
        stories = [(100 + day, 0, 3, date(2026, 1, day), f"Tips {day}", f"tips{day}")]
        members = []
        if day < 3:
            stories.append((STORY, 1, day + 1, date(2026, 1, 1), f"Quake {day}", "quake"))
            members = [(10 * day + at, 1, 1.0, None, STORY) for at in range(day + 1)]
        write_rows(url, draft.publication, "stories", stories)
        write_rows(url, draft.publication, "members", [(0, 0, 1.0), *members])
        draft.publish()

    for day in (1, 2, 3):
        run(day)
    return run


def test_results_lists_an_output_whose_addresses_outlast_a_rerun(page, desk):
    page.goto("/")
    page.get_by_role("link", name="Results", exact=True).click()
    pages = page.frame_locator("iframe")
    listed = pages.locator(".output", has=pages.get_by_role("link", name="desk", exact=True))
    expect(listed).to_contain_text("2026-01-03 · title_topics Overdue")
    expect(listed).to_contain_text("New story: Tips 3 (3 titles)")
    listed.get_by_role("link").click()
    pages.get_by_role("link", name="Earlier day").click()
    expect(pages.locator(".eyebrow")).to_contain_text("2026-01-02")
    pages.locator("#story-history").get_by_role("link", name="Quake 2").click()
    expect(pages.locator("h1")).to_have_text(f"Story {STORY}: Quake 2")

    desk(2)
    page.reload()
    days = pages.locator("#days tr:has(td)")
    expect(days).to_contain_text(["2026-01-02 3 Headline 22", "2026-01-01 2 Headline 11"])
    expect(days.last).to_contain_text(MARKUP)
    assert_unharmed(page)

    page.goto(page.url.replace(str(STORY), "102"))  # as when a second address is pasted
    expect(pages.locator("h1")).to_have_text("Story 102: Tips 2")
    page.goto(f"/peakflow/members?output=desk&cluster={STORY}&by=story_id")
    expect(page.locator(".eyebrow")).to_contain_text("2026-01-02")  # its last day


def test_results_show_nothing_of_a_dag_that_the_user_may_not_read(browser, address, reader, desk):
    stranger, nobody = browser.new_page(base_url=address), logged_in(browser, address, "nobody")
    asked = {"output": "desk", "cluster": 1, "text": "0"}
    for route in ("results", "report.html", "members", "lookup", "members.csv"):
        users = stranger, nobody, reader
        statuses = [each.request.get(f"/peakflow/{route}", params=asked).status for each in users]
        assert statuses == [401, 403, 403 if route == "members.csv" else 200], route
    assert "desk" not in nobody.request.get("/peakflow/results").text()
    assert reader.request.get("/peakflow/results", params=asked | {"conn": "mysql2"}).status == 404


def test_an_editor_names_a_story_and_hides_a_topic_on_the_record(
    browser, address, peakflow, editor, reader, desk
):
    editor.goto("/peakflow/results?output=desk")
    editor.locator("#rising").get_by_role("link", name="Tips 3").click()
    editor.get_by_text("Name or hide this story").click()
    expect(editor.get_by_role("button", name="Unpin")).to_have_count(0)
    editor.get_by_label("Its new name").fill(MARKUP)
    editor.get_by_role("button", name="Pin", exact=True).click()
    expect(editor.locator("h1")).to_have_text(f"Story 103: {MARKUP}")
    reader.goto("/peakflow/results?output=desk")
    expect(reader.locator("#rising")).to_contain_text(f"{MARKUP} pinned")
    assert_unharmed(reader)

    editor.get_by_role("link", name="lottery").click()
    editor.get_by_text("Name or hide this topic").click()
    editor.get_by_role("button", name="Hide").click()
    expect(editor.locator("header .badge")).to_have_text("hidden")
    reader.reload()
    expect(reader.locator("#folded")).to_contain_text("lottery hidden")
    expect(reader.locator("#rising")).to_have_count(0)

    route, change = "/peakflow/hidden", {"output": "desk", "cluster": 2, "hidden": True}
    refused = [
        browser.new_page(base_url=address).request.put(route, data=change),
        reader.request.put(route, data=change),
        editor.request.put(route, data=change, headers={"Sec-Fetch-Site": "same-site"}),
        editor.request.post(route, form=change),
        editor.request.put("/peakflow/name", data=change | {"name": "two\nlines"}),
    ]
    assert [each.status for each in refused] == [401, 403, 403, 405, 400]

    peakflow("hide", "desk", 1, "--clear")
    peakflow("name", "desk", 103, "--clear")
    reader.reload()
    expect(reader.locator("#rising")).to_contain_text("Tips 3")
    events = "SELECT owner, dag_id, extra FROM log WHERE event LIKE 'peakflow%' ORDER BY id"
    owners, dags, changes = zip(*peakflow.query(events, AIRFLOW), strict=True)
    assert owners == ("editor", "editor", *[getpass.getuser()] * 2) and set(dags) == {
        "title_topics"
    }
    assert list(map(json.loads, changes)) == [
        {"output": "desk", "id": 103, "name": MARKUP, "previous_name": None},
        {"output": "desk", "id": 1, "hidden": True},
        {"output": "desk", "id": 1, "hidden": False},
        {"output": "desk", "id": 103, "name": None, "previous_name": MARKUP},
    ]

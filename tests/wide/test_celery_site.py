"""Both pipelines on a site with Celery, FAB, a base_url with a path, OpenLineage and S3.

The embedded Airflow publishes yesterday's results first, for comparison and as history.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from playwright.sync_api import expect
from sklearn.metrics import adjusted_rand_score

from peakflow import samples
from tests.flow.command import Command
from tests.stack.browsing import PATIENCE, look_up, open_tab
from tests.stack.services import wait_for
from tests.wide.cloud.servers import BUCKET
from tests.wide.cloud.site import PATH, ROOT, WORKERS, Site

pytestmark = pytest.mark.timeout(3000)

TODAY = datetime.now(UTC).date()
USERS, TITLES = 300, 400
SETTINGS = {
    "friend_groups": {"table": "people", "friends_table": "Pairs", "output": "club"},
    "title_topics": {"table": "news", "k": 8, "output": "desk"},
}
DAGS = f"""
from airflow.sdk import DAG
from peakflow import FriendGroupsDag, TitleTopicsDag

fresh = {{"schedule": None, "warm_start": False, "is_paused_upon_creation": False}}
club = FriendGroupsDag("club", **fresh, **{SETTINGS["friend_groups"]})
desk = TitleTopicsDag("desk", **fresh, **{SETTINGS["title_topics"]})
for dag in (club, desk):  # the workers take turns
    for number, task in enumerate(dag.tasks):
        task.queue = {WORKERS}[number % 2]
"""
OLD_RUN = f"{BUCKET}/site/desk/2020-01-01/old"


@pytest.fixture(scope="module")
def site(s3):
    with closing(Site(s3, DAGS)) as site:
        site.start("postgres")
        for table, rows in (
            ("people", samples.users(USERS, 1, TODAY)),
            ("pairs", samples.friendships(USERS, 1, TODAY)),
            ("news", samples.titles(TITLES, 1, TODAY)),
        ):
            rows.to_pandas().to_sql(table, site.database, index=False)
        yield site


@pytest.fixture(scope="module")
def yesterday(site, cache, tmp_path_factory):
    """The day that the embedded Airflow publishes, while the site's own starts."""
    embedded = Command(tmp_path_factory.mktemp("embedded"))
    database = {"AIRFLOW_CONN_PEAKFLOW_DB": site.settings["AIRFLOW_CONN_PEAKFLOW_DB"]}
    day = TODAY - timedelta(days=1)
    site.settings |= cache
    with ThreadPoolExecutor(1) as meanwhile:

        def publish():
            for dag_id, settings in SETTINGS.items():
                params = [f"{name}={value}" for name, value in settings.items()]
                embedded("run", dag_id, f"day={day}", *params, **cache, **database)

        published = meanwhile.submit(publish)
        site.open()
        published.result()
    return day


@pytest.fixture(scope="module")
def page(browser, site, yesterday):
    return site.log_in(browser, "admin")


@pytest.fixture(scope="module")
def started(page, s3):
    old = {"_peakflow/touched.json": b'{"at": "2020-01-01T00:00:00"}', "rows/part": b"old"}
    for name, content in {**old, "../mine.txt": b"mine"}.items():
        with s3.client.open_output_stream(f"{OLD_RUN}/{name}".replace("old/../", "")) as stream:
            stream.write(content)
    for dag_id in ("desk", "club"):
        run = {"dag_run_id": "night", "logical_date": None}
        answer = page.request.post(f"api/v2/dags/{dag_id}/dagRuns", data=run)
        assert answer.ok, answer.text()


@pytest.fixture(scope="module")
def command_lines(site, page, started):
    """Wait for both runs to succeed, and give each command line that was seen meanwhile."""
    page.goto("about:blank")  # Airflow's pages poll, which slows the runs
    seen = set()

    def have_ended():
        for process in site.processes():
            with suppress(psutil.Error):
                seen.add(" ".join(process.cmdline()))
        return not site.query("SELECT 1 FROM dag_run WHERE end_date IS NULL", airflow=True)

    wait_for(have_ended, "both runs", seconds=2400, pause=3)
    failed = "SELECT dag_id, task_id FROM task_instance WHERE state = 'failed'"
    assert site.query(failed, airflow=True) == []
    return seen


def test_the_tab_follows_a_run_while_it_goes(page, started, tmp_path):
    page.goto("dags/desk/runs/night")
    tab = open_tab(page)
    expect(tab.locator("#progress")).to_contain_text(f"{TITLES}", timeout=4 * PATIENCE)
    expect(tab.locator(".chips .good").first).to_have_text("prepare")
    page.screenshot(path=tmp_path / "progress.png")


@pytest.mark.parametrize(("output", "cluster"), [("club", "group_id"), ("desk", "topic_id")])
def test_two_workers_give_the_embedded_runs_partition(
    site, command_lines, yesterday, output, cluster
):
    members = f"SELECT coalesce({cluster}, -1) FROM {output}_members WHERE day = '{{}}' ORDER BY id"
    ours, embedded = ([row[0] for row in site.query(members.format(d))] for d in (TODAY, yesterday))
    assert len(set(ours)) > 1
    assert adjusted_rand_score(ours, embedded) == 1
    for worker in WORKERS:
        logs = site.state.glob(f"{worker}/logs/dag_id={output}/**/*.log")
        assert any("runs on Spark Connect" in log.read_text() for log in logs)


def test_the_report_and_the_model_are_kept_and_only_old_runs_are_removed(s3, command_lines):
    kept = s3.objects("site")
    assert sum(path.endswith("/report.html") for path in kept) == 2
    assert any(path.startswith(f"{BUCKET}/site/models/") for path in kept)
    assert [path.rpartition("/")[2] for path in kept if "2020" in path.split("/")[3]] == [
        "mine.txt"
    ]


def test_the_groups_tab_has_its_history_lookup_and_download(site, page, command_lines, tmp_path):
    page.goto("dags/club/runs/night")
    tab = open_tab(page)
    expect(tab.locator("h1")).to_contain_text(f"{USERS} users fall into")
    expect(tab.locator("#history")).to_contain_text("on 2 published days")
    expect(look_up(tab, "7")).to_contain_text("User 7 is in group")
    page.screenshot(path=tmp_path / "groups.png")
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download").click()
    assert download.value.url.startswith(f"{site.address}/peakflow/club/download")
    assert "users fall into" in download.value.path().read_text()


def test_a_topic_is_found_with_the_saved_model_and_opens_to_its_members(
    page, command_lines, tmp_path
):
    page.goto("dags/desk")
    tab = open_tab(page)
    expect(tab.locator("#map canvas").first).to_be_visible()
    title = tab.locator("#clusters summary").first.inner_text()
    expect(look_up(tab, title)).to_contain_text(f"{title} belongs to topic")

    size = tab.locator("#clusters td.n a").first
    count = int(size.inner_text())
    size.click()
    expect(tab.locator("#members td.text").first).to_be_visible()
    page.screenshot(path=tmp_path / "members.png")
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download all as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == count + 1
    tab.get_by_role("link", name="Report").click()
    expect(tab.locator("h1")).to_contain_text(f"{TITLES} titles fall into")


def test_a_user_without_the_dag_is_forbidden_every_page(site, browser, command_lines):
    stranger = browser.new_page(base_url=f"{site.address}/")
    editor = site.log_in(browser, "editor")
    of_a_run = ["{}/tab?run_id=night", "{}/download?run_id=night"]
    for route in (*of_a_run, "lookup?output={}&text=1", "members?output={}&cluster=1"):
        statuses = [
            user.request.get(f"peakflow/{route.format(name)}").status
            for user, name in ((stranger, "desk"), (editor, "club"), (editor, "desk"))
        ]
        assert statuses == [401, 403, 200], route
    assert editor.request.get("peakflow/members.csv?output=desk").status == 403  # it may only read
    editor.goto("dags/desk/runs/night/tasks/prepare/details")  # this role is shown no tab
    link = editor.get_by_role("link", name="Open the report")
    editor.goto(link.evaluate("link => link.href"))
    expect(editor.locator("h1")).to_contain_text("titles fall into")
    editor.goto("peakflow/club/tab")
    expect(editor.locator("h1")).to_have_text("No access")
    editor.close()


def test_a_run_reports_its_source_and_result_datasets(site, command_lines):
    def datasets(job, side):
        [event] = [
            each
            for each in site.lineage_events()
            if (each["job"]["name"], each["eventType"]) == (job, "COMPLETE")
        ]
        assert {each["namespace"] for each in event[side]} == {server}
        return {each["name"].removeprefix("peakflow.public.") for each in event[side]}

    server = f"postgres://127.0.0.1:{site.ports['POSTGRES']}"
    views = {name for (name,) in site.query("SELECT viewname FROM pg_views")}
    for dag_id, tables in (("club", {"people", "pairs"}), ("desk", {"news"})):
        assert datasets(f"{dag_id}.db_to_hdfs.export", "inputs") == tables
        assert datasets(f"{dag_id}.publish", "inputs") == tables
        published = {view for view in views if view.startswith(f"{dag_id}_")}
        assert datasets(f"{dag_id}.publish", "outputs") == published


def test_no_secret_shows_anywhere(site, s3, command_lines):
    stored = "SELECT value::text FROM xcom UNION ALL SELECT rendered_fields::text FROM {}"
    texts = {
        **site.logs(),
        **{path: content.decode("latin-1") for path, content in s3.objects("site").items()},
        "command lines": "\n".join(command_lines),
        "database": str(site.query(stored.format("rendered_task_instance_fields"), airflow=True)),
    }
    assert "SparkSubmit" in texts["command lines"] and ROOT in texts["database"]
    assert s3.leaks(texts) == []
    password = site.secret("database-password")[:24]
    assert [name for name, text in texts.items() if password in text] == []


def test_the_commands_work_there(site, command_lines):
    [(title,)] = site.query("SELECT title FROM news ORDER BY id LIMIT 1")
    assert "topic" in site.peakflow("show", "--output", "desk", title)
    findings = site.peakflow("doctor")
    for line in (
        f"Storage: {ROOT}",
        f"Spark on object storage: s3a://{BUCKET}/site",
        "Celery: 2 workers\n",
        f"Report tab: {site.address}/peakflow/, guarded by FabAuthManager",
        "OpenLineage: the file transport",
    ):
        assert f"ok    {line}" in findings


def test_the_doctor_finds_each_fault(site, command_lines):
    site.stop(*WORKERS)
    findings = site.peakflow(
        "doctor",
        fails=True,
        AIRFLOW__PEAKFLOW__SPARK_CONF="{}",
        AIRFLOW__API__BASE_URL=site.address.replace(PATH, "/elsewhere"),
        AIRFLOW__OPENLINEAGE__TRANSPORT=json.dumps({"type": "file"}),
    )
    failed = [line[6:].partition(":")[0] for line in findings.splitlines() if line[:4] == "FAIL"]
    assert failed == ["Spark on object storage", "Celery", "Report tab", "OpenLineage"], findings

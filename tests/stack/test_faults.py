"""Faults in the middle of a job on the cluster. After a retry, the result is as if undisturbed."""

import itertools
import uuid
from contextlib import suppress
from dataclasses import replace
from datetime import date

import pandas as pd
import psutil
import pytest
import sqlalchemy as sa

from peakflow import samples
from peakflow.intake.load import load_rows
from peakflow.store.database import connect
from tests.runs import new_request as request_for
from tests.stack import databases
from tests.stack.bystanders import in_background, locking, repeating
from tests.stack.cluster import WORKERS
from tests.stack.driver import Driver, JobError
from tests.stack.services import family, wait_for

DAY = date(2026, 1, 10)
PATIENCE = 300
FRIENDS = ("export", "find_centers", "classify", "recommend")
TITLES = ("export", "vectorize", "kmeans")
OLD_ROWS, NEW_ROWS = 1500, 2000


@pytest.fixture(scope="module")
def driver(cluster):
    driver = Driver(cluster)
    driver.start()
    yield driver
    driver.kill()


@pytest.fixture(scope="module")
def source():
    with databases.fresh_database("postgresql") as url:
        load_rows(connect(url), "titles", samples.titles(600, 1, DAY))
        yield url


@pytest.fixture(scope="module")
def runs(cluster, driver, source):
    """Two undisturbed runs of one day, ready to publish. The table grew between them."""
    users, requests = samples.users(NEW_ROWS, 1, DAY), []
    for rows in (OLD_ROWS, NEW_ROWS):
        load_rows(connect(source), "users", users[:rows], replace=True)
        requests.append(
            new_request(cluster, "friend_groups", recommendations=3, scale="log", threshold=0.01)
        )
        driver.session.run(source, requests[-1], *FRIENDS)
    return requests


@pytest.fixture
def old(runs):
    return runs[0]


@pytest.fixture
def new(runs):
    return runs[1]


@pytest.fixture(params=["postgresql", "mariadb"])
def results(request):
    with databases.fresh_database(request.param) as url:
        yield Results(request.param, url)


on_postgresql = pytest.mark.parametrize("results", ["postgresql"], indirect=True)


def new_request(cluster, dag_id, **settings):
    return request_for(dag_id, cluster.root, DAY, partitions=2, **settings)


def again(cluster, request):
    """Another run with the same settings."""
    return replace(new_request(cluster, request.dag_id), settings=request.settings)


class Results:
    """A result database, as its readers see it."""

    def __init__(self, kind, url):
        self.kind, self.url, self.engine = kind, url, connect(url)

    def frame(self, sql):
        with self.engine.connect() as connection:
            return pd.read_sql(sa.text(sql), connection)

    def statuses(self):
        return sorted(self.frame("SELECT status FROM peakflow_runs").status)

    def glance(self):
        """Members, grouped members, the groups' sizes and recommendations. None: it is down."""
        with suppress(sa.exc.OperationalError), self.engine.connect() as connection:
            query = """SELECT (SELECT count(*) FROM friend_members_latest),
                (SELECT count(group_id) FROM friend_members_latest),
                (SELECT sum(size) FROM friend_groups_latest),
                (SELECT count(*) FROM friend_recommendations_latest)"""
            return tuple(connection.execute(sa.text(query)).one())
        return None

    def assert_shows(self, driver, request):
        members = self.frame("SELECT id, group_id FROM friend_members_latest ORDER BY id")
        expected = driver.session.table(request, "members")
        assert list(members.id) == list(expected.id)
        assert list(pd.factorize(members.group_id)[0]) == list(pd.factorize(expected.group_id)[0])
        columns = ["id", "friend_id", "position", "distance"]
        offered = self.frame("SELECT * FROM friend_recommendations_latest ORDER BY id, friend_id")
        expected = driver.session.table(request, "recommendations").sort_values(columns)
        assert offered[columns].values.tolist() == expected[columns].values.tolist()


def whole(driver, request):
    """What a `glance` at this run's whole result gives."""
    summary = driver.session.summary(request, "recommend")
    grouped = sum(cluster["size"] for cluster in summary["clusters"])
    return summary["rows"], grouped, grouped, summary["recommendations"]


def publish(driver, results, request):
    return in_background(driver.session.run, results.url, request, "publish")


def test_executors_get_the_package_from_the_job_over_an_authenticated_channel(driver):
    assert all("peakflow.zip" in path for path in driver.session.package_on_executors())
    conf = driver.session.conf()
    assert conf["spark.authenticate"] == conf["spark.network.crypto.enabled"] == "true"


def test_the_password_is_in_neither_sparks_event_log_nor_its_own(cluster, driver, runs):
    events = "".join(file.read_text() for file in cluster.events.glob("*/events_*"))
    assert "SparkListenerConnectOperationStarted" in events
    password = databases.server("postgresql").secret("database-password")[:12]
    assert password not in events + driver.log.read_text()


def test_loops_resume_after_the_driver_is_killed_mid_round(cluster, driver, source, new):
    topics = new_request(cluster, "title_topics", table="titles", k=8)
    driver.session.run(source, topics, *TITLES)
    loops = [
        (new, again(cluster, new), FRIENDS[:3], "classify"),
        (topics, again(cluster, topics), TITLES, "kmeans"),
    ]
    driver.session.stall_in_round(2)
    calls = [in_background(driver.session.run, source, run, *jobs) for _, run, jobs, _ in loops]
    wait_for(lambda: len(driver.session.stalled()) == 2 or any(c.done() for c in calls), "round 2")
    assert driver.session.stalled() == {"classify", "kmeans"}
    driver.kill()
    wait_for(lambda: not cluster.executors(), "the executors to end with their driver")
    driver.start()

    for undisturbed, run, jobs, step in loops:
        [first_round] = driver.session.summary(run, step)["rounds"]
        rounds = driver.session.run(source, run, jobs[-1])["rounds"]
        assert rounds[0] == first_round  # with the same seconds, so it was not played again
        assert len(rounds) == len(driver.session.summary(undisturbed, step)["rounds"])
        table = "members" if step == "classify" else "topic_samples"
        pd.testing.assert_frame_equal(
            driver.session.table(run, table), driver.session.table(undisturbed, table)
        )


@on_postgresql
def test_a_worker_killed_while_it_writes_leaves_no_row_twice(cluster, driver, results, old, new):
    def is_writing(worker):
        for process in family(cluster.services[worker].process):
            with suppress(psutil.NoSuchProcess):
                peers = [each.raddr.port for each in process.net_connections() if each.raddr]
                if results.engine.url.port in peers:
                    return True
        return False

    publish(driver, results, old).result(PATIENCE)
    with repeating(results.glance, pause=0.1) as seen:
        with locking(results.engine, "peakflow_friend_members") as wait_for_writer:
            job = publish(driver, results, new)
            wait_for_writer()
            worker = cluster.services[next(filter(is_writing, WORKERS))]
            worker.kill()
        try:
            job.result(PATIENCE)
        finally:
            worker.start()

    results.assert_shows(driver, new)
    assert set(seen) == {whole(driver, old), whole(driver, new)}


def test_a_database_killed_mid_publish_keeps_the_old_result(driver, results, old, new):
    publish(driver, results, old).result(PATIENCE)
    server = databases.server(results.kind)
    with repeating(results.glance, pause=0.1) as seen:
        # The recommendations are written by then, and the members are not.
        with locking(results.engine, "peakflow_friend_members") as wait_for_writer:
            job = publish(driver, results, new)
            wait_for_writer()
            with (
                server.without(databases.SERVICES[results.kind]),
                pytest.raises(JobError, match="OperationalError"),
            ):
                job.result(PATIENCE)
        assert server.secret("database-password")[:12] not in driver.log.read_text()
        results.assert_shows(driver, old)
        publish(driver, results, new).result(PATIENCE)

    results.assert_shows(driver, new)
    assert results.statuses() == ["abandoned", "published", "replaced"]
    assert set(seen) - {None} == {whole(driver, old), whole(driver, new)}


@on_postgresql
def test_of_an_attempt_that_lives_on_and_its_retry_only_the_retry_publishes(
    driver, results, old, new
):
    publish(driver, results, old).result(PATIENCE)
    with locking(results.engine, "peakflow_friend_members") as wait_for_writer:
        orphan = publish(driver, results, new)
        wait_for_writer()
        retry = publish(driver, results, new)
        wait_for(lambda: "abandoned" in results.statuses(), "the retry to begin")

    retry.result(PATIENCE)
    with pytest.raises(JobError, match="newer attempt"):
        orphan.result(PATIENCE)
    results.assert_shows(driver, new)
    assert results.statuses() == ["abandoned", "published", "replaced"]


def test_two_runs_for_one_day_at_once_leave_one_whole_result(driver, results, old, new):
    for job in [publish(driver, results, run) for run in (old, new)]:
        job.result(PATIENCE)

    assert results.statuses() == ["published", "replaced"]
    [winner] = results.frame("SELECT run_id FROM peakflow_runs WHERE status = 'published'").run_id
    results.assert_shows(driver, {old.run_id: old, new.run_id: new}[winner])


def test_a_readers_grants_survive_a_publish(driver, results, old, new):
    publish(driver, results, old).result(PATIENCE)
    reader, password = f"reader_{uuid.uuid4().hex[:8]}", uuid.uuid4().hex
    with_password = {"postgresql": "PASSWORD", "mariadb": "IDENTIFIED BY"}[results.kind]
    with results.engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE USER {reader} {with_password} '{password}'")
        for name in ("friend_members_latest", "peakflow_friend_members"):
            connection.exec_driver_sql(f"GRANT SELECT ON {name} TO {reader}")

    publish(driver, results, new).result(PATIENCE)

    url = results.engine.url.set(username=reader, password=password)
    as_reader = Results(results.kind, url.render_as_string(hide_password=False))
    assert len(as_reader.frame("SELECT id FROM friend_members_latest")) == NEW_ROWS
    assert len(as_reader.frame("SELECT id FROM peakflow_friend_members")) == OLD_ROWS + NEW_ROWS


def test_the_export_is_one_snapshot_of_a_table_that_is_written_to(cluster, driver, results):
    rows = 150_000
    load_rows(results.engine, "users", samples.users(rows, 1, DAY).select(["id"]))
    with results.engine.begin() as connection:
        connection.exec_driver_sql("CREATE UNIQUE INDEX users_by_id ON users (id)")
    ids = sorted(results.frame("SELECT id FROM users").id)
    moves = itertools.count()

    def move_the_first_row_to_the_end():
        """A scan that saw part of this would have the row twice, or not at all."""
        at = next(moves)
        with results.engine.begin() as connection:
            connection.exec_driver_sql(f"DELETE FROM users WHERE id = {ids[at]}")
            ids.append(ids[-1] + 1_000_000_007)
            connection.exec_driver_sql(f"INSERT INTO users VALUES ({ids[-1]})")

    request = new_request(cluster, "db_to_hdfs")
    with repeating(move_the_first_row_to_the_end, pause=0.01):
        driver.session.run(results.url, request, "export")

    exported = list(driver.session.table(request, "rows").id)
    moved = ids.index(exported[0])
    assert moved > 0
    assert exported == ids[moved : moved + rows]


def test_a_dead_datanode_is_named_and_the_retry_succeeds(cluster, driver, source, new):
    run = again(cluster, new)
    driver.session.run(source, run, *FRIENDS[:2])
    address = rf"(127\.0\.0\.1|localhost)\W+(port=)?{cluster.ports['DATANODE_HTTP']}"
    with cluster.without("datanode"):
        for request, job in ((run, "classify"), (again(cluster, new), "export")):
            with pytest.raises(JobError, match=address):
                in_background(driver.session.run, source, request, job).result(timeout=120)

    driver.session.run(source, run, "classify")
    pd.testing.assert_frame_equal(
        driver.session.table(run, "members"), driver.session.table(new, "members")
    )


def test_a_file_that_goes_missing_from_hdfs_fails_loudly(cluster, driver, source, new):
    run = again(cluster, new)
    driver.session.run(source, run, *FRIENDS[:2])
    folder = f"/peakflow{run.output.removeprefix(cluster.root)}/iter_0/clustered"
    cluster.hdfs.delete(f"{folder}/{max(cluster.hdfs.list(folder))}")

    with pytest.raises(JobError, match="iter_0/clustered is missing"):
        driver.session.run(source, run, "classify")

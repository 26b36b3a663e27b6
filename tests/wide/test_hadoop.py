"""Both pipelines on YARN, with Kerberos and two NameNodes. The tests build on each other."""

import base64
import json
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests

from tests.friends.algorithm.oracle import blobs
from tests.stack.services import family, free_port, kill, living, wait_for
from tests.titles.algorithm.headlines import headlines
from tests.wide.hadoop.cluster import NAMENODES, REALM, SecureCluster
from tests.wide.hadoop.site import SMALL, HadoopSite, spark_connection

EXECUTOR, PYTHON_WORKER = "YarnCoarseGrainedExecutorBackend", "pyspark.daemon"
STAGING = "hdfs://company/user/airflow/.sparkStaging"
C_LIBRARY = r"/(ld-linux|lib(c|m|mvec|dl|rt|util|pthread|resolv)\.so|gconv/)"


@pytest.fixture(scope="module")
def cluster():
    cluster = SecureCluster()
    try:
        cluster.start_cluster()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="module")
def hadoop(cluster, tmp_path_factory):
    site = HadoopSite(cluster, tmp_path_factory.mktemp("home"))
    users = pd.DataFrame(blobs(300)[0], columns=["x", "y"])
    users.to_sql("users", site.database, index_label="id")
    titles = pd.DataFrame({"title": headlines(400, noise=0.5)[0]})
    titles.to_sql("titles", site.database, index_label="id")
    assert "There is no pack in hdfs://company/apps/peakflow" in refusal(site)
    assert "hdfs://company/apps/peakflow/python3." in site.on_yarn("pack")
    return site


def refusal(site, **environment):
    output = site.on_yarn("run", "db_to_hdfs", "table=users", fails=True, **environment)
    assert "In prepare: " in output.splitlines()[-1]
    return output.splitlines()[-1]


@contextmanager
def running(site, *arguments, **environment):
    with site.on_yarn.start(*arguments, **environment) as command:
        try:
            yield command
        finally:
            if command.poll() is None:
                kill(family(command))


def read_until(command, words):
    seen = []
    while not seen or words not in seen[-1]:
        seen.append(command.stdout.readline())
        assert seen[-1], "".join(seen)


def succeeds(command):
    output = command.stdout.read()
    assert command.wait() == 0, output


def in_containers(cluster, program):
    found = []
    for process in cluster.in_containers():
        with suppress(psutil.NoSuchProcess):
            if process.name() != "bash" and program in " ".join(process.cmdline()):
                found.append(process)
    return found


def busy_worker(cluster):
    """A Python worker that has a task, and so has loaded numpy."""

    def find():
        for worker in in_containers(cluster, PYTHON_WORKER):
            with suppress(OSError):
                if "numpy" in Path(f"/proc/{worker.pid}/maps").read_text():
                    return worker
        return None

    return wait_for(find, "a Python worker", seconds=600, pause=0.05)


@contextmanager
def no_active_namenode(cluster):
    """Kill the active NameNode. Afterwards the other takes over, and the first comes back."""
    with cluster.without(cluster.active):
        try:
            yield
        finally:
            cluster.activate(next(name for name in NAMENODES if name != cluster.active))


def test_the_doctor_checks_each_part(hadoop, cluster):
    output = hadoop.on_yarn("doctor")
    assert f"ok    Kerberos: airflow@{REALM}, from {cluster.keytab}" in output
    assert re.search(r"ok    NameNodes: \S+ is active, \S+ is standby", output)
    assert "ok    YARN: NodeManagers: 1; Python and Spark from hdfs://company/apps/" in output


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("KERBEROS__KEYTAB", "/nowhere", "The keytab /nowhere is missing or unreadable"),
        ("KERBEROS__PRINCIPAL", "stranger", "Cannot log in as stranger with"),
        ("CORE__SECURITY", "", "asks for Kerberos. In Airflow's configuration, set"),
        ("PEAKFLOW__YARN_PACKAGES", "xlrd", "has no xlrd, but the driver has xlrd 2."),
        ("PEAKFLOW__ROOT", "/nowhere", "local folder, which executors on YARN cannot reach"),
    ],
)
def test_a_run_that_cannot_work_starts_no_application(hadoop, cluster, setting, value, message):
    before = len(cluster.applications())
    assert message in refusal(hadoop, **{f"AIRFLOW__{setting}": value})
    assert len(cluster.applications()) == before


def test_a_ticket_that_a_sidecar_keeps_does_for_a_keytab(hadoop, cluster):
    ticket = {"KRB5CCNAME": cluster.environment["KRB5CCNAME"], "AIRFLOW__KERBEROS__KEYTAB": "none"}
    assert "from the ticket cache" in hadoop.on_yarn("doctor", **ticket)


def test_a_process_that_outlives_its_ticket_logs_in_again(hadoop, cluster, tmp_path):
    cluster.add_principal("brief", tmp_path / "keytab", "-maxlife", "10 seconds")
    found = hadoop.on_yarn.python(
        "import json, time; from peakflow.flow.connections.storage import files_for\n"
        "look = lambda: files_for('hdfs:///').names('hdfs:///apps')\n"
        "print(json.dumps([look(), time.sleep(12), look()]))",
        AIRFLOW__KERBEROS__KEYTAB=tmp_path / "keytab",
        AIRFLOW__KERBEROS__PRINCIPAL="brief",
    )
    assert found == [["peakflow"], None, ["peakflow"]]
    assert cluster.logins("brief") > 1


def test_friend_groups_survives_a_failover_on_nodes_without_python(hadoop, cluster):
    run = "run", "friend_groups", "feature_columns=x,y"
    with running(hadoop, *run, "output=friends_on_yarn") as command:
        read_until(command, "find_centers")
        worker = busy_worker(cluster)
        loaded = {each.path for each in worker.memory_maps() if ".so" in each.path}
        loaded.add(worker.exe())
        with no_active_namenode(cluster):
            assert cluster.applications()[-1]["state"] == "RUNNING"
        succeeds(command)

    log = hadoop.newest_log()
    hadoop.embedded(*run, "output=friends_here")
    for rows, count in {
        "id, group_id FROM {}_members_latest": 300,
        "id, position, friend_id FROM {}_recommendations_latest": 3000,
    }.items():
        there, here = (
            hadoop.rows(f"SELECT {rows.format(output)} ORDER BY 1, 2")
            for output in ("friends_on_yarn", "friends_here")
        )
        assert there == here
        assert len(here) == count
    from_the_node = {path for path in loaded if not path.startswith(str(cluster.node))}
    assert [path for path in from_the_node if not re.search(C_LIBRARY, path)] == []
    downloads = cluster.services["nodemanager"].log.read_text()
    assert len(re.findall(r"Downloading .*/(python.tar.gz|spark.zip),", downloads)) == 2
    assert "uploading libraries under SPARK_HOME" not in log
    assert cluster.secret("database-password") not in log


def test_the_report_tab_reads_hdfs_with_the_keytab_and_waits_out_a_failover(hadoop, cluster):
    port = free_port()
    anyone = {"AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "True"}
    [(run_id,)] = hadoop.rows("SELECT run_id FROM peakflow_runs WHERE output = 'friends_on_yarn'")

    def token():
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/auth/token").json()["access_token"]
        return None

    with running(hadoop, "airflow", "api-server", "--port", port, **anyone):
        login = f"Authorization: Bearer {wait_for(token, 'the API server', pause=1)}"
        tab = f"http://127.0.0.1:{port}/peakflow/friend_groups/tab"
        ask = ["curl", "--silent", "--get", "--data-urlencode", f"run_id={run_id}", "-H", login]
        logins = cluster.logins()
        with no_active_namenode(cluster):
            browser = subprocess.Popen([*ask, tab], stdout=subprocess.PIPE, text=True)
            wait_for(lambda: cluster.logins() > logins, "the tab to log in")
            time.sleep(3)
            assert browser.poll() is None
        page = browser.communicate()[0]
    assert re.search(r"\b300 users", page), page
    assert "No report" not in page


def test_title_topics_survives_a_lost_container_under_dynamic_allocation(hadoop, cluster, tmp_path):
    conf = SMALL | {
        "spark.dynamicAllocation.enabled": True,
        "spark.dynamicAllocation.maxExecutors": 2,
        "spark.dynamicAllocation.executorIdleTimeout": "5s",
        "spark.eventLog.enabled": True,
        "spark.eventLog.compress": False,
        "spark.eventLog.dir": tmp_path.as_uri(),
    }
    environment = {
        "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(conf),
        "AIRFLOW__PEAKFLOW__PARTITIONS": "4",
    }
    run = "run", "title_topics", "k=6"
    with running(hadoop, *run, "output=titles_on_yarn", **environment) as command:
        read_until(command, "pass_1")
        read_until(command, "Round")  # so the executors hold rows that later rounds need
        kill(in_containers(cluster, EXECUTOR))
        succeeds(command)

    [events] = [file.read_text() for file in tmp_path.glob("*/events_*")]  # of one application
    assert "Exit status: 137" in events
    assert events.count('"SparkListenerExecutorAdded"') > 1
    hadoop.embedded(*run, "output=titles_here")
    there, here = (
        hadoop.rows(f"SELECT id, topic_id FROM {output}_members_latest ORDER BY id")
        for output in ("titles_on_yarn", "titles_here")
    )
    assert there == here
    assert len({topic for _, topic in here}) == 6


@pytest.mark.parametrize(
    ("queue", "state", "number"),
    [("nightly", "RUNNING", signal.SIGTERM), ("full", "ACCEPTED", signal.SIGKILL)],
)
def test_a_killed_task_ends_its_application(hadoop, cluster, tmp_path, queue, state, number):
    keytab = base64.b64encode(cluster.keytab.read_bytes()).decode()
    spark = spark_connection(queue, principal=f"airflow@{REALM}", keytab=keytab)
    before = len(cluster.applications())

    def states():
        return [application["state"] for application in cluster.applications()[before:]]

    run = "run", "db_to_hdfs", "table=users"
    with running(hadoop, *run, AIRFLOW_CONN_SPARK_DEFAULT=spark, TMPDIR=tmp_path) as command:
        wait_for(lambda: states() == [state], f"an application that is {state}")
        processes = family(command)
        command.send_signal(number)
        wait_for(lambda: not living(processes), "the task's processes to end")

    # A running application's master may notice first that its driver has gone.
    assert states() in ([["KILLED"], ["FINISHED"]] if state == "RUNNING" else [["KILLED"]])
    wait_for(lambda: not living(cluster.in_containers()), "the containers to end")
    assert hadoop.names(STAGING) == []
    assert hadoop.on_yarn.tasks("db_to_hdfs")["db_to_hdfs.export"] == "failed"

"""Commands and refusals for YARN, Kubernetes and Kerberos. `tests/wide` has the real cluster."""

import base64
import json
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.sdk import Connection

from peakflow.errors import InputError
from peakflow.flow.session import cluster, launch, packing, yarn_environment
from peakflow.flow.session.submission import SUBMIT_ARGUMENTS, Submission, masked
from peakflow.flow.tasks.spark_step import SparkStep
from peakflow.pipeline import EXPORT, find_pipeline
from tests.runs import new_request

HDFS = ["hdfs://company/peakflow"]
KUBERNETES = {"host": "k8s://https://api.example", "port": 443, "namespace": "spark"}
IMAGE = {"spark.kubernetes.container.image": "spark-with-python"}


def submission(host="yarn", port=None, arguments=(), conn_type="spark", **extra):
    fields = {"conn_type": conn_type, "host": host, "port": port, "extra": json.dumps(extra)}
    spark = Connection(conn_id="spark", **fields)
    return Submission(spark, **dict(arguments))


@pytest.fixture(autouse=True)
def hadoop_conf(tmp_path, monkeypatch):
    (tmp_path / "yarn-site.xml").touch()
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    monkeypatch.delenv("YARN_CONF_DIR", raising=False)


def orders(job, conf, folder):
    return launch.server_orders(job, find_pipeline("db_to_hdfs"), conf, folder)


def conf_in(command):
    return dict(value.split("=", 1) for name, value in pairwise(command) if name == "--conf")


@pytest.fixture
def packed(tmp_path, monkeypatch):
    """The folder of a pack with empty archives."""
    monkeypatch.setenv("AIRFLOW__PEAKFLOW__YARN_ENVIRONMENT", str(tmp_path / "packs"))
    monkeypatch.setattr(packing, "python_archive", lambda _: b"")
    monkeypatch.setattr(packing, "jar_archive", lambda _: b"")
    return Path(yarn_environment.pack())


def test_the_documented_kubernetes_connection_builds_its_command(tmp_path):
    job = submission(**KUBERNETES)
    cluster.check(job, IMAGE, HDFS, [])

    command = " ".join(orders(job, IMAGE, tmp_path)[0].command[1:])

    assert command.startswith("--master k8s://https://api.example:443 ")
    assert command.endswith(f"--deploy-mode client {launch.SERVER} {tmp_path}")
    for setting in ("kubernetes.namespace=spark", "authenticate=true", "image=spark-with-python"):
        assert f"{setting} " in command


def test_a_namespace_in_the_conf_wins_over_the_connections(tmp_path):
    command = submission(**KUBERNETES).command({"spark.kubernetes.namespace": "mine"}, tmp_path)
    assert {each for each in command if "namespace" in each} == {"spark.kubernetes.namespace=mine"}


def test_yarn_as_a_uri_is_the_same_master():
    assert submission(host="", conn_type="yarn").master == "yarn"


@pytest.mark.parametrize(
    "connection",
    [
        "spark://master:7077",
        '{"conn_type": "spark", "host": "spark://one:7077,two", "port": 7077}',
        '{"conn_type": "spark", "host": "local[2]", "extra": {"spark-binary": "spark3-submit"}}',
        '{"conn_type": "spark", "host": "yarn", "extra": {"queue": "night", "principal": "ann"}}',
    ],
)
@pytest.mark.parametrize("arguments", [{}, {name: f"my_{name}" for name in SUBMIT_ARGUMENTS}])
def test_the_command_is_the_one_that_the_provider_builds(
    connection, arguments, tmp_path, monkeypatch
):
    def options(command):
        words = [word for word in command[1:] if word != "--verbose"]
        return command[0], "--verbose" in command, sorted(zip(words[::2], words[1::2], strict=True))

    monkeypatch.setenv("AIRFLOW_CONN_MINE", connection)
    monkeypatch.setenv("KRB5CCNAME", "tickets")
    conf, arguments = {"spark.driver.memory": "3g"}, arguments | {"name": "night"}
    hook = SparkSubmitHook(conf, "mine", deploy_mode="client", **arguments)

    command = Submission(Connection.get("mine"), **arguments).command(conf, tmp_path)

    assert options(command) == options(hook._build_spark_submit_command("script")[:-1])


def test_the_logged_command_shows_no_secret():
    secrets = [
        "ssl.keyPassword=a b=hidden",
        "spark.x=-Dtoken=hidden",
        "s3a.secret.key=hidden",
    ]
    shown = masked(["spark-submit", *secrets, "spark.driver.memory=3g"])
    assert "hidden" not in shown
    assert "spark.driver.memory=3g" in shown


@pytest.mark.parametrize(
    ("spark", "conf", "folders", "message"),
    [
        ({}, {}, ["/data"], "/data is a local folder, which executors on YARN"),
        (KUBERNETES, IMAGE, [*HDFS, "file:///data"], "local folder, which executors on Kubernetes"),
        (KUBERNETES, {}, HDFS, "its executors have no image"),
        ({}, {"spark.submit.deployMode": "cluster"}, HDFS, "must be client"),
        ({"arguments": {"keytab": "/nowhere"}}, {}, HDFS, "keytab /nowhere is missing"),
        ({}, {"spark.kerberos.keytab": __file__}, HDFS, "a keytab, but no principal"),
        ({"keytab": "/etc/airflow.keytab"}, {}, HDFS, "must be the file's content"),
        ({"keytab": "BQIA"}, {}, HDFS, "a keytab, but no principal"),
        ({"spark-binary": "rm"}, {}, HDFS, "spark-binary must be one of"),
    ],
)
def test_what_cannot_work_is_refused(spark, conf, folders, message):
    with pytest.raises(InputError, match=message):
        cluster.check(submission(**spark), conf, folders, [])


def test_sqlite_and_local_folders_need_the_sites_word_that_they_are_shared(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SMALL", "sqlite:////data/small.db")
    with pytest.raises(InputError, match="'small' is to a SQLite file"):
        cluster.check(submission(), {}, HDFS, ["small"])
    monkeypatch.setenv("AIRFLOW__PEAKFLOW__SHARED_FOLDERS", "True")
    cluster.check(submission(), {}, ["/data"], ["small"])


def test_a_lake_source_must_be_within_reach_and_a_source_database_need_not(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SPARK_DEFAULT", "yarn://")
    monkeypatch.setenv("AIRFLOW_CONN_PEAKFLOW_DB", "sqlite:////data/small.db")

    def check(table):
        step = SparkStep(task_id="export", job=EXPORT)
        step.check_cluster("spark_default", new_request("db_to_hdfs", HDFS[0], table=table))

    check("hdfs://company/lake/users")
    with pytest.raises(InputError, match="file:///lake/users is a local folder"):
        check("file:///lake/users")
    check("users")  # only the driver reads a database


def test_yarn_needs_hadoops_configuration_from_somewhere(tmp_path, monkeypatch):
    (tmp_path / "yarn-site.xml").unlink()
    with pytest.raises(InputError, match=r"HADOOP_CONF_DIR is .*, which has no yarn-site\.xml"):
        cluster.check(submission(), {}, HDFS, [])
    monkeypatch.delenv("HADOOP_CONF_DIR")
    (tmp_path / "spark-env.sh").write_text("# - HADOOP_CONF_DIR, as in Spark's template")
    with pytest.raises(InputError, match="HADOOP_CONF_DIR is not set"):
        cluster.check(submission(), {}, HDFS, [])
    (tmp_path / "spark-env.sh").write_text("export HADOOP_CONF_DIR=/etc/hadoop/conf")
    cluster.check(submission(), {}, HDFS, [])


def test_kerberos_matters_only_to_jobs_that_touch_hadoop(monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__SECURITY", "kerberos")
    monkeypatch.setenv("AIRFLOW__KERBEROS__KEYTAB", __file__)
    monkeypatch.setitem(sys.modules, "gssapi", None)
    local = submission("local[2]")

    cluster.check(local, {}, ["/data"], [])
    with pytest.raises(InputError, match="the gssapi package is missing"):
        cluster.check(local, {}, HDFS, [])

    login = {"spark.kerberos.keytab": __file__, "spark.kerberos.principal": "airflow"}
    assert cluster.login_conf(local, HDFS) == login
    assert cluster.login_conf(local, ["/data"]) == {}
    assert cluster.login_conf(submission(arguments={"proxy_user": "ann"}), HDFS) == {}


def test_a_connections_keytab_is_written_to_the_servers_own_folder(tmp_path):
    content = b"\x05\x02 the keys"
    given, _ = orders(submission(keytab=base64.encodebytes(content).decode()), {}, tmp_path)
    file = Path(dict(pairwise(given.command))["--keytab"])
    assert (file.parent, file.read_bytes()) == (tmp_path, content)


def test_an_application_is_killed_by_a_tag_of_its_own(tmp_path):
    given, _ = orders(submission(), {"spark.yarn.tags": "nightly"}, tmp_path)
    kept, tag = conf_in(given.command)["spark.yarn.tags"].split(",")
    assert (kept, given.kill_command[-2:]) == ("nightly", ["kill", tag])


def test_a_job_gets_the_pack_beside_archives_and_jars_of_its_own(packed, tmp_path):
    own = {"spark.yarn.dist.archives": "mine.zip", "spark.yarn.jars": "local:/spark/jars/*"}
    given, environment = orders(submission(), own, tmp_path)
    conf = conf_in(given.command)
    assert environment["PYSPARK_PYTHON"] == "./peakflow-python/python"
    python = f"{packed.as_uri()}/python.tar.gz#peakflow-python"
    assert conf["spark.yarn.dist.archives"] == f"mine.zip,{python}"
    assert conf["spark.pyspark.driver.python"] == sys.executable
    assert "spark.yarn.archive" not in conf
    assert yarn_environment.with_pack({})["spark.yarn.archive"] == f"{packed.as_uri()}/spark.zip"


@pytest.mark.parametrize("part", ["Python", "numpy", "Spark's jars"])
def test_a_pack_from_before_an_upgrade_is_refused_and_kept(packed, part):
    old = packed.rename(packed.with_name("older"))
    versions = json.loads((old / "versions.json").read_text())
    (old / "versions.json").write_text(json.dumps(versions | {part: "0.1"}))

    with pytest.raises(InputError, match=f"has {part} 0.1, but the driver has {part} .*pack`"):
        cluster.check(submission(), {}, HDFS, [])
    assert yarn_environment.pack() == yarn_environment.find() == str(packed)
    assert (old / "python.tar.gz").exists()


def test_half_a_pack_is_not_used_and_a_whole_one_is_not_made_again(packed, monkeypatch):
    (packed / "versions.json").unlink()
    with pytest.raises(InputError, match="There is no pack in"):
        yarn_environment.find()
    yarn_environment.pack()
    monkeypatch.delattr(packing, "python_archive")
    assert yarn_environment.pack() == str(packed)


def test_a_pack_has_what_its_packages_require_and_nothing_of_airflows():
    names = set(packing.task_packages(["openpyxl"]))
    assert {"numpy", "python-dateutil", "joblib", "et-xmlfile", "pymysql"} <= names
    assert not {"apache-airflow-core", "pyspark", "pytest"} & names


@pytest.mark.parametrize(
    ("executor", "master", "waits"),
    [
        ("LocalExecutor", "spark://master", True),
        ("CeleryExecutor", "local[2]", True),
        ("CeleryExecutor", "spark://master", False),
    ],
)
def test_an_idle_server_holds_no_cores_that_another_worker_may_need(
    executor, master, waits, tmp_path, monkeypatch
):
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", executor)
    assert bool(orders(submission(master), {}, tmp_path)[0].idle_seconds) == waits

"""Object storage as the root: its faults, its refusals, whole runs, and steps on a cluster."""

import json
import os
import subprocess
import sys
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from peakflow import DensityPeaks
from tests.flow.command import Command
from tests.friends.algorithm.oracle import blobs
from tests.stack.cluster import WORKERS, Cluster
from tests.stack.services import CHECKOUT
from tests.wide.cloud.servers import BUCKET, CLIENTS, SPARK_JARS
from tests.wide.sources import (
    FRIEND_SETTINGS,
    TITLES,
    USERS,
    are_the_embedded_groups,
    are_the_embedded_topics,
)

SOURCE = f"s3://{BUCKET}/warehouse/users"
POINTS = blobs(300)[0]


@pytest.fixture(params=["s3", "gcs", "azurite"])
def service(request):
    return request.getfixturevalue(request.param)


def test_faults_lose_nothing_and_repeat_nothing(service):
    faults = [sys.executable, "-m", "pytest", "--wide", "--tb=short", "tests/wide/cloud/faults.py"]
    subprocess.run(faults, cwd=CHECKOUT, env=os.environ | service.site(), check=True)


@pytest.mark.parametrize("service", ["gcs", "azurite"], indirect=True)
def test_both_pipelines_run_with_their_root_there(service, tmp_path, cache):
    peakflow = Command(tmp_path)
    peakflow.environment |= cache | service.site()
    peakflow.load("users", USERS)
    peakflow.load("titles", TITLES)
    output = peakflow("run", "friend_groups", *FRIEND_SETTINGS)
    output += peakflow("run", "title_topics", "k=6")

    assert are_the_embedded_groups(
        peakflow.query("SELECT group_id FROM friend_members ORDER BY id")
    )
    assert are_the_embedded_topics(peakflow.query("SELECT topic_id FROM title_members ORDER BY id"))
    assert "belongs to topic" in peakflow("show", TITLES.title[0], "--output", "title")
    written = [each.read_text("latin-1") for each in tmp_path.rglob("*") if each.is_file()]
    assert not any(service.secret in text for text in (output, *written))
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.fixture(scope="module")
def cluster():
    with closing(Cluster()) as cluster:
        cluster.environment["AWS_EC2_METADATA_DISABLED"] = "true"
        cluster.start("spark-master")
        cluster.launch_worker(WORKERS[0]).wait()
        yield cluster


@pytest.fixture(scope="module")
def peakflow(s3, cluster, tmp_path_factory):
    """The embedded Airflow, with the cluster for its Spark. Only the driver is given the keys."""
    peakflow = Command(tmp_path_factory.mktemp("steps"))
    master = {"conn_type": "spark", "host": "spark://127.0.0.1", "port": cluster.ports["MASTER"]}
    transport = {"type": "file", "log_file_path": f"{peakflow.home}/lineage.json", "append": True}
    peakflow.environment |= CLIENTS | {
        "AIRFLOW_CONN_AWS_DEFAULT": s3.connection(),
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps(master),
        "AIRFLOW__PEAKFLOW__ROOT": f"s3://{BUCKET}/steps",
        "AIRFLOW__PEAKFLOW__PARTITIONS": "2",  # or these small tables would need no Spark
        "AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps(cluster.spark_conf | SPARK_JARS),
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
        "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "120",
        "SPARK_CONF_DIR": str(cluster.state / "secrets/spark"),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    table = pa.table({"id": range(len(POINTS)), "x": POINTS[:, 0], "y": POINTS[:, 1]})
    pq.write_table(table, f"{BUCKET}/warehouse/users/part-0.parquet", filesystem=s3.client)
    return peakflow


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("AIRFLOW__PEAKFLOW__SPARK_CONF", "Spark needs hadoop-aws and the AWS SDK for s3a://lake/"),
        ("SPARK_CONF_DIR", "keys to its executors unencrypted"),
    ],
)
def test_missing_jars_or_a_plain_network_stop_the_run_at_its_first_job(peakflow, change, cause):
    output = peakflow("run", "db_to_hdfs", f"table={SOURCE}", fails=True, **{change: ""})
    assert cause in output.splitlines()[-1]
    assert peakflow.tasks("db_to_hdfs")["db_to_hdfs.export"] == "failed"
    assert peakflow.tasks("db_to_hdfs", "try_number")["db_to_hdfs.export"] == 1


def test_step_dags_pass_folders_on_a_cluster_and_no_key_shows(peakflow, s3, cluster):
    centers = f"s3a://{BUCKET}/elsewhere/centers"
    output = peakflow("run", "db_to_hdfs", f"table={SOURCE}", "output_path=copy")
    params = "input_path=copy", f"output_path={centers}", "feature_columns=x,y", "scale=none"
    output += peakflow("run", "find_centers", *params)

    copied = pq.read_table(f"{BUCKET}/steps/copy/rows", filesystem=s3.client)
    assert sorted(copied["id"].to_pylist()) == list(range(len(POINTS)))
    summary = s3.objects("elsewhere")[f"{BUCKET}/elsewhere/centers/_peakflow/find_centers.json"]
    expected = DensityPeaks(scale="none").fit_predict(POINTS)
    assert json.loads(summary)["k"] == len(set(expected) - {-1})

    events = map(json.loads, (peakflow.home / "lineage.json").read_text().splitlines())
    assert [
        [f"{each['namespace']} {each['name']}" for each in event["inputs"] + event["outputs"]]
        for event in events
        if event.get("outputs")
    ] == [
        ["s3://lake warehouse/users", "s3://lake steps/copy"],
        ["s3://lake steps/copy", "s3://lake elsewhere/centers"],
    ]

    files = [each for top in (cluster.state, peakflow.home) for each in top.rglob("*")]
    texts = {str(each): each.read_text("latin-1") for each in files if each.is_file()}
    assert any('"Executor ID":"0"' in text for name, text in texts.items() if "events" in name)
    assert s3.leaks(texts | {"output": output}) == []

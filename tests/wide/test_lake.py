"""Both pipelines from a Hive table and a Parquet folder, with their results as Parquet."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.flow.command import Command
from tests.stack.services import free_port
from tests.wide import sources
from tests.wide.sources import FRIEND_SETTINGS, TITLES, USERS

# Hive's own kind of table: its metastore has `userid`, and its files `UserId`.
DECLARE = """
import sys
from pyspark.sql import SparkSession
conf = {"hive.metastore.uris": sys.argv[1], "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1"}
spark = SparkSession.builder.master("local").config(map=conf).enableHiveSupport().getOrCreate()
spark.sql("CREATE DATABASE shop")
spark.sql(f'''CREATE EXTERNAL TABLE shop.users (userid bigint, x double, `order` double)
    PARTITIONED BY (dt string) STORED AS PARQUET LOCATION '{sys.argv[2]}' ''')
spark.sql("MSCK REPAIR TABLE shop.users")
spark.sql('''CREATE TABLE shop.orders (id int) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC
    TBLPROPERTIES ('transactional' = 'true')''')
"""


@pytest.fixture(scope="module")
def peakflow(tmp_path_factory, cache):
    command = Command(tmp_path_factory.mktemp("home"))
    command.environment |= cache
    return command


def published(peakflow, output):
    return json.loads(Path(peakflow.home, f"storage/results/{output}/published.json").read_text())


def column(peakflow, output, name):
    members = published(peakflow, output)["latest"]["tables"]["members"]
    return pd.read_parquet(members).sort_values("id")[name]


def test_friend_groups_from_a_hive_table(peakflow, tmp_path):
    port, lake = free_port(), tmp_path / "lake"
    days = [USERS.assign(dt="2026-01-01"), USERS.head(1).assign(dt="2999-01-01")]
    pd.concat(days).to_parquet(lake, partition_cols=["dt"], index=False)
    uri = f"thrift://127.0.0.1:{port}"
    conf = {"AIRFLOW__PEAKFLOW__SPARK_CONF": json.dumps({"spark.hadoop.hive.metastore.uris": uri})}
    settings = "table=hive:Shop.Users", "date_column=dt", "store_in=parquet", *FRIEND_SETTINGS

    with sources.metastore(tmp_path, port):
        subprocess.run([sys.executable, "-c", DECLARE, uri, lake], cwd=tmp_path, check=True)
        assert f"ok    Hive metastore: 127.0.0.1:{port}" in peakflow("doctor", **conf)
        peakflow("run", "friend_groups", *settings, **conf)
        refusal = peakflow("run", "db_to_hdfs", "table=hive:shop.orders", fails=True, **conf)
        assert "hive:shop.orders is a transactional Hive table" in refusal

    assert sources.are_the_embedded_groups(column(peakflow, "friend", "group_id"))
    tables = published(peakflow, "friend")["latest"]["tables"]
    assert len(pd.read_parquet(tables["recommendations"])) == 3000
    assert f"Query them in {tables['members']}" in peakflow("show", "7", fails=True)
    peakflow("rollback", "friend")
    assert published(peakflow, "friend") == {"latest": None, "days": []}


def test_title_topics_from_a_parquet_folder(peakflow, tmp_path):
    TITLES.assign(part=TITLES.id % 3).to_parquet(tmp_path, partition_cols=["part"])
    peakflow("run", "title_topics", f"table={tmp_path}", "k=6", "store_in=parquet")

    topics = column(peakflow, "title", "topic_id")
    assert sources.are_the_embedded_topics(topics)
    assert {each for (each,) in peakflow.query("SELECT topic_id FROM title_topics")} == set(topics)
    assert "belongs to topic" in peakflow("show", TITLES.title[0], "--output", "title")

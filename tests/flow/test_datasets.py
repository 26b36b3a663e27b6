"""The names that OpenLineage is given, which must be those that other tools give."""

import pytest
import sqlalchemy as sa

from peakflow.flow.tasks.datasets import datasets_of, folder_name, table_name
from peakflow.flow.tasks.run import Run
from peakflow.pipeline import EXPORT
from peakflow.sources.database_table import Source
from peakflow.store.database import connect
from tests.runs import new_request


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("s3a://keys@lake/a/b", ("s3://lake", "a/b")),
        ("gs://lake/a", ("gs://lake", "a")),
        ("abfs://c@firm.dfs.core.windows.net/a", ("abfss://c@firm.dfs.core.windows.net", "a")),
        ("hdfs://namenode:8020/a/b", ("hdfs://namenode:8020", "/a/b")),
        ("file:///a/b", ("file", "/a/b")),
        ("/a/b", ("file", "/a/b")),
    ],
)
def test_a_folder(location, expected):
    assert folder_name(location) == expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql+psycopg://me:secret@db/shop", ("postgres://db:5432", "shop.eu.users")),
        ("mysql+pymysql://me:secret@db:3307/shop", ("mysql://db:3307", "eu.users")),
    ],
)
def test_a_table_in_a_schema(url, expected):
    assert table_name(sa.create_engine(url), "eu", "users") == expected


def test_a_table_in_the_default_schema(database_url):
    engine = connect(database_url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE users (id integer)")
    source, url = Source.find(engine, "Users"), engine.url
    assert (
        table_name(engine, source.schema, source.table)
        == {
            "sqlite": (f"sqlite://{url.database}", "users"),
            "postgresql": (f"postgres://{url.host}:{url.port}", f"{url.database}.public.users"),
            "mysql": (f"mysql://{url.host}:{url.port}", f"{url.database}.users"),
        }[url.get_backend_name()]
    )


def test_the_export_reads_each_lake_table_and_the_jobs_after_it_report_nothing():
    tables = {"table": "hive:Shop.Users", "friends_table": "s3://lake/pairs/"}
    run = Run(new_request("friend_groups", "/root", **tables))
    conf = {"spark.hadoop.hive.metastore.uris": "thrift://meta:9083,thrift://spare:9083"}
    read = [("hive://meta:9083", "shop.users"), ("s3://lake", "pairs")]
    assert datasets_of(run, EXPORT, conf) == (read, [])
    assert datasets_of(run, run.pipeline.jobs[-1], conf) == ([], [])

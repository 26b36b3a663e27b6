"""Parquet folders as the source. Hive tables need a metastore, and are in the wide tests."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from peakflow.errors import InputError
from peakflow.flow.connections.sources import find_source
from peakflow.flow.session.hive import check_metastore, hive_conf
from peakflow.spark import lake_reader
from tests.runs import new_request
from tests.stack.services import free_port

# In Shanghai, the last minute of the 1st, and the first and last of the 2nd and the 3rd's first.
CLOCKS = [datetime(2026, 1, *at) for at in ((1, 23, 59), (2, 0, 1), (2, 23, 59), (3, 0, 1))]
INSTANTS = [datetime(2026, 1, day, *at, tzinfo=UTC) for day in (1, 2) for at in ((15, 59), (16, 1))]


def folder(place, columns, **options):
    pq.write_to_dataset(pa.table(columns), place, **options)
    return str(place)


def exported(site, pipeline="db_to_hdfs", table_name="rows", **settings):
    request = site.request(pipeline, **settings)
    site.run(request, "export")
    return sorted(map(tuple, site.spark.read.parquet(f"{request.output}/{table_name}").collect()))


def test_a_folder_arrives_with_the_kinds_that_a_database_gives(site, tmp_path):
    columns = {
        "Id": [b"\x00\xff"],
        "a.b `c`": pa.array([7], pa.int16()),
        "price": pa.array([Decimal("1.25")], pa.decimal128(6, 2)),
        "tags": [["甲", "b"]],
        "on": [date(2026, 1, 2)],
    }
    table = folder(tmp_path / "my [users] 100%", columns)
    assert exported(site, table=f"{table}/") == [("00ff", 7, 1.25, '["甲","b"]', date(2026, 1, 2))]


@pytest.mark.parametrize("dated", ["clock", "instant", "dt", "text", "nanos", "zoned", "minute"])
def test_rows_around_midnight_fall_in_their_own_day(site, tmp_path, monkeypatch, dated):
    monkeypatch.setattr(lake_reader, "_MOST_PARTITION_DAYS", 3)
    columns = {
        "id": range(4),
        "clock": CLOCKS,
        "instant": INSTANTS,
        "dt": [f"{each:%Y%m%d}" for each in CLOCKS],
        "text": [each.isoformat() for each in INSTANTS],
        "nanos": pa.array(CLOCKS, pa.timestamp("ns")),
        "zoned": pa.array(INSTANTS, pa.timestamp("ns", "America/Lima")),
        "minute": list(map(str, CLOCKS)),
    }
    table = folder(tmp_path / "users", columns, partition_cols=["dt", "minute"])
    when = {"day": "2026-01-02", "timezone": "Asia/Shanghai", "window_days": 1}
    assert [row[0] for row in exported(site, table=table, date_column=dated, **when)] == [1, 2]


@pytest.mark.parametrize("dated", ["clock", "text"])
def test_rows_without_a_date_are_counted(site, tmp_path, dated):
    columns = {
        "id": range(6),
        "clock": [*CLOCKS, None, None],
        "text": [*map(str, CLOCKS), None, ""],
    }
    table = folder(tmp_path / "users", columns)
    request = site.request("db_to_hdfs", day="2026-01-02", table=table, date_column=dated)
    export = site.run(request, "export")
    assert (export["rows"], export["undated"]) == (3, 2)


def test_nanoseconds_arrive_as_timestamps(site, tmp_path):
    moments = pd.to_datetime(["1969-12-31 23:59:59.999999999", "2026-01-02 03:04:05.000006007"])
    (tmp_path / "a+b 标题").mkdir()
    pd.DataFrame({"id": [1, 2], "At": moments}).to_parquet(tmp_path / "a+b 标题/my users.parquet")
    assert exported(site, table=f"{tmp_path}/a+b 标题") == [
        (1, datetime(1969, 12, 31, 23, 59, 59, 999999)),
        (2, datetime(2026, 1, 2, 3, 4, 5, 6)),
    ]


def test_pairs_of_numbers_find_their_text_ids(site, tmp_path):
    tables = {
        "table": folder(tmp_path / "users", {"id": ["007", "8"], "x": [1, 2]}),
        "friends_table": folder(tmp_path / "pairs", {"user_id": [7], "friend_id": [8]}),
    }
    pairs = exported(site, "friend_groups", "friendships", feature_columns="x", **tables)
    assert pairs == [("007", "8")]


def test_what_cannot_be_read_is_named(site, tmp_path):
    table = folder(tmp_path / "users", {"key": [1]})
    with pytest.raises(InputError, match=r"No column 'id' in table .*users\. Its columns: key"):
        exported(site, table=table)
    (tmp_path / "notes").mkdir()
    with pytest.raises(InputError, match="is no folder, or is empty"):
        find_source(new_request("db_to_hdfs", table=f"{tmp_path}/notes"))
    (tmp_path / "notes/users.csv").write_text("id\n1\n")
    with pytest.raises(InputError, match=r"Cannot read .*notes as a Parquet folder"):
        exported(site, table=f"{tmp_path}/notes")
    with pytest.raises(InputError, match=r"Illegal Parquet type: .*UUID"):
        exported(site, table=folder(tmp_path / "odd", {"id": pa.array([bytes(16)], pa.uuid())}))
    with pytest.raises(InputError, match="must all be in the database"):
        new_request("friend_groups", table=table, friends_table="pairs")


def test_a_hive_table_needs_a_metastore(tmp_path, monkeypatch):
    request = new_request("db_to_hdfs", table="Hive:Users")
    assert find_source(request)[0] == "hive:default.users"
    with pytest.raises(InputError, match="No Hive metastore is configured"):
        hive_conf(request, {})
    assert check_metastore({}) is None

    uris = f"<name>hive.metastore.uris</name><value>thrift://127.0.0.1:{free_port()}</value>"
    (tmp_path / "hive-site.xml").write_text(uris)
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    assert hive_conf(request, {}) == {"spark.sql.catalogImplementation": "hive"}
    with pytest.raises(ConnectionError, match=r"No answer from 127\.0\.0\.1"):
        check_metastore({})

import json
import uuid

import numpy as np
import pyarrow as pa
import pytest
import sqlalchemy as sa
from pyspark.sql import functions as F

from peakflow import DensityPeaks
from peakflow.core.request import Attempt
from peakflow.friends.algorithm.matching import signature
from peakflow.friends.summaries import MODEL, Group, Percentiles, RecommendSummary
from peakflow.results.publication import Publication
from peakflow.spark import main, publish, step
from peakflow.spark.compute import Compute
from peakflow.spark.folder import Folder
from peakflow.storage.commits import record_try
from peakflow.storage.files import LocalFiles
from tests.spark.site import Site

IDS = {
    "integer": (sa.BigInteger, [-1, 2**53 + 1]),
    "text": (sa.String(20), ["007", "用户 '7'"]),
    "uuid": (sa.Uuid, [uuid.UUID(int=1), uuid.UUID(int=2**127)]),
    "number": (sa.Numeric(30, 0).with_variant(sa.Text, "sqlite"), [1, 2**70 + 1]),
}


@pytest.fixture
def site(spark, database_url, tmp_path):
    return Site(spark, database_url, str(tmp_path))


def two_friends(site, kind, **settings):
    """A run's files up to publishing: two users, each the other's recommendation."""
    id_type, ids = IDS[kind]
    users = sa.Table("users", sa.MetaData(), sa.Column("id", id_type), sa.Column("x", sa.Integer))
    with site.engine.begin() as connection:
        users.drop(connection, checkfirst=True)
        users.create(connection)
        values = [(str(each) if kind == "number" else each, 1) for each in ids]
        connection.execute(users.insert().values(values))
    request = site.request(feature_columns="x", **settings)
    site.run(request, "export")
    folder = Folder(Compute(lambda: site.spark), request.output)
    folder.claim()
    ids = folder.read_small("rows")["id"]
    members = {"id": ids, "group_id": [0, 0], "reason": pa.nulls(2, pa.string())}
    folder.write("members", pa.table(members))
    values = {"position": 1, "distance": 0.0, "score": 1.0, "mutual_friends": 0}
    same = {name: [value] * 2 for name, value in (values | {"reason": "Similar profile"}).items()}
    folder.write("recommendations", pa.table({"id": ids, "friend_id": ids[::-1], **same}))
    folder.put(MODEL, DensityPeaks(k=1).fit(np.arange(9.0)[:, None])._state.to_bytes())
    center = str(ids[0])
    profile = {"x": Percentiles(1, 1, 1, 1)}
    group = Group(
        cluster=0,
        size=2,
        signature=signature(2, np.arange(2), np.ones((2, 1)), ["x"], log=False),
        center_id=center,
        profile=profile,
    )
    folder.save_summary(
        RecommendSummary(rows=2, clusters=[group], recommendations=2, stamp=request.run_id)
    )
    return request


@pytest.mark.parametrize(("kind", "on_driver"), [*((kind, False) for kind in IDS), ("uuid", True)])
def test_ids_come_back_as_the_source_has_them(site, kind, on_driver, monkeypatch):
    monkeypatch.setattr(step, "tasks_travel_safely", lambda _: not on_driver)
    assert site.run(two_friends(site, kind, partitions=2), "publish")["ids"] == {0: 1}

    first, second = [row[0] for row in sorted(site.query("SELECT id FROM users"))]
    members = site.query("SELECT id, group_id, reason FROM friend_members_latest")
    assert sorted(members) == [(first, 1, None), (second, 1, None)]
    pairs = site.query("SELECT id, friend_id FROM friend_recommendations_latest")
    assert sorted(pairs) == [(first, second), (second, first)]
    ((center, profile),) = site.query("SELECT center_id, profile FROM friend_groups_latest")
    assert center in (first, second)
    assert json.loads(profile) == {"x": {"low": 1, "median": 1, "high": 1, "mean": 1}}


@pytest.mark.parametrize(
    ("ids", "ranges", "on_driver"),
    [("id", 1, False), ("id", 10, False), ("concat('用', id)", 10, True)],
)
def test_several_files_are_written_by_ranges_of_keys(site, ids, ranges, on_driver, monkeypatch):
    monkeypatch.setattr(step, "tasks_travel_safely", lambda _: not on_driver)
    monkeypatch.setattr(publish, "_ROWS_A_RANGE", 1000 // ranges)
    request = two_friends(site, "integer" if ids == "id" else "text", partitions=2)
    folder = Folder(Compute(lambda: site.spark), request.output)
    folder.claim()
    users = site.spark.range(500).repartition(3).selectExpr(f"{ids} AS id")
    folder.write(
        "recommendations",
        users.crossJoin(folder.read("recommendations").drop("id")).withColumn(
            "position", F.expr("int(string(friend_id) IN ('-1', '007')) + 1")
        ),
    )

    site.run(request, "publish")
    rows = site.query("SELECT id, position FROM friend_recommendations_latest")
    assert sorted(rows) == sorted((user["id"], at) for user in users.collect() for at in (1, 2))
    parts = site.query("SELECT count(*) FROM peakflow_parts WHERE name = 'recommendations'")
    assert parts == [(ranges,)]


def test_a_task_that_fails_after_its_commit_writes_no_row_twice(site, tmp_path, monkeypatch):
    request, write_part = two_friends(site, "integer", partitions=2), publish.write_part

    def write_and_fail_once(*arguments):
        write_part(*arguments)
        if not (tmp_path / "failed").exists():
            (tmp_path / "failed").touch()
            raise OSError("the executor is lost")

    # Bound by value, since the workers cannot import this module.
    write_and_fail_once.__module__ = "__main__"
    monkeypatch.setattr(publish, "write_part", write_and_fail_once)
    site.run(request, "publish")

    assert (tmp_path / "failed").exists()
    assert site.query("SELECT count(*) FROM friend_recommendations") == [(2,)]


def test_a_lost_part_publishes_nothing(site, monkeypatch):
    request = two_friends(site, "integer")
    monkeypatch.setattr(publish, "write_part", "{}".format)  # takes the rows and writes none
    with pytest.raises(RuntimeError, match="holds 0 of 2 rows"):
        site.run(request, "publish")
    assert site.query("SELECT * FROM friend_members") == []


def test_a_try_that_is_overtaken_while_it_waits_for_the_ledger_enters_nothing(site, monkeypatch):
    request, open_result = two_friends(site, "integer"), Publication.open
    first, retry = Attempt("publish", 1), Attempt("publish", 2)

    def open_after_the_retry(*arguments):
        monkeypatch.setattr(Publication, "open", open_result)
        record_try(LocalFiles(), request.output, retry)
        main.run(lambda: site.spark, "publish", request, attempt=retry, secrets=site.secrets)
        return open_result(*arguments)

    monkeypatch.setattr(Publication, "open", open_after_the_retry)
    record_try(LocalFiles(), request.output, first)
    with pytest.raises(RuntimeError, match="newer attempt") as raised:
        main.run(lambda: site.spark, "publish", request, attempt=first, secrets=site.secrets)
    assert "open" in [entry.name for entry in raised.traceback]
    assert site.query("SELECT status FROM peakflow_runs") == [("published",)]

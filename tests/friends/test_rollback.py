"""A rollback brings back no offer that a block or a ban forbids by now."""

import uuid
from argparse import Namespace
from dataclasses import replace
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from peakflow.cli import ledgers, results
from peakflow.errors import InputError
from peakflow.flow.connections import sources
from peakflow.friends.summaries import Group, RecommendSummary
from peakflow.pipeline import result_kind
from peakflow.results.publication import Publication
from peakflow.store.database import connect
from tests.results.results import exported, query, write_rows
from tests.runs import new_request
from tests.store.sql import execute

OFFERS = set(permutations("abcd", 2))
LIMITS = {"exclude_table": "blocks", "eligible_column": "allowed"}


@pytest.fixture
def publish(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(ledgers, "ledgers", lambda *_, **__: {"db": connect(database_url)})
    monkeypatch.setattr(sources, "source_engine", lambda _: connect(database_url))
    monkeypatch.setenv("AIRFLOW__PEAKFLOW__ROOT", str(tmp_path))
    execute(
        database_url,
        """CREATE TABLE users (id varchar(9), allowed boolean);
        INSERT INTO users VALUES ('a', true), ('b', true), ('c', true), ('d', NULL);
        CREATE TABLE blocks (user_id varchar(9), friend_id varchar(9));
        INSERT INTO blocks VALUES ('B', 'a')""",
    )

    def publish(day, **settings):
        request = new_request("friend_groups", str(tmp_path), day=day, **settings)
        group = Group(cluster=0, size=4, signature=None, center_id="a", profile={})
        summary = RecommendSummary(
            rows=4, clusters=[group], recommendations=len(OFFERS), stamp=uuid.uuid4().hex
        )
        export = replace(exported("users", "text", 4), links={"exclusions": 1})
        publication = Publication.open(connect(database_url), request, export, summary, result_kind)
        rows = [(*pair, at) for at, pair in enumerate(sorted(OFFERS))]
        if settings.get("store_in") == "parquet":
            folder = tmp_path / "results/friend" / publication.result_id / "recommendations"
            folder.mkdir(parents=True)
            users, friends, _ = zip(*rows, strict=True)
            pq.write_table(pa.table({"id": users, "friend_id": friends}), folder / "0.parquet")
        else:
            write_rows(database_url, publication, "recommendations", rows)
        publication.publish()
        return publication.result_id

    monkeypatch.setattr("peakflow.friends.algorithm.matching.similarity", _all_alike)
    return publish


def _all_alike(earlier, later):
    return np.ones((len(earlier), len(later)))


def roll_back():
    results.roll_back(Namespace(conn_id=None, result="friend", day=None))


@pytest.mark.parametrize(
    ("day", "store_in"),
    [("2026-01-01", "database"), ("2026-01-02", "database"), ("2026-01-02", "parquet")],
)
def test_forbidden_offers_stay_gone(publish, database_url, tmp_path, day, store_in):
    first = publish("2026-01-01", store_in=store_in)
    publish(day, store_in=store_in, **LIMITS)
    roll_back()
    offers = query(database_url, "SELECT id, friend_id FROM friend_recommendations_latest")
    if store_in == "parquet":
        stored = pq.read_table(tmp_path / "results/friend" / first / "recommendations")
        offers = [tuple(row.values()) for row in stored.to_pylist()]
    assert set(offers) == {pair for pair in OFFERS if {*pair} != {"a", "b"} and pair[1] != "d"}


def test_a_rollback_that_cannot_see_the_blocks_changes_nothing(publish, database_url):
    publish("2026-01-01")
    publish("2026-01-02", **LIMITS)
    execute(database_url, "DELETE FROM blocks")
    with pytest.raises(InputError, match="blocks has been emptied"):
        roll_back()
    publish("2026-01-03", table="/lake/users", eligible_column="allowed")
    with pytest.raises(InputError, match="from a lake"):
        roll_back()
    assert query(database_url, "SELECT status FROM peakflow_runs") == [("published",)] * 3

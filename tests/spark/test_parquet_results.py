"""Results whose rows are Parquet files, and tables that retention takes early."""

import json
from datetime import date, timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from peakflow.errors import InputError
from peakflow.pipeline import answer, result_kind
from peakflow.results import ledger, retention
from peakflow.results.parquet import write_index
from peakflow.results.queries.download import download
from peakflow.results.queries.lookup import Lookup
from peakflow.storage.files import LocalFiles
from tests.spark.test_publish import two_friends


def publish(site, day, store_in="parquet"):
    request = two_friends(site, "integer", day=f"2026-01-0{day}", store_in=store_in)
    return site.run(request, "publish")


def index(site):
    write_index(site.engine, LocalFiles(), site.root, "friend", result_kind)
    return json.loads(Path(site.root, "results/friend/published.json").read_text())


def rows(entry, name):
    return pq.read_table(entry["tables"][name]).to_pylist()


def test_the_files_are_what_the_views_would_show(site, tmp_path):
    publish(site, 1, "database")
    published = publish(site, 2)

    latest, earlier = index(site)["days"]
    assert (latest["result_id"], earlier["tables"]) == (published["result_id"], {})
    for name in ("members", "recommendations"):
        download(
            site.engine,
            f"friend_{name}",
            tmp_path / f"{name}.parquet",
            date(2026, 1, 1),
            find_kind=result_kind,
        )
        view = pq.read_table(tmp_path / f"{name}.parquet").to_pylist()
        stable = {"group_id": published["ids"][0]} if name == "members" else {}
        expected = [row | {"day": date(2026, 1, 2)} | stable for row in view]
        assert sorted(rows(latest, name), key=lambda row: row["id"]) == expected
    ((group_id,),) = site.query("SELECT group_id FROM friend_groups_latest")
    assert [(row["group_id"], row["size"]) for row in rows(latest, "groups")] == [(group_id, 2)]

    with pytest.raises(InputError, match=f"Query them in {latest['tables']['members']}"):
        download(site.engine, "friend_members", tmp_path / "members.csv", find_kind=result_kind)
    ledger.roll_back(site.engine, "friend", None)
    assert index(site)["latest"] == earlier


def test_recommendations_may_go_before_their_result(site, monkeypatch):
    with monkeypatch.context() as past:
        then = ledger.now() - timedelta(days=10)
        past.setattr(ledger, "now", lambda: then)
        for day, store_in in enumerate(["database", "parquet", "database", "database"], 1):
            publish(site, day, store_in)
    place = site.engine, LocalFiles(), site.root, "friend"
    as_files = index(site)["days"][2]["tables"]

    assert [
        retention.expire_table(site.engine, "friend", "recommendations", n, result_kind)
        for n in (11, 7, 7)
    ] == [0, 2, 0]
    retention.expire_files(*place, 90, result_kind)

    days = "SELECT DISTINCT substr(day, 10) FROM friend_{} ORDER BY 1"
    assert site.query(days.format("recommendations")) == [("3",), ("4",)]
    assert site.query(days.format("members")) == [("1",), ("3",), ("4",)]
    assert [name for name, folder in as_files.items() if Path(folder).exists()] == list(
        index(site)["days"][2]["tables"]
    )
    with site.engine.connect() as connection:
        oldest = Lookup(
            connection,
            ledger.published(connection, "friend")[-1],
            None,
            None,
            find_kind=result_kind,
        )
        assert "removed, by keep_recommendation_days" in list(answer(oldest, "-1").lines())[-1]

    assert retention.expire_results(site.engine, "friend", 7, result_kind) == 2
    retention.expire_files(*place, 7, result_kind)
    assert LocalFiles().names(f"{site.root}/results/friend") == ["published.json"]

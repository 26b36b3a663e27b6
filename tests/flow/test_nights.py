"""Nights that build on each other, through Airflow and the `peakflow` command."""

import json
from datetime import date
from pathlib import Path

import pytest

from peakflow.pipeline import result_kind
from peakflow.results.parquet import write_index
from peakflow.results.publication import Publication
from peakflow.storage.files import LocalFiles
from peakflow.store.database import connect
from tests.flow.command import Command
from tests.results.results import Draft, publish
from tests.runs import new_request
from tests.titles.algorithm.headlines import event, headlines

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(peakflow, tmp_path_factory):
    """A home of its own, which shares the archive of Spark's classes."""
    site = Command(tmp_path_factory.mktemp("nights"))
    site.environment["AIRFLOW__PEAKFLOW__CACHE"] = str(peakflow.home / "cache")
    site("runs")
    return site


def test_a_night_builds_on_the_last_and_a_damaged_model_loses_no_id_or_name(site):
    days = ["2026-01-10", "2026-01-11", "2026-01-12"]
    rows = [
        {"title": title, "at": day}
        for seed, day in enumerate(days)
        for title in headlines(200, seed)[0] + event("dam", 8, seed)
    ]
    site.load("titles", [row | {"id": at} for at, row in enumerate(rows)])

    def run(day):
        output = site("run", "title_topics", f"day={day}", "date_column=at", "window_days=1")
        ledger = "SELECT result_id, builds_on FROM peakflow_runs WHERE output = 'title'"
        return output, *site.query(f"{ledger} AND day = '{day}'")[0]

    _, first, _ = run(days[0])
    site("name", "title", "1", "Our pick")
    _, second, builds_on = run(days[1])
    assert builds_on == first

    model = site.home / f"storage/models/{second}.npz"
    model.write_bytes(model.read_bytes()[:1000])
    output, _, builds_on = run(days[2])

    assert builds_on is None
    assert f"{model} is damaged" in output and f"{model} is damaged" in site("runs")
    assert "Our pick" in output
    living = "SELECT DISTINCT status FROM title_changes_latest WHERE size > 0"
    assert site.query(living) == [("continued",)]
    assert site.query("SELECT name FROM title_topics WHERE topic_id = 1") == [("Our pick",)] * 3
    dam = (
        "SELECT first_day, count(*) FROM title_stories WHERE keywords LIKE 'dam%' GROUP BY story_id"
    )
    assert site.query(dam) == [(days[0], 3)]

    site("name", "title", "1", "--clear")
    assert site.query("SELECT name FROM title_topics WHERE name = 'Our pick'") == []


def test_a_rollback_to_a_parquet_result_of_an_earlier_day_updates_its_index(site):
    url, root = f"sqlite:///{site.home}/peakflow.db", str(site.home / "storage")
    _, *summaries = Draft(url, "2026-01-01", ["a"], output="files").arguments
    request = new_request("title_topics", root, "2026-01-01", output="files", store_in="parquet")
    as_files = Publication.open(connect(url), request, *summaries, result_kind)
    as_files.publish()
    for day in (1, 2):
        publish(url, date(2026, 1, day), ["a"], output="files")
    write_index(connect(url), LocalFiles(), root, "files", result_kind)

    site("rollback", "files", "--day", "2026-01-01")

    _, restored = json.loads(Path(root, "results/files/published.json").read_text())["days"]
    assert restored["result_id"] == as_files.result_id and "members" in restored["tables"]

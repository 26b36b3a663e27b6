"""What a night takes from the nights before it, and what `changes` then says."""

import pytest

from peakflow.clusters.trend import is_falling, is_rising
from peakflow.pipeline import result_kind
from peakflow.results.warm_start import previous_result
from peakflow.store.database import connect
from tests.results.results import publish, query, topics
from tests.runs import new_request


def night(url, day, quiet=(), **clusters):
    """A result with a topic for each keyword argument, which holds its fields."""
    named = {name: {"name": name} | fields for name, fields in clusters.items()}
    return publish(url, day, named, quiet=list(quiet))


def test_a_run_builds_on_the_nearest_earlier_result_of_its_table_and_settings(database_url):
    def chosen(day, table="titles", **settings):
        request = new_request("title_topics", day=day, **settings)
        with connect(database_url).connect() as connection:
            return previous_result(connection, request, table, ["k"], result_kind, 90)

    assert chosen("2026-01-05") is None
    publish(database_url, "2026-01-01", ["a"])
    third = publish(database_url, "2026-01-03", ["b", "a"])
    publish(database_url, "2026-01-05", ["c"])

    assert (chosen("2026-01-05").result_id, chosen("2026-01-05").stable_ids) == (
        third.id,
        {0: 2, 1: 1},
    )
    assert chosen("2026-01-05", max_iterations=3).result_id == third.id
    assert (
        chosen("2026-01-01") is chosen("2026-01-05", k=3) is chosen("2026-01-05", "other") is None
    )


def test_a_warm_result_keeps_the_ids_that_it_claims_and_records_splits_and_merges(database_url):
    night(database_url, "2026-01-01", a={}, b={}, c={})
    clusters = {"x": {"continues": 1, "absorbed": [2]}, "y": {"split_from": 1}, "c": {}}
    night(database_url, "2026-01-02", **clusters)

    changes = "SELECT topic_id, status, name, split_from, merged_into FROM title_changes_latest"
    assert query(database_url, changes) == [
        (1, "continued", "x", None, None),
        (2, "ended", "b", None, 1),
        (3, "continued", "c", None, None),
        (4, "new", "y", 1, None),
    ]
    night(database_url, "2026-01-02", **clusters)  # a rerun hands out no new id
    assert topics(database_url) == {"x": 1, "y": 4, "c": 3}


def test_the_trend_knows_3_to_4_from_9_to_34(database_url):
    before = {"small": 3, "story": 9, "fading": 60, "rest": 3_000_000_000}
    after = {"small": 4, "story": 34, "fading": 20, "rest": 3_000_100_000}
    for day, sizes in (("2026-01-01", before), ("2026-01-02", after)):
        night(database_url, day, **{name: {"size": n} for name, n in sizes.items()})

    trends = dict(query(database_url, "SELECT name, trend FROM title_changes_latest"))
    assert trends == {"small": "steady", "story": "rising", "fading": "falling", "rest": "steady"}
    first_day = "SELECT DISTINCT trend FROM title_changes WHERE previous_day IS NULL"
    assert query(database_url, first_day) == [("steady",)]


@pytest.mark.parametrize(
    "counts",
    [
        pytest.param((200, 100, 2000, 1000), id="it grew with the table"),
        pytest.param((90, 100, 300, 1000), id="it shrank less than the table"),
        pytest.param((100, 100, 3000, 1000), id="the others grew"),
    ],
)
def test_the_tables_own_change_is_no_trend(counts):
    assert not is_rising(*counts) and not is_falling(*counts)

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pytest
import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results import ledger
from peakflow.results.publication import Publication
from peakflow.sources.database_table import Source
from peakflow.store.database import connect
from tests.results.results import Draft, publish, query, topics


def test_a_result_shows_only_once_it_is_published(database_url):
    publish(database_url, "2026-01-01", ["old"])
    draft = Draft(database_url, "2026-01-02", ["a", "b"]).write()
    assert query(database_url, "SELECT id, topic_id FROM title_members_latest") == [(0, 1)]
    draft.publish()
    assert query(database_url, "SELECT id, topic_id FROM title_members_latest") == [(0, 2), (1, 3)]
    assert query(database_url, "SELECT count(*) FROM title_members") == [(3,)]


def test_a_rerun_replaces_its_day_and_an_old_day_is_never_the_latest(database_url):
    publish(database_url, "2026-01-05", ["first"])
    publish(database_url, "2026-01-05", ["second"])
    publish(database_url, "2026-01-01", ["backfilled"])
    assert list(topics(database_url)) == ["second"]
    assert list(topics(database_url, "title_topics")) == ["backfilled", "second"]


def test_topics_keep_their_ids_and_an_id_is_never_reused(database_url):
    publish(database_url, "2026-01-01", ["体育", "股票", "游戏"])
    today = publish(database_url, "2026-01-02", ["股票", "教育", "体育"])
    assert topics(database_url) == {"体育": 1, "股票": 2, "教育": 4}
    changes = "SELECT topic_id, status, size, previous_size FROM title_changes_latest"
    expected = [
        (1, "continued", 1, 1),
        (2, "continued", 1, 1),
        (3, "ended", 0, 1),
        (4, "new", 1, 0),
    ]
    assert query(database_url, changes) == expected
    outcome = today.publication.summary()
    assert outcome.ids == {0: 2, 1: 4, 2: 1}
    assert outcome.previous_day == date(2026, 1, 1)
    assert sorted((c.id, c.status, c.size, c.previous_size) for c in outcome.changes) == expected


def test_ids_come_from_the_replaced_result_or_else_the_nearest_day(database_url):
    publish(database_url, "2026-01-01", ["a"])
    publish(database_url, "2026-01-10", ["b"])
    assert publish(database_url, "2026-01-08", ["b"]).publication.summary().ids == {0: 2}
    assert publish(database_url, "2026-01-01", ["a"]).publication.summary().ids == {0: 1}
    assert query(database_url, "SELECT status FROM title_changes_latest") == [("continued",)]


def test_runs_at_once_never_hand_out_the_same_id(database_url):
    days = ["2026-01-01", "2026-01-02", "2026-01-03", "2026-01-03"]
    with ThreadPoolExecutor(4) as pool:
        drafts = list(pool.map(lambda at: publish(database_url, days[at], [f"w{at}"]), range(4)))
    assert sorted(draft.publication.summary().ids[0] for draft in drafts) == [1, 2, 3, 4]
    assert len(topics(database_url, "title_topics")) == 3


def test_a_part_written_twice_adds_no_row(database_url):
    assert (
        Draft(database_url, "2026-01-01", ["a", "b"]).write().write().publication.count("members")
        == 2
    )


def test_only_the_newest_attempt_of_a_run_publishes(database_url):
    orphan = Draft(database_url, "2026-01-01", ["orphan"], run_id="run").write()
    publish(database_url, "2026-01-01", ["retry"], run_id="run")
    with pytest.raises(RuntimeError, match="newer attempt"):
        orphan.publish()
    assert list(topics(database_url)) == ["retry"]


def test_a_retry_after_the_commit_finds_its_result_published(database_url):
    first = publish(database_url, "2026-01-01", ["a"])
    again = Publication.open(connect(database_url), *first.arguments, result_kind)
    assert (again.result_id, again.is_published()) == (first.id, True)


def test_a_users_index_survives(database_url):
    publish(database_url, "2026-01-01", ["a"])
    query(database_url, "CREATE INDEX mine ON peakflow_title_members (similarity)")
    publish(database_url, "2026-01-01", ["a"])
    indexes = sa.inspect(connect(database_url)).get_indexes("peakflow_title_members")
    assert "mine" in [index["name"] for index in indexes]


@pytest.mark.parametrize("output", ["标题", "Order", "a'b\"c`d; --", "50% :off \\"])
def test_an_output_name_stays_text(database_url, output):
    publish(database_url, "2026-01-01", ["🙂 'a'\t"], output=output)
    publish(database_url, "2026-01-02", ["🙂 'a'\t"], output=output)
    view = sa.table(f"{output}_topics_latest", sa.column("representative"), sa.column("topic_id"))
    with connect(database_url).connect() as connection:
        assert connection.execute(view.select()).all() == [("🙂 'a'\t", 1)]


def test_an_output_that_collides_with_a_users_table_is_refused(database_url):
    query(database_url, "CREATE TABLE title_members (id INTEGER)")
    query(database_url, "INSERT INTO title_members VALUES (7)")
    with pytest.raises(InputError, match="collide with title_members"):
        publish(database_url, "2026-01-01", ["a"])
    assert query(database_url, "SELECT id FROM title_members") == [(7,)]


def test_an_output_belongs_to_the_table_that_first_published(database_url):
    Draft(database_url, "2026-01-01", ["never published"], table="tried", kind="text")
    publish(database_url, "2026-01-01", ["a"], table="news")
    with pytest.raises(InputError, match=r"table news.*output=ANOTHER_NAME"):
        publish(database_url, "2026-01-02", ["b"], table="other")
    with pytest.raises(InputError, match="now has text ids"):
        publish(database_url, "2026-01-02", ["b"], table="news", kind="text")
    assert topics(database_url) == {"a": 1}


def test_an_output_belongs_to_one_source_connection(database_url):
    request, *summaries = publish(database_url, "2026-01-01", ["a"]).arguments
    with pytest.raises(InputError, match=r"connection 'peakflow_db'\. Give 'eu_db' views"):
        Publication.open(
            connect(database_url), replace(request, source_conn_id="eu_db"), *summaries, result_kind
        )


def test_two_task_groups_of_one_run_do_not_abandon_each_other(database_url):
    first = Draft(database_url, "2026-01-01", ["a"]).write()
    request, export, result = first.arguments
    Publication.open(
        connect(database_url), replace(request, task_group="b"), export, result, result_kind
    )
    first.publish()
    assert list(topics(database_url)) == ["a"]


def test_a_newer_schema_is_refused(database_url):
    publish(database_url, "2026-01-01", ["a"])
    query(database_url, "UPDATE peakflow_schema SET version = 99")
    with pytest.raises(InputError, match="schema version 99"):
        publish(database_url, "2026-01-02", ["a"])


def test_rollback_brings_back_the_replaced_result_and_then_the_day_before(database_url):
    engine = connect(database_url)
    publish(database_url, "2026-01-01", ["monday"])
    publish(database_url, "2026-01-02", ["good"])
    bad = publish(database_url, "2026-01-02", ["bad"])
    ledger.roll_back(engine, bad.id, None)
    assert list(topics(database_url)) == ["good"]
    _, latest = ledger.roll_back(engine, "title", None)
    assert (list(topics(database_url)), latest.day) == (["monday"], date(2026, 1, 1))
    with pytest.raises(InputError, match="an output: title"):
        ledger.roll_back(engine, bad.id, None)


def test_a_missing_table_lists_the_users_tables_before_the_result_views(database_url):
    publish(database_url, "2026-01-01", ["a"])
    query(database_url, "CREATE TABLE zebras (id INTEGER)")
    with pytest.raises(InputError, match="Its tables: zebras, title_changes"):
        Source.find(connect(database_url), "users")

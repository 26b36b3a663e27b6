from datetime import date

import pytest

from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results import ledger
from peakflow.results.corrections import pin_name, set_hidden
from peakflow.results.queries.download import download
from peakflow.store.database import connect
from tests.results.results import Draft, publish, query, write_rows
from tests.results.test_warm_start import night

NAME = "体育　🙂 '; -- 50% :x \\"


def names(url, view):
    return {name for (name,) in query(url, f"SELECT name FROM {view} WHERE topic_id = 1")}


def test_a_pinned_name_shows_on_every_day_through_reruns_and_rollbacks(database_url):
    engine = connect(database_url)
    night(database_url, "2026-01-01", sport={}, cars={})
    night(database_url, "2026-01-02", sport={})
    pin_name(engine, "title", 1, f" {NAME} ", result_kind)
    night(database_url, "2026-01-02", cars={})
    ledger.roll_back(engine, "title", None)
    last = night(database_url, "2026-01-03", cars={}, sport={})

    for view in ("title_topics", "title_topics_latest", "title_changes", "title_changes_latest"):
        assert names(database_url, view) == {NAME}
    changes = last.publication.summary().changes
    assert {each.id: each.name for each in changes} == {1: NAME, 2: "cars"}

    pin_name(engine, "title", 1, None, result_kind)
    assert names(database_url, "title_topics") == {"sport"}


def test_a_storys_name_and_what_is_hidden_hold_on_every_day_and_through_reruns(
    database_url, tmp_path
):
    def run(day):
        draft = Draft(database_url, day, ["lottery", "sport"]).write()
        stories = [(id, 1, 3, date(2026, 1, 1), f"Own {day}") for id in (101, 102)]
        write_rows(database_url, draft.publication, "stories", stories)
        draft.publish()

    engine, days = connect(database_url), ("2026-01-01", "2026-01-02")
    run(days[0])
    publish(database_url, days[0], ["lottery"], output="other")
    pin_name(engine, "title", 101, NAME, result_kind)
    for id in (1, 102, 102):
        set_hidden(engine, "title", id, True, result_kind)
    for day in (*days, days[0]):
        run(day)

    stories = query(database_url, "SELECT story_id, name, hidden FROM title_stories")
    assert stories == [*[(101, NAME, False)] * 2, *((102, f"Own {day}", True) for day in days)]
    assert query(database_url, "SELECT topic_id FROM title_topics WHERE hidden") == [(1,), (1,)]
    assert query(database_url, "SELECT topic_id FROM other_topics WHERE hidden") == []
    download(engine, "title_stories", tmp_path / "stories.csv", find_kind=result_kind)
    assert (tmp_path / "stories.csv").read_text().endswith(f'"Own {days[1]}",true\n')

    set_hidden(engine, "title", 102, False, result_kind)
    assert query(database_url, "SELECT story_id FROM title_stories WHERE hidden") == []
    with pytest.raises(InputError, match="has no topic or story 103"):
        set_hidden(engine, "title", 103, True, result_kind)


def test_the_view_of_topics_marks_the_miscellaneous_ones(database_url):
    publish(database_url, "2026-01-01", {"sport": {}, "rest": {"miscellaneous": True}})
    flags = query(database_url, "SELECT keywords, miscellaneous FROM title_topics")
    assert flags == [("rest", True), ("sport", False)]


@pytest.mark.parametrize(
    ("output", "id", "name", "message"),
    [
        ("titel", 1, "a", "Outputs: title"),
        ("title", 2, "a", "has no topic or story 2"),
        ("title", 2**70, None, "has no topic"),
        ("title", 1, " ", "one line"),
        ("title", 1, "a\nb", "one line"),
        ("title", 1, "a" * 201, "one line"),
    ],
)
def test_a_wrong_name_or_id_is_refused(tmp_path, output, id, name, message):
    url = f"sqlite:///{tmp_path}/results.db"
    night(url, "2026-01-01", sport={})
    with pytest.raises(InputError, match=message):
        pin_name(connect(url), output, id, name, result_kind)
    assert names(url, "title_topics") == {"sport"}

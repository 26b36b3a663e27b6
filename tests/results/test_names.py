import pytest

from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results import ledger
from peakflow.results.names import pin_name
from peakflow.store.database import connect
from tests.results.results import query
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


@pytest.mark.parametrize(
    ("output", "id", "name", "message"),
    [
        ("titel", 1, "a", "Outputs: title"),
        ("title", 2, "a", "has no topic 2"),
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

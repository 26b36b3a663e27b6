from datetime import timedelta
from pathlib import Path

import pytest

from peakflow.pipeline import result_kind
from peakflow.results import ledger, retention
from peakflow.results.ledger_tables import runs
from peakflow.results.queries.sizes import output_size
from peakflow.storage.files import LocalFiles, model_of
from peakflow.store.database import connect
from tests.results.results import Draft, publish, query, topics


@pytest.fixture
def long_ago(monkeypatch):
    """Sets the clock back 100 days, until it is undone."""
    then = ledger.now() - timedelta(days=100)
    monkeypatch.setattr(ledger, "now", lambda: then)
    return monkeypatch


def test_old_results_go_but_not_the_latest_nor_a_backfilled_day(database_url, tmp_path, long_ago):
    old = [publish(database_url, f"2026-01-0{day}", [f"day {day}"]) for day in (2, 3, 4)]
    Draft(database_url, "2026-01-04", ["crashed"]).write()
    long_ago.undo()
    publish(database_url, "2026-01-01", ["backfilled"])
    writing = Draft(database_url, "2026-01-05", ["in use"]).write()
    files, root = LocalFiles(), str(tmp_path)
    for result in old:
        files.write(model_of(root, result.id), b"model")

    assert (
        retention.expire_results(connect(database_url), files, root, "title", 95, result_kind) == 2
    )

    writing.publish()
    assert list(topics(database_url, "title_topics")) == ["backfilled", "day 3", "day 4", "in use"]
    assert query(database_url, "SELECT count(*) FROM peakflow_title_members") == [(4,)]
    assert files.names(f"{root}/models") == sorted(f"{result.id}.npz" for result in old[1:])


def test_old_folders_go_but_not_the_latest_nor_the_users(database_url, tmp_path, long_ago):
    files, engine, dag = LocalFiles(), connect(database_url), tmp_path / "title_topics"
    publish(database_url, "2026-01-02", ["a"])
    with engine.begin() as connection:
        connection.execute(runs.update().values(folder=f"{dag}/2026-01-02/latest"))
    for folder in ("2026-01-01/old", "2026-01-02/old", "2026-01-02/latest"):
        retention.touch(files, f"{dag}/{folder}")
    long_ago.undo()
    retention.touch(files, f"{dag}/2020-01-01/backfilled")
    files.write(f"{dag}/notes/mine/keep.txt", b"")

    assert retention.expire_folders(engine, files, str(dag), 14, 120) == 2

    left = sorted(path.relative_to(dag) for path in dag.glob("*/*"))
    assert left == [Path("2020-01-01/backfilled"), Path("2026-01-02/latest"), Path("notes/mine")]


def test_an_output_says_how_it_grows(database_url):
    for day in (1, 2):
        publish(database_url, f"2026-01-0{day}", ["a", "b"], output="My 标题")
    with connect(database_url).connect() as connection:
        size = output_size(connection, "My 标题", lambda _: 90, result_kind)
    assert size.results == 2
    assert size.stored == 2 * size.a_night > 0
    assert size.level == 90 * size.a_night

from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest

from peakflow.pipeline import result_kind
from peakflow.results import ledger, retention
from peakflow.results.ledger_tables import runs
from peakflow.results.queries.sizes import output_size
from peakflow.results.warm_start import previous_result
from peakflow.storage.files import LocalFiles, model_of
from peakflow.storage.summary_files import write_summary
from peakflow.store.database import connect
from peakflow.summaries import PreviousSummary
from tests.results.results import Draft, exported, publish, query, topics
from tests.runs import new_request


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

    assert retention.expire_results(connect(database_url), "title", 95, result_kind) == 2
    retention.expire_files(connect(database_url), files, root, "title", 95, result_kind)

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


class Calendar:
    """Nights on a clock that the test sets, each with its model, and retention of ten days."""

    def __init__(self, url, root, monkeypatch):
        self.url, self.root, self.engine, self.files = url, str(root), connect(url), LocalFiles()
        self.today, start = 0, ledger.now().replace(microsecond=0)  # as MySQL stores it
        monkeypatch.setattr(ledger, "now", lambda: start + timedelta(days=self.today))

    def run(self, day, today=None):
        self.today = today or day
        request = new_request("title_topics", day=date(2026, 1, day))
        with self.engine.connect() as connection:
            previous = previous_result(connection, request, "titles", [], result_kind, 10)
        builds_on = previous and previous.result_id
        result = publish(self.url, request.day, [f"read on {self.today}"], builds_on=builds_on)
        self.files.write(model_of(self.root, result.id), b"")
        self.clean_up(self.today)
        return result

    def clean_up(self, today):
        self.today = today
        retention.expire_results(self.engine, "title", 10, result_kind)
        retention.expire_files(self.engine, self.files, self.root, "title", 10, result_kind)

    def stored(self):
        """The days on which the stored signatures' rows were read."""
        rows = query(self.url, "SELECT keywords FROM peakflow_title_clusters")
        return sorted(int(words.split()[-1]) for (words,) in rows)

    def has_model(self, result):
        return Path(model_of(self.root, result.id)).exists()


@pytest.fixture
def calendar(database_url, tmp_path, monkeypatch):
    return Calendar(database_url, tmp_path, monkeypatch)


def test_neither_a_rerun_nor_a_rollback_makes_a_result_younger(calendar):
    calendar.run(1)
    rerun = calendar.run(1, today=9)
    ledger.roll_back(calendar.engine, rerun.id, None)
    calendar.run(11)
    calendar.run(12)
    assert calendar.stored() == [9, 11, 12]


def test_only_the_latest_result_outlasts_the_week_of_grace(calendar):
    first, latest = calendar.run(1), calendar.run(2)
    calendar.clean_up(17)
    assert calendar.stored() == [1, 2] and calendar.has_model(first)
    calendar.clean_up(40)
    assert calendar.stored() == [2] and not calendar.has_model(latest)


def test_a_reruns_model_goes_with_the_old_rows_that_it_took_over(calendar):
    calendar.run(1)
    rerun = calendar.run(2, today=10)
    calendar.clean_up(17)
    assert calendar.has_model(rerun)

    after = calendar.run(3, today=18)
    assert calendar.stored() == [10, 18]
    assert not calendar.has_model(rerun) and calendar.has_model(after)
    assert query(
        calendar.url, f"SELECT builds_on FROM peakflow_runs WHERE result_id = '{after.id}'"
    ) == [(None,)]


def test_nightly_runs_stay_warm_and_keep_their_models_as_long_as_their_rows(calendar):
    results = [calendar.run(day) for day in range(1, 20)]
    assert calendar.stored() == list(range(9, 20))
    assert [
        day for day, each in enumerate(results, 1) if calendar.has_model(each)
    ] == calendar.stored()
    assert len(query(calendar.url, "SELECT day FROM peakflow_runs WHERE builds_on IS NULL")) == 1


def test_a_folder_with_overdue_rows_goes_though_it_is_the_latest_or_was_just_used(calendar):
    files, dag = calendar.files, f"{calendar.root}/title_topics"
    publish(calendar.url, "2026-01-01", ["a"])
    with calendar.engine.begin() as connection:
        connection.execute(runs.update().values(folder=f"{dag}/day/latest"))
    retention.touch(files, f"{dag}/day/latest")
    write_summary(files, f"{dag}/day/cleared", replace(exported("titles"), read_at=ledger.now()))
    previous = PreviousSummary(result_id="", day=date.min, stable_ids={}, read_at=ledger.now())
    write_summary(files, f"{dag}/day/rerun", previous)
    calendar.today = 15
    for name in ("cleared", "rerun", "fresh"):
        retention.touch(files, f"{dag}/day/{name}")

    assert retention.expire_folders(calendar.engine, files, dag, 14, 10) == 0
    calendar.today = 17
    retention.expire_folders(calendar.engine, files, dag, 14, 10)
    assert files.names(f"{dag}/day") == ["fresh"]


def test_an_output_says_how_it_grows(database_url):
    for day in (1, 2):
        publish(database_url, f"2026-01-0{day}", ["a", "b"], output="My 标题")
    with connect(database_url).connect() as connection:
        size = output_size(connection, "My 标题", lambda _: 90, result_kind)
    assert size.results == 2
    assert size.stored == 2 * size.a_night > 0
    assert size.level == 90 * size.a_night

"""What the tasks around the jobs do with the ledger and the storage root, called without a DAG."""

import shutil
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest

from peakflow.errors import InputError
from peakflow.flow.session import preflight
from peakflow.flow.tasks import housekeeping, inputs
from peakflow.flow.tasks.run import Run
from peakflow.report.verdict import verdict
from peakflow.results import ledger, retention
from peakflow.results.ledger_tables import runs
from peakflow.results.parquet import result_folder
from peakflow.storage.files import LocalFiles, model_of
from peakflow.storage.summary_files import write_summary
from peakflow.store.database import connect
from tests.results.results import exported, publish
from tests.runs import new_request


@pytest.fixture
def url(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/results.db"
    monkeypatch.setattr(Run, "results_url", lambda _: url)
    return url


def call(task, request):
    with (
        mock.patch.object(Run, "of", return_value=Run(request)),
        mock.patch(f"{task.__module__}.get_current_context"),
    ):
        return task.__wrapped__()


@pytest.mark.parametrize("were_the_files_moved", [False, True])
def test_old_files_expire_after_the_root_has_moved(
    url, tmp_path, monkeypatch, caplog, were_the_files_moved
):
    old, new, files = f"{tmp_path}/old", f"{tmp_path}/new", LocalFiles()
    with monkeypatch.context() as past:
        then = ledger.now() - timedelta(days=200)
        past.setattr(ledger, "now", lambda: then)
        folders = [f"{old}/title_topics/day/run", "s3://unreachable/root/title_topics/day/run"]
        results = [publish(url, f"2026-01-0{day}", ["a"]) for day in (1, 2)]
        for result, folder in zip(results, folders, strict=True):
            with connect(url).begin() as connection:
                mine = runs.c.result_id == result.id
                connection.execute(runs.update().where(mine).values(folder=folder))
        retention.touch(files, folders[0])
    latest = publish(url, "2026-01-03", ["a"])
    for result in (results[0], latest):
        files.write(model_of(old, result.id), b"")
        files.write(f"{result_folder(old, 'title', result.id)}/members/part-0.parquet", b"")
    if were_the_files_moved:
        shutil.move(old, new)

    def files_for(location):
        if location.startswith("s3://"):
            raise ConnectionError("No such bucket.")
        return files

    monkeypatch.setattr(housekeeping, "files_for", files_for)
    call(housekeeping.clean_up, new_request("title_topics", new))

    left = [file for top in (old, new) for file in Path(top).rglob("*") if file.is_file()]
    assert [latest.id in str(file) for file in left] == [True, True]
    assert "earlier root s3://unreachable/root" in caplog.text


def test_a_first_run_that_published_nothing_has_nothing_to_clean_up(url, tmp_path):
    call(housekeeping.clean_up, new_request("title_topics", f"{tmp_path}/root"))
    assert not (tmp_path / "root").exists()


def empty_run(tmp_path, **settings):
    request = new_request("title_topics", str(tmp_path), **settings)
    write_summary(LocalFiles(), request.output, exported(request.settings.table, rows=0))
    return Run(request)


def test_a_table_that_had_rows_and_now_shows_none_is_held_back(url, tmp_path):
    publish(url, "2026-01-09", ["a", "b"])
    run = empty_run(tmp_path)

    with pytest.raises(InputError, match=r"the last result has 2\..*row-level security"):
        call(inputs.has_rows, run.request)

    said = verdict(run.findings())
    assert (said.label, said.tone) == ("Held back", "bad")
    assert "table titles shows no rows" in said.sentence


@pytest.mark.parametrize(
    "settings",
    [
        {"date_column": "seen", "window_days": 1},
        {"date_column": "seen", "day": "2026-01-08"},
        {"min_volume": 0},
        {"output": "new"},
        {"publish": False},
    ],
)
def test_an_empty_day_that_is_to_be_expected_passes(url, tmp_path, settings):
    publish(url, "2026-01-09", ["a", "b"])
    run = empty_run(tmp_path, **settings)
    assert call(inputs.has_rows, run.request) is False
    assert verdict(run.findings()).label == "Empty day"


def test_a_missing_file_is_named_and_its_folder_is_not_listed(tmp_path):
    (tmp_path / "salaries.csv").touch()
    request = new_request("title_topics", "/root_elsewhere", stop_words=f"{tmp_path}/stop.txt")
    with pytest.raises(InputError, match=r"stop_words: no file 'stop\.txt' in") as refusal:
        preflight.setting_files(request)
    assert "salaries" not in str(refusal.value)

import codecs
import csv
from datetime import date

import pyarrow.parquet as pq
import pytest

from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results import outputs
from peakflow.results.ledger_tables import Status, runs
from peakflow.results.queries.download import download
from peakflow.store.bulk import insert_rows
from peakflow.store.database import connect, exclusive
from tests.results.results import exported
from tests.runs import new_request

FIRST, SECOND = date(2026, 1, 1), date(2026, 1, 2)
IDS = ["-1", "007", "=1+1", " @SUM(A1)", "-2+3", "+1", '中文, "引号"\n😀']


def publish(connection, tables, day, ids, status=Status.PUBLISHED):
    result_id = f"{day}-{status}"
    filler = {
        column.name: column.type.python_type(1)
        for column in runs.c
        if column.type.python_type in (int, str, bool) and not column.nullable
    }
    own = {"result_id": result_id, "output": "title", "day": day, "status": status, "settings": {}}
    connection.execute(runs.insert().values(filler | own | {"started_at": day, "changed_at": day}))
    insert_rows(
        connection,
        tables.clusters,
        [(result_id, 0, 5, len(ids), "{}", "标题", "词", False, None, None)],
    )
    insert_rows(
        connection, tables.rows["members"], [(result_id, i, 0, -0.5, None, None, None) for i in ids]
    )


@pytest.fixture
def engine(database_url):
    engine = connect(database_url)
    with exclusive(engine) as connection:
        tables = outputs.claim(
            connection, new_request("title_topics"), exported("titles", "text"), result_kind
        )
        publish(connection, tables, FIRST, ["old"])
        publish(connection, tables, SECOND, IDS)
        publish(connection, tables, date(2026, 1, 3), ["unseen"], Status.WRITING)
    return engine


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def test_csv_is_safe_in_a_spreadsheet(engine, folder):
    path = folder / "members.CSV"
    written = download(engine, "title_members_latest", path, find_kind=result_kind)
    assert (written.day, written.rows) == (SECOND, len(IDS))
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    safe = {"-1", "007", "'=1+1", "' @SUM(A1)", "'-2+3", "'+1", IDS[-1]}
    assert {row.pop("id") for row in rows} == safe
    assert rows[0] == {
        "day": "2026-01-02",
        "topic_id": "5",
        "similarity": "-0.5",
        "reason": "",
        "story_id": "",
        "text_digest": "",
    }


def test_parquet_is_exact_for_any_day_and_view(engine, folder):
    path = folder / "result.parquet"
    download(engine, "title_members", path, find_kind=result_kind)
    assert sorted(pq.read_table(path)["id"].to_pylist()) == sorted(IDS)
    download(engine, "title_topics", path, FIRST, find_kind=result_kind, replace=True)
    assert pq.read_table(path).to_pylist() == [
        {
            "day": FIRST,
            "topic_id": 5,
            "size": 1,
            "representative": "标题",
            "miscellaneous": False,
            "hidden": False,
            "keywords": "词",
            "name": None,
        }
    ]
    download(engine, "title_changes", path, find_kind=result_kind, replace=True)
    assert pq.read_table(path)["previous_day"].to_pylist() == [FIRST]


def test_refusals_and_faults_leave_the_folder_alone(engine, folder, monkeypatch):
    kept = folder / "kept.csv"
    kept.write_text("mine")
    for view, name, day, message in [
        ("title_members", "kept.csv", None, "--replace"),
        (
            "titles",
            "a.csv",
            None,
            "title_members, title_moves, title_stories, title_topics",
        ),
        ("title_members", "a.csv", date(2026, 1, 3), "Its days: 2026-01-02, 2026-01-01"),
        ("title_members", "a.xlsx", None, ".csv or .parquet"),
        ("title_members", "absent/a.csv", None, "No such folder"),
    ]:
        with pytest.raises(InputError, match=message):
            download(engine, view, folder / name, day, find_kind=result_kind)

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("pyarrow.csv.write_csv", full_disk)
    with pytest.raises(OSError, match="No space"):
        download(engine, "title_members", kept, find_kind=result_kind, replace=True)
    assert (list(folder.iterdir()), kept.read_text()) == ([kept], "mine")


def test_nothing_published(tmp_path):
    with pytest.raises(InputError, match="Nothing is published"):
        download(
            connect(f"sqlite:///{tmp_path}/a.db"),
            "friend_members",
            tmp_path / "a.csv",
            find_kind=result_kind,
        )

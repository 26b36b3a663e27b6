from datetime import date, datetime

import pyarrow as pa
import pytest

from peakflow.errors import InputError
from peakflow.intake.load import load_rows
from peakflow.intake.reading import BATCH_ROWS

OLD = "id,views\n1,10\n"
OLD_TABLE = {"id": [1], "views": [10]}


def test_every_type_and_odd_names_come_back(any_desk):
    long = "长" * 30_000
    text = (
        'id,code,"50% ""a"" :c",order,day,at,title\n'
        '9007199254740993,007,0.5,true,2024-01-31,2024-01-31 10:00:00.5,"😀\t\\N\n\'"\n'
        f"-1,a,inf,false,,,{long}\n"
    )
    assert any_desk.load(text, table="My 100% table") == {
        "id": [2**53 + 1, -1],
        "code": ["007", "a"],
        '50% "a" :c': [0.5, None],
        "order": [True, False],
        "day": [date(2024, 1, 31), None],
        "at": [datetime(2024, 1, 31, 10, 0, 0, 500_000), None],
        "title": ["😀\t\\N\n'", long],
    }


def test_replacing(any_desk):
    any_desk.load(OLD)
    with pytest.raises(InputError, match="--replace"):
        any_desk.load("id\n2\n", table="T")
    with pytest.raises(InputError, match="has no rows"):
        any_desk.load("id,views\n", replace=True)
    assert any_desk.read() == OLD_TABLE
    assert any_desk.load("id,name\n2,a\n", table="T", replace=True) == {"id": [2], "name": ["a"]}
    assert any_desk.tables() == ["t"]


def test_an_interrupted_load_changes_nothing(any_desk):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    any_desk.load(OLD)
    rows = pa.table({"other": range(BATCH_ROWS + 1)})
    for table in ("t", "new"):
        with pytest.raises(KeyboardInterrupt):
            load_rows(any_desk.engine, table, rows, replace=True, progress=interrupt)
    assert (any_desk.tables(), any_desk.read()) == (["t"], OLD_TABLE)


def test_views_go_on_working(any_desk):
    any_desk.load(OLD)
    any_desk.execute("CREATE VIEW seen AS SELECT id FROM t WHERE views > 5")
    any_desk.load("id,views\n2,9\n3,1\n", replace=True)
    assert any_desk.read("seen") == {"id": [2]}
    with pytest.raises(InputError, match=r"views.*seen"):
        any_desk.load("id,votes\n4,9\n", replace=True)
    assert (any_desk.tables(), any_desk.read("seen")) == (["t"], {"id": [2]})


def test_what_is_never_replaced(any_desk):
    any_desk.execute("CREATE TABLE t (id integer PRIMARY KEY)")
    any_desk.execute("CREATE TABLE posts (author integer, FOREIGN KEY (author) REFERENCES t (id))")
    any_desk.execute("CREATE VIEW seen AS SELECT author FROM posts")
    refusals = {"Peakflow_runs": "own", "SEEN": "is a view", "t": "keys of posts", "": "1 to 63"}
    for table, message in refusals.items():
        with pytest.raises(InputError, match=message):
            any_desk.load(OLD, table=table, replace=True)

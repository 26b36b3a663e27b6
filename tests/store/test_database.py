import logging
import sqlite3
from contextlib import closing

import pytest

from peakflow.store.database import connect, exclusive
from tests.store.sql import execute


def count_exclusively(url):
    with exclusive(connect(url)) as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        return connection.exec_driver_sql("SELECT count(*) FROM users").scalar()


def count(url):
    return execute(url, "SELECT count(*) FROM users")[0][0]


def insert_two(url):
    with connect(url).begin() as connection:
        connection.exec_driver_sql("INSERT INTO users VALUES (?)", [(2,), (3,)])
    return count(url)


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("holding", "action", "rows"),
    [
        ("BEGIN IMMEDIATE", count_exclusively, 1),
        ("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE", count_exclusively, 1),
        ("BEGIN EXCLUSIVE", count, 1),
        ("BEGIN IMMEDIATE", insert_two, 3),
        ("BEGIN; SELECT * FROM users", insert_two, 3),  # here it is the commit that waits
    ],
)
def test_sqlite_says_once_that_it_waits_for_a_lock(tmp_path, monkeypatch, holding, action, rows):
    lines = []
    with closing(sqlite3.connect(tmp_path / "a.db")) as other:
        other.executescript(f"CREATE TABLE users AS SELECT 1 AS id; {holding}")

        class Release(logging.Handler):
            def emit(self, record):
                lines.append(record.getMessage())
                other.commit()

        monkeypatch.setattr(logging.getLogger("peakflow"), "handlers", [Release()])
        assert action(f"sqlite:///{tmp_path}/a.db") == rows
    assert lines == ["Waiting up to 10 minutes for another program's lock on the SQLite database."]

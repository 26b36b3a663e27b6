import sqlite3
from contextlib import closing
from threading import Timer

from peakflow.store.database import connect, exclusive


def test_sqlite_waits_for_a_writer_before_it_turns_on_its_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", check_same_thread=False)) as writer:
        writer.execute("CREATE TABLE users (id)")
        writer.execute("INSERT INTO users VALUES (1)")
        Timer(0.3, writer.commit).start()

        with exclusive(connect(f"sqlite:///{tmp_path}/a.db")) as connection:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
            assert connection.exec_driver_sql("SELECT count(*) FROM users").scalar() == 1

import logging
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from peakflow.pipeline import result_kind
from peakflow.results import retention
from peakflow.results.queries.download import download
from peakflow.store import ddl
from peakflow.store.database import connect, exclusive
from tests.results.results import Draft, publish, query, topics
from tests.stack.services import wait_for
from tests.store.sql import execute


def count_exclusively(url):
    with exclusive(connect(url)) as connection:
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


def test_only_a_sqlite_file_that_peakflow_creates_gets_a_write_ahead_log(tmp_path):
    users, new = (f"sqlite:///{tmp_path}/{name}.db" for name in ("users", "new"))
    execute(users, "CREATE TABLE users (id int)")
    for url, mode in ((users, "delete"), (new, "wal")):
        publish(url, "2026-01-01", ["a"])
        assert execute(url, "PRAGMA journal_mode") == [(mode,)]


@pytest.mark.databases("postgresql")
@pytest.mark.parametrize(
    "setting", ["default_transaction_isolation = 'repeatable read'", "statement_timeout = '1s'"]
)
def test_two_publishes_that_wait_for_the_lock_show_one_result(database_url, setting):
    drafts = [Draft(database_url, "2026-01-01", ["a"], run_id=each).write() for each in "xy"]
    execute(database_url, f"ALTER DATABASE {sa.make_url(database_url).database} SET {setting}")
    waiting = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
        AND wait_event = 'advisory' AND query_start < now() - interval '1.1 s'"""
    with ThreadPoolExecutor() as threads:
        with exclusive(connect(database_url)):
            publishes = [threads.submit(draft.publish) for draft in drafts]
            wait_for(lambda: execute(database_url, waiting) == [(2,)], "both to wait", 20)
        for each in publishes:
            each.result()
    assert query(database_url, "SELECT status FROM peakflow_runs") == [
        ("published",),
        ("replaced",),
    ]
    assert list(topics(database_url)) == ["a"]


def test_a_redefined_view_keeps_what_an_administrator_has_set(database_url):
    engine, owner = connect(database_url), f"owner_{uuid.uuid4().hex[:8]}"
    statements, settings = {
        "sqlite": (
            [
                "CREATE VIEW v AS SELECT id FROM t",
                "CREATE TRIGGER mine INSTEAD OF DELETE ON v BEGIN DELETE FROM t; END",
            ],
            "SELECT sql FROM sqlite_master WHERE type = 'trigger'",
        ),
        "postgresql": (
            ["CREATE VIEW v WITH (security_invoker = on, security_barrier) AS SELECT id FROM t"],
            "SELECT reloptions FROM pg_class WHERE relname = 'v' AND reloptions IS NOT NULL",
        ),
        "mysql": (
            [
                f"CREATE USER {owner}",
                f"CREATE DEFINER = {owner} SQL SECURITY INVOKER VIEW v AS SELECT id FROM t",
            ],
            "SELECT definer, security_type FROM information_schema.views "
            "WHERE table_schema = database()",
        ),
    }[engine.dialect.name]
    for statement in ("CREATE TABLE t (id int, x int)", *statements):
        query(database_url, statement)
    before = query(database_url, settings)
    with exclusive(engine) as connection:
        table = sa.table("t", sa.column("id"), sa.column("x"))
        ddl.extend_views(connection, {"v": table.select()})
        assert ddl.column_names(connection, "v") == ["id", "x"]
    assert before and query(database_url, settings) == before


@pytest.mark.databases("postgresql")
def test_a_statement_timeout_cancels_neither_a_download_nor_retention(database_url, tmp_path):
    for day in (1, 2, 3):
        publish(database_url, f"2026-01-0{day}", ["a"])
    execute(
        database_url,
        f"""ALTER VIEW title_members RENAME TO quick;
        CREATE VIEW title_members AS SELECT quick.* FROM quick, pg_sleep(1.2);
        CREATE RULE slow AS ON DELETE TO peakflow_title_members DO ALSO SELECT pg_sleep(1.2);
        CREATE RULE slow AS ON DELETE TO peakflow_title_clusters DO ALSO SELECT pg_sleep(1.2);
        ALTER DATABASE {sa.make_url(database_url).database} SET statement_timeout = '1s'""",
    )
    engine = connect(database_url)
    assert download(engine, "title_members", tmp_path / "a.csv", find_kind=result_kind).rows == 1
    assert retention.expire_table(engine, "title", "members", 0, result_kind) == 1
    assert retention.expire_results(engine, "title", 0, result_kind) == 1

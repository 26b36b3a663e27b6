import sqlite3
from contextlib import closing
from threading import Timer

import sqlalchemy as sa

from peakflow.cli.sqlite_savepoints import CONNECT_ARGS


def test_a_savepoint_that_reads_and_then_writes_waits_for_another_writer(tmp_path):
    """Airflow creates each run of a backfill in this way."""
    with closing(sqlite3.connect(tmp_path / "airflow.db", check_same_thread=False)) as scheduler:
        scheduler.executescript("PRAGMA journal_mode = WAL; CREATE TABLE dag_run (id)")
        scheduler.execute("INSERT INTO dag_run VALUES (1)")
        Timer(0.5, scheduler.commit).start()

        engine = sa.create_engine(f"sqlite:///{tmp_path}/airflow.db", connect_args=CONNECT_ARGS)
        with engine.begin() as backfill, backfill.begin_nested():
            backfill.exec_driver_sql("SELECT * FROM dag_run").all()
            backfill.exec_driver_sql("INSERT INTO dag_run VALUES (2)")

        assert scheduler.execute("SELECT * FROM dag_run").fetchall() == [(1,), (2,)]


def test_the_embedded_airflow_opens_its_database_in_that_way(peakflow):
    code = """
import json
from airflow import settings
print(json.dumps(type(settings.engine.raw_connection().driver_connection).__module__))
"""
    assert peakflow.python(code) == "peakflow.cli.sqlite_savepoints"

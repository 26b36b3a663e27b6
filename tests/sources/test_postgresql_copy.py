"""ADBC gives what the driver would."""

import signal
import threading
import uuid

import pyarrow as pa
import pytest
import sqlalchemy as sa

from peakflow.sources import postgresql_copy
from peakflow.sources.database_table import Source
from peakflow.sources.fields import Field, as_batches
from peakflow.store.database import connect
from tests.results.results import publish, topics
from tests.spark.site import Site
from tests.stack.bystanders import locking
from tests.stack.databases import pgbouncer
from tests.store.sql import execute

pytestmark = pytest.mark.databases("postgresql")
ROWS = 5000
USERS = f"CREATE TABLE users AS SELECT generate_series(1, {ROWS}) AS id"


def read(url):
    source = Source.find(connect(url), "users")
    columns = list(source.declared)
    fields = [Field(*each) for each in source.kinds(connect(url), columns).items()]
    copied = postgresql_copy.read(connect(url), source, columns, None, fields)
    return pa.Table.from_batches(copied), as_batches(source.stream(connect(url), columns), fields)


def test_values_are_those_of_the_driver(database_url):
    execute(
        database_url,
        f"""ALTER DATABASE {sa.make_url(database_url).database} SET timezone = 'Asia/Shanghai';
        CREATE TABLE users ("100%% text" text, n bigint, f real, d double precision, yes boolean,
            day date, clock timestamp, instant timestamptz, u uuid, c char(4), exact numeric,
            price numeric(9, 2) DEFAULT 0.1, small smallint DEFAULT 1, v varchar DEFAULT '上海');
        INSERT INTO users VALUES
        (E'\\uFEFFa,"b"\\r\\n\\\\.', -9223372036854775808, 0.1, '-infinity', true, '0001-01-01',
            '2026-01-02 03:04:05.678', '2026-01-03 01:00+08', gen_random_uuid(), 'ab', 1e-9),
        ('', 1, 1e30, 1.0 / 3, false, 'infinity', '9999-12-31', '1900-01-01', NULL, '', 'NaN');
        INSERT INTO users DEFAULT VALUES""",
    )
    copied, streamed = read(database_url)
    assert copied == pa.Table.from_batches(streamed)
    assert copied[0].to_pylist() == ['\ufeffa,"b"\r\n\\.', "", None]


def test_a_lone_null_is_a_row(database_url):
    execute(database_url, "CREATE TABLE users (id int); INSERT INTO users VALUES (NULL), (1)")
    assert read(database_url)[0]["id"].to_pylist() == [None, 1]


@pytest.mark.parametrize("more", ["1", "interval '1 day 02:00'"])
def test_a_sites_output_settings_change_no_value(database_url, more):
    settings = "extra_float_digits = 0", "IntervalStyle = iso_8601", "DateStyle = German"
    alter = f"ALTER DATABASE {sa.make_url(database_url).database} SET"
    execute(
        database_url,
        f"""CREATE TABLE users AS SELECT CAST(1234567.5 AS real) AS f, float8 '0.1' + 0.2 AS d,
        date '2026-01-02' AS day, {more} AS more""",
    )
    expected, _ = read(database_url)
    execute(database_url, ";".join(f"{alter} {each}" for each in settings))
    copied, streamed = read(database_url)
    assert copied == pa.Table.from_batches(streamed) == expected
    assert (copied["f"][0].as_py(), copied["d"][0].as_py()) == (1234567.5, 0.1 + 0.2)


def test_an_error_half_way_is_not_taken_for_the_end(database_url):
    execute(
        database_url,
        "CREATE VIEW users AS SELECT 1 / (n - 900) AS id FROM generate_series(1, 999) AS n",
    )
    with pytest.raises(OSError, match="division by zero"):
        read(database_url)


def test_a_signal_ends_a_query_that_waits_for_a_lock(database_url):
    def stop(*_):
        raise SystemExit

    def signal_once_held_up():
        wait_for_reader()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)

    execute(database_url, USERS)
    engine = connect(database_url)
    source, fields = Source.find(engine, "users"), [Field("id", "integer")]
    earlier = signal.signal(signal.SIGTERM, stop)
    try:
        with locking(engine, "users", readers_too=True) as wait_for_reader:
            threading.Thread(target=signal_once_held_up).start()
            with pytest.raises(SystemExit):
                list(postgresql_copy.read(engine, source, ["id"], None, fields))
            with engine.connect() as connection:
                assert not connection.scalar(sa.text("SELECT bool_or(NOT granted) FROM pg_locks"))
    finally:
        signal.signal(signal.SIGTERM, earlier)


@pytest.mark.parametrize("more", ["1", "interval '1 day'"], ids=["ADBC", "cursor"])
def test_a_statement_timeout_does_not_cancel_the_export(database_url, more):
    execute(
        database_url,
        f"""CREATE VIEW users AS SELECT 1 AS id, {more} AS more FROM pg_sleep(0.7);
        ALTER DATABASE {sa.make_url(database_url).database} SET statement_timeout = 500""",
    )
    assert read(database_url)[0]["id"].to_pylist() == [1]


def test_the_connections_password_and_options_reach_the_reader(database_url):
    name, password = f"reader_{uuid.uuid4().hex[:8]}", "a b@c'd+"
    execute(
        database_url,
        f"""CREATE SCHEMA shop; CREATE USER {name} SUPERUSER PASSWORD $${password}$$;
        CREATE VIEW shop.users AS SELECT current_setting('application_name') AS id""",
    )
    options = {"options": "-c search_path=shop", "application_name": "my site"}
    url = sa.make_url(database_url).set(username=name, password=password, query=options)
    assert read(url.render_as_string(False))[0]["id"].to_pylist() == ["my site"]


def test_the_export_and_publishing_work_through_pgbouncer(database_url):
    execute(database_url, USERS)
    with pgbouncer(database_url) as url:
        copied, _ = read(url)
        assert sorted(copied["id"].to_pylist()) == list(range(1, ROWS + 1))
        for day, word in enumerate("abc", 1):
            publish(url, f"2026-01-0{day}", [word])
        assert list(topics(url)) == ["c"]


def test_the_export_copies_every_row(spark, database_url, tmp_path):
    execute(database_url, USERS)
    site = Site(spark, database_url, str(tmp_path))
    request = site.request("db_to_hdfs")
    site.run(request, "export")
    assert sorted(site.table(request, "rows")["id"]) == list(range(1, ROWS + 1))

"""Values of each database's own types, from the table to Arrow."""

import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from peakflow.pipeline import plan_export
from peakflow.sources import postgresql_copy
from peakflow.sources.fields import Field, as_batches
from peakflow.store.database import connect
from tests.runs import new_request
from tests.store.sql import execute

on_postgresql = pytest.mark.databases("postgresql")
on_mysql = pytest.mark.databases("mariadb", "mysql")


def read(url, pipeline="db_to_hdfs", **settings):
    request = new_request(pipeline, day="2026-01-02", **settings)
    rows = plan_export(connect(url), request).rows
    fields = [Field(*each) for each in rows.source.kinds(connect(url), rows.columns).items()]
    batches = as_batches(rows.source.stream(connect(url), rows.columns, rows.period), fields)
    if url.startswith("postgresql") and (not rows.period or rows.source.compares(rows.period)):
        batches = postgresql_copy.read(connect(url), rows.source, rows.columns, rows.period, fields)
    return sorted(tuple(row.values()) for batch in batches for row in batch.to_pylist())


@on_postgresql
def test_numeric_money_and_domains_give_their_values(database_url):
    execute(
        database_url,
        """CREATE DOMAIN whole AS bigint; CREATE DOMAIN key AS whole;
        CREATE DOMAIN price AS numeric(6, 2); CREATE DOMAIN moment AS timestamptz;
        CREATE TABLE users (id key, n numeric, tiny numeric, m money, p price, at moment);
        INSERT INTO users VALUES
        (7, 12345678901234567890.125, 1e-9, 1200.5, 1.25, '2026-01-03 01:00+08')""",
    )
    numbers = "12345678901234567890.125", "0.000000001", "1200.50", 1.25
    assert read(database_url, date_column="at") == [
        (7, *numbers, datetime(2026, 1, 2, 17, tzinfo=UTC))
    ]


@on_mysql
def test_bits_give_their_values(database_url):
    execute(
        database_url,
        """CREATE TABLE users (id int, yes bit(1), nay bit(1), few bit(9), many bit(64));
        INSERT INTO users VALUES (1, 1, 0, 300, 18446744073709551615)""",
    )
    assert read(database_url) == [(1, 1, 0, 300, str(Decimal(2**64 - 1)))]


@on_mysql
def test_a_float_keeps_its_digits_and_a_sites_limit_cuts_no_rows(database_url):
    execute(
        database_url,
        """CREATE TABLE users (id int, f float); INSERT INTO users VALUES (1, 1234567.5), (2, 0);
        SET GLOBAL sql_select_limit = 1""",
    )
    try:
        assert read(database_url) == [(1, 1234567.5), (2, 0)]
    finally:
        execute(database_url, "SET GLOBAL sql_select_limit = DEFAULT")


def test_a_date_that_is_no_day_leaves_its_row_undated(database_url):
    if database_url.startswith("postgresql"):
        odd = ["infinity", "-infinity", "0044-03-15 BC", "12026-01-01"]
        types = ["date", "timestamp", "timestamptz"]
    elif database_url.startswith("mysql"):
        odd = ["0000-00-00", "2025-00-00", "2025-06-00", "2025-02-31"]
        types = ["date", "datetime", "timestamp NULL"]
    else:
        odd, types = ["0000-00-00 00:00:00", "-infinity"], ["text"]
    rows = ", ".join(f"({at}, '{text}')" for at, text in enumerate(["2026-01-02", *odd]))
    for kind in types:
        execute(
            database_url,
            f"""DROP TABLE IF EXISTS users; CREATE TABLE users (id int, at {kind});
            INSERT INTO users VALUES {rows}""",
        )
        ((_, dated),) = read(database_url, date_column="at")
        assert str(dated).startswith("2026-01-02")
        copied = odd if kind == "text" else [None] * len(odd)
        assert [at for _, at in read(database_url)] == [dated, *copied]


@on_postgresql
def test_infinity_inside_a_range_or_an_array_is_copied(database_url):
    execute(
        database_url,
        """CREATE TABLE users AS SELECT 1 AS id, date '9999-12-31' AS last,
        daterange('2026-01-01', 'infinity') AS span, ARRAY[date 'infinity'] AS days""",
    )
    assert read(database_url) == [(1, date.max, "[2026-01-01,infinity)", '["infinity"]')]


@on_mysql
def test_a_login_with_only_select_reads_views_and_finds_the_friends(database_url):
    name = f"reader_{uuid.uuid4().hex[:8]}"
    execute(
        database_url,
        f"""CREATE TABLE people (id int, at date); INSERT INTO people VALUES (1, '2026-01-01');
        CREATE VIEW users AS SELECT * FROM people;
        CREATE VIEW pairs AS SELECT id, id AS friend_id FROM people;
        CREATE USER {name} IDENTIFIED BY 'only reads';
        GRANT SELECT ON users TO {name}; GRANT SELECT ON pairs TO {name}""",
    )
    url = sa.make_url(database_url).set(username=name, password="only reads")
    settings = {"date_column": "at", "feature_columns": "at", "friends_table": "pairs"}
    rows = read(url.render_as_string(hide_password=False), "friend_groups", **settings)
    assert rows == [(1, date(2026, 1, 1))]


@on_postgresql
def test_a_foreign_table_is_read(database_url):
    url = sa.make_url(database_url)
    execute(
        database_url,
        f"""CREATE TABLE people AS SELECT 1 AS id, 2 AS friend_id; CREATE EXTENSION postgres_fdw;
        CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{url.host}', port '{url.port}', dbname '{url.database}');
        CREATE USER MAPPING FOR peakflow SERVER itself
            OPTIONS (user 'peakflow', password '{url.password.replace("%", "%%")}');
        CREATE SCHEMA "Far away";
        CREATE FOREIGN TABLE "Far away".users (id int, friend_id int) SERVER itself
            OPTIONS (schema_name 'public', table_name 'people')""",
    )
    tables = dict.fromkeys(["table", "friends_table"], "Far away.users")
    assert read(database_url, "friend_groups", feature_columns="friend_id", **tables) == [(1, 2)]

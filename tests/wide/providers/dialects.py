"""Each warehouse's real hook and dialect. Run by test_warehouse.py, with the providers installed.

Only ClickHouse has an engine here. The others' drivers are stopped before they connect.
"""

import json
from datetime import UTC, date, datetime
from importlib import import_module
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
from google.cloud import bigquery
from snowflake import sqlalchemy as snowflake
from sqlalchemy.dialects import mssql, oracle
from sqlalchemy_redshift import dialect as redshift

from peakflow.flow.connections.sources import source_engine
from peakflow.pipeline import plan_export
from peakflow.sources.database_table import Source
from peakflow.sources.fields import Field, as_batches
from peakflow.sources.period import Period
from peakflow.store.column_types import column_types
from tests.runs import new_request
from tests.wide.providers.google_key import write_key

PASSWORD = "p@ss/w: %41"
LOGIN = {"host": "127.0.0.1", "port": 9, "login": "reader", "schema": "shop"}
UNTIL_THE_3RD = Period(
    "date_column", "at", None, datetime(2026, 1, 3, tzinfo=ZoneInfo("Asia/Shanghai"))
)


@pytest.fixture
def engine_for(monkeypatch):
    def engine(conn_type, **fields):
        fields = {"conn_type": conn_type, **LOGIN, **fields}
        monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(fields))
        return source_engine("warehouse")

    return engine


class StoppedError(Exception):
    pass


@pytest.mark.parametrize(
    ("conn_type", "driver", "extra", "expected"),
    [
        ("oracle", "oracledb", {"wallet_location": "/w"}, {"wallet_location": "/w"}),
        ("mssql", "pymssql", {"encryption": "require"}, {"encryption": "require"}),
        ("redshift", "redshift_connector", {"sslmode": "verify-full"}, {"sslmode": "verify-full"}),
        ("snowflake", "snowflake.connector", {"account": "a", "role": "R"}, {"role": "R"}),
    ],
)
def test_the_driver_gets_the_hooks_login(
    engine_for, monkeypatch, conn_type, driver, extra, expected
):
    def stop(**arguments):
        raise StoppedError(arguments)

    monkeypatch.setattr(import_module(driver), "connect", stop)
    engine = engine_for(conn_type, password=PASSWORD, extra=extra)
    with pytest.raises(StoppedError) as stopped:
        engine.connect()
    assert (
        stopped.value.args[0].items()
        >= (expected | {"user": "reader", "password": PASSWORD}).items()
    )
    assert engine.dialect.name == conn_type
    assert engine.dialect.loaded_dbapi.__name__ == driver


@pytest.mark.parametrize(
    ("extra", "place"),
    [({"catalog": "lake"}, ("lake", "shop")), ({"schema": "eu"}, ("shop", "eu"))],
)
def test_trino_keeps_its_tls_and_its_token(engine_for, extra, place):
    extra = extra | {"protocol": "https", "auth": "jwt", "jwt__token": "the-token"}
    connection = engine_for("trino", extra=extra).pool._creator()  # it sends nothing until a query
    assert (connection.http_scheme, connection.auth.token) == ("https", "the-token")
    assert (connection.catalog, connection.schema) == place


def declared_as(dialect, kind, monkeypatch):
    class Inspector:
        def get_columns(self, *_):
            return [{"name": "At", "type": kind}]

    monkeypatch.setattr(sa, "inspect", lambda _: Inspector())
    return column_types(sa.create_mock_engine(f"{dialect}://", None), None, "users")["At"]


@pytest.mark.parametrize(
    ("dialect", "kind", "sql"),
    [
        ("mssql", mssql.DATETIMEOFFSET(), "CAST('2026-01-02 16:00:00 +00:00' AS DATETIMEOFFSET)"),
        ("mssql", mssql.DATETIME2(), "'2026-01-03 00:00:00'"),
        ("oracle", oracle.TIMESTAMP(timezone=True), "TIMESTAMP '2026-01-02 16:00:00 +00:00'"),
        ("oracle", oracle.TIMESTAMP(local_timezone=True), "TIMESTAMP '2026-01-02 16:00:00 +00:00'"),
        ("snowflake", snowflake.TIMESTAMP_TZ(), "'2026-01-02 16:00:00 +00:00' AS TIMESTAMP_TZ"),
        ("snowflake", snowflake.TIMESTAMP_LTZ(), "'2026-01-02 16:00:00 +00:00' AS TIMESTAMP_TZ"),
        ("snowflake", snowflake.TIMESTAMP_NTZ(), "'2026-01-03 00:00:00"),
        ("redshift+redshift_connector", redshift.TIMESTAMPTZ(), "'2026-01-02 16:00:00+00:00'"),
    ],
)
def test_the_day_ends_at_the_sites_midnight(monkeypatch, dialect, kind, sql):
    source = Source(None, "users", {"at": declared_as(dialect, kind, monkeypatch)}, False)
    assert source.compares(UNTIL_THE_3RD)
    engine = sa.create_mock_engine(f"{dialect}://", None)
    query = source.query(["at"], UNTIL_THE_3RD)
    assert sql in str(query.compile(engine, compile_kwargs={"literal_binds": True}))


def test_oracles_raw_ids_stay_apart(monkeypatch):
    ids = Field("id", declared_as("oracle", oracle.RAW(16), monkeypatch).kind, holds_ids=True)
    assert ids.array([b"\xfe\x01", b"\xff\x01"]).to_pylist() == ["fe01", "ff01"]


def test_bigquery_impersonates_and_finds_its_tables(engine_for, monkeypatch, tmp_path):
    columns = [bigquery.SchemaField("id", "INTEGER"), bigquery.SchemaField("at", "TIMESTAMP")]
    table = bigquery.Table("shop.eu.users", columns)
    table._properties["type"] = "TABLE"
    monkeypatch.setattr(bigquery.Client, "_call_api", None)  # so that nothing can be sent
    monkeypatch.setattr(bigquery.Client, "list_datasets", lambda *_: [bigquery.Dataset("shop.eu")])
    monkeypatch.setattr(bigquery.Client, "list_tables", lambda *_, **__: [table])
    monkeypatch.setattr(
        bigquery.Client, "get_table", lambda _, name: {"shop.eu.users": table}[str(name)]
    )
    extra = {
        "key_path": write_key(tmp_path / "key.json", "http://127.0.0.1:9"),
        "impersonation_chain": "analyst@shop.iam.gserviceaccount.com",
        "use_legacy_sql": False,
    }
    engine = engine_for("gcpbigquery", extra=extra)

    source = Source.find(engine, "eu.Users")

    query = str(source.query(["id"], UNTIL_THE_3RD).compile(engine))
    assert "FROM `eu`.`users`" in query
    assert "`at` < TIMESTAMP '2026-01-02 16:00:00+00:00'" in query
    credentials = engine.raw_connection()._client._credentials
    assert credentials.service_account_email == extra["impersonation_chain"]


def test_clickhouse_gives_its_values_by_the_sites_day_and_in_blocks(engine_for, tmp_path):
    engine = engine_for(
        "clickhouse",
        schema="default",
        extra={"client_kwargs": {"interface": "chdb", "path": str(tmp_path)}},
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(
            """CREATE TABLE users ENGINE = MergeTree ORDER BY id AS SELECT
            18446744073709000000 + number AS id,
            toDateTime('2026-01-02 15:59:59', 'UTC') + number AS utc,
            toNullable(toDateTime64(utc, 3, 'America/Lima')) AS lima,
            toDateTime(toUInt32(utc)) AS plain,
            toDate(utc, 'Asia/Shanghai') AS day, toLowCardinality('上海') AS `city 100%%`,
            toUUID('00000000-0000-0000-0000-000000000007') AS key FROM numbers(200000)"""
        )
    moment = datetime(2026, 1, 2, 15, 59, 59, tzinfo=UTC)
    first = "18446744073709000000", *[moment] * 3, date(2026, 1, 2), "上海", str(UUID(int=7))
    for dated in ("utc", "lima", "plain", "day"):
        when = {"day": "2026-01-02", "timezone": "Asia/Shanghai", "window_days": 1}
        rows = plan_export(engine, new_request("db_to_hdfs", date_column=dated, **when)).rows
        fields = [Field(*each) for each in rows.source.kinds(engine, rows.columns).items()]
        [batch] = as_batches(rows.source.stream(engine, rows.columns, rows.period), fields)
        assert [tuple(row.values()) for row in batch.to_pylist()] == [first]
    sizes = list(map(len, rows.source.stream(engine, ["city 100%"])))
    assert sum(sizes) == 200_000 > 2 * max(sizes)

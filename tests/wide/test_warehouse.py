"""Both pipelines on Trino and ClickHouse, which are reached only through their providers."""

import json
import os
import subprocess
import sys

import pytest
import sqlalchemy as sa

from tests.flow.command import Command
from tests.stack.services import CHECKOUT, free_port, wait_for
from tests.wide import sources
from tests.wide.providers.install import PROVIDERS, install_providers
from tests.wide.sources import FRIEND_SETTINGS, TITLES, USERS

SECRET = "not-for-the-logs"


@pytest.fixture(scope="module", params=["trino", "clickhouse"])
def peakflow(request, tmp_path_factory, cache):
    install_providers()
    command = Command(tmp_path_factory.mktemp("home"))
    connection = {"conn_type": request.param, **request.getfixturevalue(request.param)}
    command.environment |= cache | PROVIDERS | {"AIRFLOW_CONN_PEAKFLOW_DB": json.dumps(connection)}
    return command


@pytest.fixture(scope="module")
def trino(tmp_path_factory):
    sources.install_trino()
    sys.path.append(PROVIDERS["PYTHONPATH"])
    port = free_port()
    with sources.trino(tmp_path_factory.mktemp("trino"), port):
        fill(sa.create_engine(f"trino://loader@127.0.0.1:{port}/memory/default"))
        place = {"host": "127.0.0.1", "port": port, "login": "reader", "schema": "default"}
        yield place | {"extra": {"catalog": "memory", "api_key": SECRET}}
    sys.path.remove(PROVIDERS["PYTHONPATH"])


@pytest.fixture(scope="module")
def clickhouse(tmp_path_factory):
    """ClickHouse's own engine, which its client can run in the process."""
    folder = tmp_path_factory.mktemp("clickhouse")
    USERS.to_parquet(folder / "users.parquet")
    TITLES.to_parquet(folder / "titles.parquet")
    create = "CREATE TABLE {} ENGINE = MergeTree ORDER BY () AS SELECT {}"
    tables = {
        "users": """toUInt64(UserId) AS userid, X AS x, `order`,
            toDateTime('2026-01-01 08:00:00', 'UTC') AS joined FROM file('users.parquet')
            UNION ALL SELECT toUInt64(999), 0., 0., toDateTime('2099-01-01 08:00:00', 'UTC')""",
        "pairs": "0 AS user_id, CAST(1 AS Decimal(20)) AS friend_id",
        "titles": "'t' || leftPad(toString(id), 3, '0') AS id, title FROM file('titles.parquet')",
    }
    fill = "import sys, chdb.session; list(map(chdb.session.Session('data').query, sys.argv[1:]))"
    statements = [create.format(*each) for each in tables.items()]
    subprocess.run(
        [sys.executable, "-c", fill, *statements],
        cwd=folder,
        env=os.environ | PROVIDERS,
        check=True,
    )
    engine = {"interface": "chdb", "path": str(folder / "data")}
    return {"host": "127.0.0.1", "port": 9, "extra": {"client_kwargs": engine, "api_key": SECRET}}


def fill(engine):
    titles = TITLES.assign(title=TITLES.title.str.replace("'", "''"))
    users = ", ".join(f"({at}, {x:.17e}, {y:.17e})" for at, x, y in USERS.itertuples(index=False))
    texts = ", ".join(f"('t{at:03}', '{text}')" for at, text in titles.itertuples(index=False))
    with engine.connect() as connection:
        wait_for(lambda: connection.exec_driver_sql("TABLE system.runtime.nodes").all(), "a node")
        for statement in (
            f"""CREATE TABLE users AS SELECT *, TIMESTAMP '2026-01-01 08:00 UTC' AS joined
            FROM (VALUES {users}) AS t (userid, x, "order")
            UNION ALL SELECT 999, 0, 0, TIMESTAMP '2999-01-01 08:00 UTC'""",
            "CREATE TABLE pairs AS SELECT 0 AS user_id, CAST(1 AS decimal(20)) AS friend_id",
            f"CREATE TABLE titles AS SELECT * FROM (VALUES {texts}) AS t (id, title)",
        ):
            connection.exec_driver_sql(statement).close()


def results(peakflow):
    return {"AIRFLOW_CONN_PEAKFLOW_RESULTS": f"sqlite:///{peakflow.home}/results.db"}


def test_each_warehouses_hook_and_dialect():
    install_providers()
    tests = [sys.executable, "-m", "pytest", "--wide", "tests/wide/providers/dialects.py"]
    subprocess.run(tests, cwd=CHECKOUT, env=os.environ | PROVIDERS, check=True)


def test_results_need_a_database_of_their_own(peakflow):
    said = peakflow("doctor", fails=True)
    assert ", through its provider: 3 tables" in said
    assert "', which peakflow can only read" in said


def test_friend_groups(peakflow):
    more = "date_column=joined", "friends_table=default.pairs"
    peakflow("run", "friend_groups", *FRIEND_SETTINGS, *more, **results(peakflow))

    groups = peakflow.query("SELECT group_id FROM friend_members ORDER BY id + 0", "results.db")
    assert sources.are_the_embedded_groups(groups)
    offered = "SELECT friend_id + 0 FROM friend_recommendations WHERE id + 0 = 0"
    assert (1,) not in peakflow.query(offered, "results.db")
    assert "friend holds" in peakflow("doctor", **results(peakflow))


def test_title_topics(peakflow):
    peakflow("run", "title_topics", "k=6", **results(peakflow))

    topics = peakflow.query("SELECT topic_id FROM title_members ORDER BY id", "results.db")
    assert sources.are_the_embedded_topics(topics)
    assert TITLES.title[7] in peakflow("show", "t007", **results(peakflow))
    written = [each for each in peakflow.home.rglob("*") if each.is_file()]
    assert [each for each in written if SECRET.encode() in each.read_bytes()] == []

"""Both pipelines on Trino, which peakflow reaches only through its Airflow provider."""

import json
import sys

import pytest
import sqlalchemy as sa

from tests.flow.command import Command
from tests.stack.services import free_port, wait_for
from tests.wide import sources
from tests.wide.sources import FRIEND_SETTINGS, TITLES, USERS

SECRET = "not-for-the-logs"


@pytest.fixture(scope="module")
def peakflow(tmp_path_factory, cache):
    sources.install_trino()
    sys.path.append(str(sources.TRINO_PROVIDER))
    port = free_port()
    with sources.trino(tmp_path_factory.mktemp("trino"), port):
        fill(sa.create_engine(f"trino://loader@127.0.0.1:{port}/memory/default"))
        command = Command(tmp_path_factory.mktemp("home"))
        warehouse = {"host": "127.0.0.1", "port": port, "login": "reader", "schema": "memory"}
        extra = {"schema": "default", "api_key": SECRET}
        command.environment |= cache | {
            "PYTHONPATH": str(sources.TRINO_PROVIDER),
            "AIRFLOW_CONN_PEAKFLOW_DB": json.dumps(
                {"conn_type": "trino", **warehouse, "extra": extra}
            ),
        }
        yield command
    sys.path.remove(str(sources.TRINO_PROVIDER))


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


def test_results_need_a_database_of_their_own(peakflow):
    said = peakflow("doctor", fails=True)
    assert "ok    Source: trino, through its provider: 3 tables" in said
    assert "'trino', which peakflow can only read" in said


def test_friend_groups(peakflow):
    more = "date_column=joined", "friends_table=default.pairs"
    peakflow("run", "friend_groups", *FRIEND_SETTINGS, *more, **results(peakflow))

    groups = peakflow.query("SELECT group_id FROM friend_members ORDER BY id", "results.db")
    assert sources.are_the_embedded_groups(groups)
    offered = "SELECT friend_id FROM friend_recommendations WHERE id = 0"
    assert (1,) not in peakflow.query(offered, "results.db")
    assert "friend holds" in peakflow("doctor", **results(peakflow))


def test_title_topics(peakflow):
    peakflow("run", "title_topics", "k=6", **results(peakflow))

    topics = peakflow.query("SELECT topic_id FROM title_members ORDER BY id", "results.db")
    assert sources.are_the_embedded_topics(topics)
    assert TITLES.title[7] in peakflow("show", "t007", **results(peakflow))
    written = [each for each in peakflow.home.rglob("*") if each.is_file()]
    assert [each for each in written if SECRET.encode() in each.read_bytes()] == []

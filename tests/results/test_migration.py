"""Results that the released code wrote, opened by today's."""

import os
import subprocess
import sys
import uuid

import pytest
import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results import ledger, ledger_tables, outputs
from peakflow.results.corrections import pin_name, set_hidden
from peakflow.results.migration import open_results
from peakflow.store import ddl
from peakflow.store.database import connect
from tests.released import SCHEMA_1, SCHEMA_2, SCHEMA_3, SCHEMA_4, check_out
from tests.results.results import publish, query, topics

PUBLISH = """
import os
from tests.store.results import publish
from tests.store.test_lookup import Results

publish(os.environ["URL"], "2026-01-01", ["a", "b"])
publish(os.environ["URL"], "2026-01-02", ["c", "a"])
Results(os.environ["URL"], "").users()
"""
STORY = """
INSERT INTO peakflow_title_stories (result_id, story_id, cluster, size, first_day, keywords)
SELECT result_id, 2026010100001, 0, 3, DATE('2026-01-01'), 'dam' FROM peakflow_runs
WHERE output = 'title'
"""


@pytest.fixture(scope="module", params=[SCHEMA_1, SCHEMA_2, SCHEMA_3, SCHEMA_4], ids=list("1234"))
def release(request, tmp_path_factory):
    return check_out(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture
def url(release, database_url):
    environment = os.environ | {"URL": database_url, "PYTHONPATH": f"{release}/include"}
    script = PUBLISH
    if (release / "tests/results").exists():  # where these helpers are from 0.4 on
        script = script.replace("store.results", "results.results")
        script = script.replace("store.test_lookup", "results.queries.test_lookup")
    subprocess.run([sys.executable, "-c", script], cwd=release, env=environment, check=True)
    if sa.inspect(connect(database_url)).has_table("peakflow_title_stories"):
        query(database_url, STORY)
    return database_url


def contents(url):
    """Each view's and the ledger's rows, as dictionaries."""
    engine = connect(url)
    names = [*sa.inspect(engine).get_view_names(), "peakflow_runs"]
    with engine.connect() as connection:
        rows = {name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names}
    return {name: sorted(map(tuple, each), key=repr) for name, each in rows.items()}


def grants(url, reader):
    if url.startswith("postgresql"):
        privileges = "information_schema.role_table_grants"
        return query(url, f"SELECT table_name FROM {privileges} WHERE grantee = '{reader}'")
    return query(url, f"SHOW GRANTS FOR {reader}")


def test_a_release_opens_whole_with_the_users_index_grants_and_view(url):
    query(url, "CREATE INDEX mine ON peakflow_title_clusters (size)")
    query(url, "CREATE VIEW my_report AS SELECT topic_id, status FROM title_changes_latest")
    reader, has_grants = f"reader_{uuid.uuid4().hex[:8]}", not url.startswith("sqlite")
    if has_grants:
        query(url, f"CREATE USER {reader}")
        for name in ("title_topics_latest", "title_changes", "peakflow_title_clusters"):
            query(url, f"GRANT SELECT ON {name} TO {reader}")
    before, granted = contents(url), has_grants and grants(url, reader)

    engine = open_results(url, result_kind)

    after = contents(url)
    for name, rows in before.items():  # old columns keep their places, and new ones follow
        assert rows or name.startswith("friend_moves"), name  # it has only one day
        assert [row[: len(rows[0])] for row in after[name]] == rows, name
    assert (has_grants and grants(url, reader)) == granted
    indexes = sa.inspect(engine).get_indexes("peakflow_title_clusters")
    assert "mine" in [index["name"] for index in indexes]
    with engine.connect() as connection:
        assert ledger_tables.version_of(connection) == ledger_tables.SCHEMA_VERSION
        for output in ("friend", "title"):
            for name, view in outputs.tables_of(connection, output, result_kind).views():
                assert {*ddl.column_names(connection, name)} == {*view.selected_columns.keys()}

    assert query(url, "SELECT DISTINCT hidden, miscellaneous FROM title_topics") == [(False, False)]
    set_hidden(engine, "title", 3, True, result_kind)
    assert query(url, "SELECT DISTINCT topic_id FROM title_topics WHERE hidden") == [(3,)]

    publish(url, "2026-01-03", ["d", "c"])
    assert topics(url) == {"c": 3, "d": 4}
    assert query(url, "SELECT * FROM my_report") == [(1, "ended"), (3, "continued"), (4, "new")]
    pin_name(engine, "title", 1, "Mine", result_kind)
    publish(url, "2026-01-04", ["a"])
    for view in ("title_topics", "title_changes"):
        assert query(url, f"SELECT DISTINCT name FROM {view} WHERE topic_id = 1") == [("Mine",)]
    assert (1, "continued") in query(url, "SELECT * FROM my_report")
    assert (0, 3, 4) in query(url, "SELECT id, from_topic_id, to_topic_id FROM title_moves")
    assert str(ledger.roll_back(engine, "title", None)[1].day) == "2026-01-03"


@pytest.mark.parametrize("release", [SCHEMA_1], indirect=True)
def test_an_upgrade_that_is_cut_short_runs_again(url, monkeypatch):
    def lose_the_connection(*_):
        raise ConnectionError

    with monkeypatch.context() as fault, pytest.raises(ConnectionError):
        fault.setattr(ddl, "extend_views", lose_the_connection)
        open_results(url, result_kind)

    open_results(url, result_kind)
    assert query(url, "SELECT DISTINCT trend FROM title_changes") == [("steady",)]


@pytest.mark.parametrize("release", [SCHEMA_3], indirect=True)
def test_an_upgrade_leaves_the_users_own_view_of_moves_alone(url):
    query(url, "CREATE VIEW friend_moves AS SELECT 7 AS mine")
    with pytest.raises(InputError, match=r"friend_moves .* Rename"):
        open_results(url, result_kind)
    assert query(url, "SELECT * FROM friend_moves") == [(7,)]

    query(url, "DROP VIEW friend_moves")
    open_results(url, result_kind)
    assert query(url, "SELECT * FROM friend_moves") == []


def test_a_new_view_never_takes_the_place_of_the_users(database_url):
    """As when a release adds a table to a pipeline, and the user has a view of that name."""
    publish(database_url, "2026-01-01", ["a"])
    with connect(database_url).begin() as connection:
        connection.execute(ledger_tables.outputs.update().values(pipeline="friend_groups"))
    query(database_url, "CREATE VIEW title_recommendations AS SELECT 7 AS mine")
    with connect(database_url).begin() as connection, pytest.raises(InputError, match="Rename"):
        outputs.tables_of(connection, "title", result_kind).create(connection)
    assert query(database_url, "SELECT * FROM title_recommendations") == [(7,)]

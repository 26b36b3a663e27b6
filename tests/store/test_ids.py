"""Ids of each type, from the source through the export to the published views."""

import uuid

import pytest
import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.friends.summaries import Group, RecommendSummary
from peakflow.pipeline import result_kind
from peakflow.results import outputs
from peakflow.results.publication import Publication
from peakflow.results.queries.download import download
from peakflow.store.ids import as_id, check_id_kind, upgrade_id_columns
from peakflow.summaries import ExportSummary
from tests.results.results import write_rows
from tests.spark.site import Site
from tests.store.sql import execute

JOIN = "SELECT count(*) FROM friend_members_latest AS m JOIN users ON users.id = m.id"
KEY = uuid.UUID(int=0xFF << 120)


@pytest.fixture
def site(spark, database_url, tmp_path):
    return Site(spark, database_url, str(tmp_path))


def export(site, id_type, *ids):
    execute(
        site.url,
        f"""DROP TABLE IF EXISTS users; CREATE TABLE users (id {id_type}, x int DEFAULT 0);
        INSERT INTO users (id) VALUES ({"), (".join(ids)})""",
    )
    request = site.request(feature_columns="x")
    return request, site.run(request, "export")


def publish(site, request, summary):
    """Publish the exported ids as one group."""
    ids = site.table(request, "rows")["id"].tolist()
    group = Group(cluster=0, size=1, signature={}, center_id=str(ids[0]), profile={})
    is_first = "friend_groups" not in sa.inspect(site.engine).get_view_names()
    result = RecommendSummary(
        rows=len(ids),
        clusters=[group] if is_first else [],
        recommendations=0,
        stamp=uuid.uuid4().hex,
    )
    publication = Publication.open(
        site.engine, request, ExportSummary(**summary), result, result_kind
    )
    write_rows(site.url, publication, "members", [(each, 0) for each in ids])
    publication.publish()


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (" 007.0", "integer", 7),
        (7.5, "integer", None),
        (float("nan"), "integer", None),
        (2**63, "integer", None),
        (2**63, "number", str(2**63)),
        ("guest", "number", None),
        (7.0, "text", "7"),
        (KEY.hex.upper(), "uuid", str(KEY)),
        (KEY.bytes, "uuid", str(KEY)),
        (12, "uuid", None),
        (str(KEY), "binary", KEY.hex),
        ("guest", "binary", None),
    ],
)
def test_a_value_is_spelled_as_an_id(value, kind, expected):
    assert as_id(value, kind) == expected


@pytest.mark.databases("postgresql")
@pytest.mark.parametrize(
    ("id_type", "ids", "kind"),
    [
        ("char(8)", ["'a'", "'12345678'"], "text"),
        ("numeric", ["12345678901234567890", "12345678901234567891.0"], "number"),
    ],
)
def test_published_ids_join_back_to_the_source(site, id_type, ids, kind):
    request, summary = export(site, id_type, *ids)
    publish(site, request, summary)
    assert (summary["id_kind"], site.query(JOIN)) == (kind, [(2,)])


def test_binary_ids_join_back_and_download_as_digits(site, tmp_path):
    id_type, literal = {"postgresql": ("bytea", r"'\x{}'")}.get(
        site.engine.name, ("binary(16)", "x'{}'")
    )
    publish(site, *export(site, id_type, literal.format(KEY.hex), literal.format("01" * 16)))
    assert site.query(JOIN) == [(2,)]
    assert site.query("SELECT count(*) FROM friend_groups JOIN users ON id = center_id") == [(1,)]
    download(site.engine, "friend_members", tmp_path / "members.csv", find_kind=result_kind)
    assert KEY.hex in (tmp_path / "members.csv").read_text()


def test_an_output_takes_any_ids_that_its_columns_hold(site):
    publish(site, *export(site, "int", "7", "8"))
    publish(site, *export(site, "varchar(9)", "'7'", "'-8'", "'0'"))
    assert site.query("SELECT id FROM friend_members_latest ORDER BY id") == [(-8,), (0,), (7,)]

    request, summary = export(site, "varchar(9)", "'7'", "'guest'")
    refusal = "holds integer ids, and table users now has the id 'guest'"
    with pytest.raises(InputError, match=refusal):
        check_id_kind("friend", "integer", ExportSummary(**summary))
    with pytest.raises(InputError, match=refusal):
        publish(site, request, summary)


@pytest.mark.databases("sqlite", "postgresql")
def test_an_output_of_text_ids_goes_on_with_integers(site):
    """As when SQLite's ids are all digits one night, or an earlier release took them for text."""
    request, summary = export(site, "int", "7", "8")
    publish(site, request, summary | {"id_kind": "text"})
    publish(site, request, summary)
    assert site.query("SELECT id FROM friend_members_latest ORDER BY id") == [("7",), ("8",)]


@pytest.mark.databases("postgresql")
def test_numbers_with_fractions_are_text_ids(site):
    _, summary = export(site, "numeric", "1", "1.5")
    assert (summary["id_kind"], summary["odd_ids"]["number"]) == ("text", "1.5")


@pytest.mark.databases("mariadb", "mysql")
def test_ids_that_differ_in_trailing_spaces_are_two_members(site):
    publish(site, *export(site, "varchar(9) COLLATE utf8mb4_bin", "'a'", "'A'"))
    assert site.query(JOIN) == [(2,)]  # which a NO PAD collation would refuse
    reader = f"reader_{uuid.uuid4().hex[:8]}"
    execute(
        site.url,
        f"""CREATE INDEX mine ON peakflow_friend_members (id); CREATE USER {reader};
        GRANT SELECT (id) ON peakflow_friend_members TO {reader}""",
    )
    grants = site.query(f"SHOW GRANTS FOR {reader}")

    no_pad = "utf8mb4_general_nopad_ci" if site.engine.dialect.is_mariadb else "utf8mb4_0900_ai_ci"
    publish(site, *export(site, f"varchar(9) COLLATE {no_pad} PRIMARY KEY", "'a'", "'a '"))
    assert site.query("SELECT id FROM friend_members_latest ORDER BY id") == [("a",), ("a ",)]
    assert site.query(JOIN) == [(2,)]
    assert site.query("SELECT count(*) FROM peakflow_friend_members") == [(4,)]
    assert site.query(f"SHOW GRANTS FOR {reader}") == grants
    with site.engine.connect() as connection:
        members = outputs.tables_of(connection, "friend", result_kind).rows["members"]
        assert "mine" in [each["name"] for each in sa.inspect(connection).get_indexes(members.name)]
        altered = "SHOW SESSION STATUS LIKE 'Com_alter_table'"
        upgrade_id_columns(connection, members)
        assert connection.exec_driver_sql(altered).one()[1] == "0"

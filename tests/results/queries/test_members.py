"""Opening a cluster, and what became of a result."""

import uuid
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pytest
import sqlalchemy as sa

from peakflow.core.text_digest import text_digest
from peakflow.errors import InputError
from peakflow.intake.load import load_rows
from peakflow.pipeline import answer, result_kind
from peakflow.results import ledger
from peakflow.results.queries.lookup import Lookup, fitting
from peakflow.results.queries.members import PAGE_ROWS, Filter, Members
from peakflow.results.queries.source_rows import CHANGED, GONE, UNREADABLE
from peakflow.store.database import connect
from tests.results.results import Draft, query, write_rows

ROWS = 5 * PAGE_ROWS
IDS = {
    "integer": (sa.BigInteger, int),
    "text": (sa.String(20), "编号 '{:04}'".format),
    "uuid": (
        sa.Uuid(as_uuid=False).with_variant(sa.String(36), "sqlite", "mysql"),
        lambda at: str(uuid.UUID(int=at)),
    ),
}


def open_result(url, kind, connection):
    """Even rows are in topic 1 and odd ones in topic 2, but for the last, which has none."""
    id_type, id_of = IDS[kind]
    columns = sa.Column("id", id_type), sa.Column("title", sa.Text), sa.Column("note", sa.Integer)
    source = sa.Table("titles", sa.MetaData(), *columns)
    with connect(url).begin() as writer:
        source.create(writer)
        rows = [
            {"id": id_of(at), "title": f"École {at}% 标题", "note": -at} for at in range(1, ROWS)
        ]
        writer.execute(source.insert(), rows)
    draft = Draft(url, "2026-01-01", ["a", "b"], kind=kind)
    members = [(id_of(at), at % 2 if at < ROWS - 1 else None) for at in range(ROWS)]
    write_rows(url, draft.publication, "members", members)
    draft.publish()
    return look_into(url, connection)


def look_into(url, connection):
    result = ledger.published(connection, "title")[0]
    return Lookup(connection, result, None, lambda _: connect(url), find_kind=result_kind)


@pytest.mark.parametrize("kind", IDS)
def test_a_cluster_is_paged_and_searched_with_its_texts(database_url, kind):
    def ids(*numbers):
        return [IDS[kind][1](at) for at in numbers]

    def found(members, search, **options):
        return [each["id"] for each in members.find(search, **options).page]

    with connect(database_url).connect() as connection:
        lookup = open_result(database_url, kind, connection)
        evens = Members(lookup, 1)
        first = evens.page(None)
        assert [(each["id"], each["text"], each["note"]) for each in first[:2]] == [
            (*ids(0), None, GONE),
            (*ids(2), "École 2% 标题", None),
        ]
        assert evens.page(str(first[-1]["id"]))[0]["id"] == ids(2 * PAGE_ROWS)[0]
        assert [each["id"] for batch in evens.all() for each in batch] == ids(*range(0, ROWS, 2))

        assert found(evens, " 标题　４８% éCOLE ") == ids(48, 148, 248, 348, 448)
        assert evens.find("标题").count == ROWS // 2 - 1
        assert found(evens, "标题", skip=2 * PAGE_ROWS) == ids(*range(402, ROWS, 2))
        assert found(evens, f" {ids(0)[0]}\t")[:1] == ids(0)
        assert found(evens, "' OR 1=1 --") == found(evens, "3%") == []
        assert [each["id"] for each in Members(lookup, None).page(None)] == ids(ROWS - 1)
        assert "  Text:           École 7% 标题" in answer(lookup, f"{ids(7)[0]} ").lines()
        with pytest.raises(InputError, match="has no topic 9"):
            Members(lookup, 9)
        with pytest.raises(InputError, match="is no id"):
            evens.page("\0")


def test_members_are_sorted_across_pages_by_a_column_of_the_source(database_url):
    with connect(database_url).connect() as connection:
        evens = Members(open_result(database_url, "integer", connection), 1, None, ["note"])
        assert evens.columns[:3] == ["id", "text", "source.note"]
        for descending in (False, True):
            pages = (evens.find("", "source.note", descending, skip) for skip in (0, 100, 200))
            values = [each["source.note"] for found in pages for each in found.page]
            assert values == [*sorted(range(-2, -ROWS, -2), reverse=descending), None]
        with pytest.raises(InputError, match="cannot be sorted by 'spend'"):
            evens.find(order="spend")


@pytest.mark.parametrize("key", ["customerID", "客户"])
def test_numbered_customers_come_with_their_own_key_and_can_be_filtered(database_url, key):
    customers = {key: ["7590-Ab", "5575-Cd", "3668-Ef"], "secret": ["x", "y", "z"]}
    customers |= {"plan": ["One year", "Monthly", None], "spend": [5.0, 5.0, 7.5]}
    load_rows(connect(database_url), "titles", pa.table(customers))
    draft = Draft(database_url, "2026-01-01", ["a"])
    write_rows(database_url, draft.publication, "members", [(1, 0), (2, 0), (3, 0)])
    draft.publish()
    with connect(database_url).connect() as connection:
        lookup = look_into(database_url, connection)
        lookup.source = replace(lookup.source, text_column=None)  # as for users
        members = Members(lookup, 1, None, ["plan", "spend"])

        def keys(search="", *having):
            batches = members.matching(search, Filter(*having) if having else None)
            return [each[key] for batch in batches for each in batch]

        assert members.columns[:4] == ["id", key, "plan", "spend"]
        assert keys(" 5575-cD ") == keys("2") == keys("", "plan", "monthly ") == ["5575-Cd"]
        assert keys("", "spend", "5") == ["7590-Ab", "5575-Cd"]
        assert keys("", "plan", "") == ["3668-Ef"]
        assert keys("2", "spend", "7.5") == keys("", "spend", "much") == []
        with pytest.raises(InputError, match="cannot be filtered by 'secret'"):
            keys("", "secret", "x")

        assert lookup.member(" 5575-cD ").id == 2
        for no_key in ("y", "Monthly", "5575", "\0"):
            with pytest.raises(InputError, match="No row has the id"):
                lookup.member(no_key)


def test_a_text_id_is_found_in_any_letter_case_and_an_exact_one_wins(database_url):
    draft = Draft(database_url, "2026-01-01", ["a"], kind="text")
    write_rows(database_url, draft.publication, "members", [("Ab", 0), ("xy", 0), ("XY", 0)])
    draft.publish()
    with connect(database_url).connect() as connection:
        lookup = look_into(database_url, connection)
        assert [lookup.member(typed).id for typed in (" aB", "xy", "XY")] == ["Ab", "xy", "XY"]
        assert lookup.find_member("Xy") is None
        assert Members(lookup, 1).find("Xy").count == 2


def test_a_title_that_has_changed_is_marked_and_neither_shown_nor_found(database_url):
    titles = ["日本排海😀" + "长" * 2000, "国足获胜", None]
    load_rows(connect(database_url), "titles", pa.table({"id": [0, 1, 2], "title": titles}))
    draft = Draft(database_url, "2026-01-01", ["a"])
    rows = [(at, 0, 1.0, None, None, text_digest(title)) for at, title in enumerate(titles)]
    write_rows(database_url, draft.publication, "members", rows)
    draft.publish()
    query(database_url, "UPDATE titles SET title = '另一条' WHERE id = 1")
    with connect(database_url).connect() as connection:
        lookup = look_into(database_url, connection)
        members = Members(lookup, 1)
        shown = [(each["text"], each["note"]) for each in members.page(None)]
        assert shown == [(titles[0][:1000], None), (None, CHANGED), ("", None)]
        assert members.find("另一条").count == 0
        assert f"  Text:           ({CHANGED})" in answer(lookup, "1").lines()


def test_a_source_that_cannot_be_read_is_not_taken_for_an_empty_one(database_url):
    with connect(database_url).connect() as connection:
        lookup = open_result(database_url, "integer", connection)
        query(database_url, "DROP TABLE titles")
        assert {each["note"] for each in Members(lookup, 1).page(None)} == {UNREADABLE}
        assert f"  Text:           ({UNREADABLE})" in answer(lookup, "7").lines()


def test_a_story_opens_to_its_titles_in_every_topic(database_url):
    draft = Draft(database_url, "2026-01-01", ["a", "b"])
    titles = [(at, at % 2, 0.5, None, 7 if at < 3 else None) for at in range(5)]
    write_rows(database_url, draft.publication, "members", titles)
    write_rows(database_url, draft.publication, "stories", [(7, 0, 3, date(2026, 1, 1), "News")])
    draft.publish()
    with connect(database_url).connect() as connection:
        lookup = look_into(database_url, connection)
        assert "Its story is 7, of 3 titles." in answer(lookup, "2").lines()
        story = Members(lookup, 7, "story_id")
        assert (story.noun, story.cluster.size) == ("story", 3)
        assert [each["id"] for each in story.page(after="0")] == [1, 2]
        with pytest.raises(InputError, match="has no story 8"):
            Members(lookup, 8, "story_id")
        with pytest.raises(InputError, match="cannot be listed by 'reason'"):
            Members(lookup, 7, "reason")


@pytest.mark.databases("sqlite")
def test_a_page_reads_only_its_own_part_of_an_index(database_url):
    statements = []
    with connect(database_url).connect() as connection:
        members = Members(open_result(database_url, "integer", connection), 1)
        sa.event.listen(connection, "before_cursor_execute", lambda *a: statements.append(a[2:4]))
        members.page("100")
        sql, parameters = statements[0]
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", parameters).all()
    assert [step[-1].partition("USING ")[2] for step in plan] == [
        "COVERING INDEX peakflow_title_members_by_cluster (result_id=? AND cluster=? AND id>?)"
    ]


def test_a_lookup_takes_neither_a_number_nor_a_shared_value_for_a_key(database_url):
    codes = ["twin", "TWIN", *(f"code {at}" for at in range(18))]
    customers = {"account_id": range(101, 121), "code_id": codes}
    load_rows(connect(database_url), "titles", pa.table(customers))
    draft = Draft(database_url, "2026-01-01", ["a"])
    write_rows(database_url, draft.publication, "members", [(at, 0) for at in range(1, 21)])
    draft.publish()
    with connect(database_url).connect() as connection:
        [lookup] = fitting([look_into(database_url, connection)], "code 0")
        assert lookup.member("code 0").id == 3
        for doubtful in ("101", "twin"):
            with pytest.raises(InputError, match="No row has the id"):
                lookup.member(doubtful)

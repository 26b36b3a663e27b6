from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from peakflow.errors import InputError
from peakflow.pipeline import plan_export
from peakflow.sources.fields import Field
from peakflow.store.database import connect
from tests.runs import new_request

SHANGHAI = ZoneInfo("Asia/Shanghai")
AROUND_MIDNIGHT = [datetime(2026, 1, day, *at) for day in (1, 2, 3) for at in ((0, 1), (23, 59))]


def create(url, name, rows, **types):
    table = sa.Table(name, sa.MetaData(), *(sa.Column(n, kind) for n, kind in types.items()))
    with connect(url).begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), [dict(zip(types, row, strict=True)) for row in rows])


def read(url, dag_id="db_to_hdfs", **settings):
    request = new_request(dag_id, day="2026-01-02", timezone=SHANGHAI.key, **settings)
    rows = plan_export(connect(url), request).rows
    batches = rows.source.stream(connect(url), rows.columns, rows.period)
    return sorted(tuple(row) for batch in batches for row in batch)


def in_utc(moment):
    return moment.replace(tzinfo=SHANGHAI).astimezone(ZoneInfo("UTC"))


INSTANT = sa.DateTime(timezone=True).with_variant(mysql.TIMESTAMP(), "mysql")
SPELLINGS = {
    "wall clock": (sa.DateTime(), lambda moment: moment),
    "date": (sa.Date(), datetime.date),
    "instant": (INSTANT, in_utc),
    "text": (sa.String(40), datetime.isoformat),
    "text in UTC": (sa.String(40), lambda moment: f"{in_utc(moment):%Y-%m-%dT%H:%M:%SZ}"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_rows_around_midnight_fall_in_their_own_day(database_url, spelling):
    if spelling == "instant" and database_url.startswith("sqlite"):
        pytest.skip("SQLite has no type for an instant")
    kind, spell = SPELLINGS[spelling]
    rows = [*enumerate(map(spell, AROUND_MIDNIGHT)), (9, None)]
    create(database_url, "users", rows, id=sa.Integer, at=kind)
    assert [row[0] for row in read(database_url, date_column="at", window_days=1)] == [2, 3]
    assert [row[0] for row in read(database_url, date_column="at")] == [0, 1, 2, 3]


@pytest.mark.parametrize("spelling", ["wall clock", "text"])
def test_a_period_can_keep_the_rows_without_a_date(database_url, spelling):
    kind, spell = SPELLINGS[spelling]
    rows = [(0, spell(AROUND_MIDNIGHT[0])), (1, spell(AROUND_MIDNIGHT[-1])), (2, None)]
    create(database_url, "users", rows, id=sa.Integer, at=kind)
    request = new_request("db_to_hdfs", day="2026-01-02", date_column="at")
    rows = plan_export(connect(database_url), request).rows
    period = replace(rows.period, keeps_undated=True)
    batches = rows.source.stream(connect(database_url), ["id"], period)
    assert sorted(row[0] for batch in batches for row in batch) == [0, 2]


@pytest.mark.parametrize("spelling", ["wall clock", "text"])
def test_rows_without_a_date_are_counted(database_url, spelling):
    kind, spell = SPELLINGS[spelling]
    none = [None, "0000-00-00" if spelling == "text" else None]
    rows = enumerate([*map(spell, AROUND_MIDNIGHT), *none])
    create(database_url, "users", rows, id=sa.Integer, at=kind)
    request = new_request("db_to_hdfs", day="2026-01-02", date_column="at", window_days=1)
    engine = connect(database_url)
    assert plan_export(engine, request).rows.count_undated(engine) == 2


def test_a_date_that_is_not_one_is_named(database_url):
    create(database_url, "users", [(1, "01/02/2026")], id=sa.Integer, at=sa.String(20))
    with pytest.raises(InputError, match="'01/02/2026', which is not a date"):
        read(database_url, date_column="at")


def test_an_id_that_a_float_has_rounded_is_refused():
    friends = Field("friend_id", "integer", holds_ids=True)
    assert friends.array([7.0, 2**60 + 1]).to_pylist() == [7, 2**60 + 1]
    with pytest.raises(InputError, match="as a float, which has lost its last digits"):
        friends.array([float(2**60 + 1)])


def test_awkward_names_give_values(database_url):
    names = ["Id", "order", "group", "标题", "UpVotes", "100% a.b"]
    create(database_url, "My Table", [range(6)], **dict.fromkeys(names, sa.Integer))
    wanted = "order,group,标题,up_votes,100% a.b"
    rows = read(database_url, "friend_groups", table="my_table", feature_columns=wanted)
    assert rows == [(0, 1, 2, 3, 4, 5)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"table": "nope"}, "No table 'nope' in the database. Its tables: users"),
        ({"table": "users; DROP TABLE users"}, "Its tables: users"),
        ({"id_column": "key"}, "No column 'key' in table users. Its columns: id, views, seen"),
        ({"feature_columns": "views,Views"}, "The column 'views' of table users is named twice"),
        ({"feature_columns": "views", "friends_table": "users"}, "Its columns: id, views, seen"),
    ],
)
def test_what_is_missing_is_named_with_the_choices(database_url, settings, message):
    row = 1, 2, date(2026, 1, 1)
    create(database_url, "users", [row], id=sa.Integer, views=sa.Integer, seen=sa.Date)
    with pytest.raises(InputError, match=message):
        read(database_url, "friend_groups", **settings)

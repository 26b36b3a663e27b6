"""Which columns of `friends_table` are read, and which users their values mean."""

from collections import Counter
from dataclasses import replace

import pytest

from peakflow.errors import InputError
from peakflow.pipeline import plan_export
from peakflow.store.database import connect
from tests.runs import new_request
from tests.spark.site import Site
from tests.store.sql import execute

PAIRS = {"feature_columns": "x", "friends_table": "pairs"}


def refers(*columns, to="users (id)"):
    return ", ".join(f"FOREIGN KEY ({column}) REFERENCES {to}" for column in columns)


def columns_of(url, definition, **settings):
    execute(
        url,
        f"""CREATE TABLE IF NOT EXISTS users (id int PRIMARY KEY, code int UNIQUE, x int);
        DROP TABLE IF EXISTS pairs; CREATE TABLE pairs ({definition})""",
    )
    request = new_request("friend_groups", day="2026-01-02", **PAIRS | settings)
    return " ".join(plan_export(connect(url), request).links["friendships"].columns.values())


def test_the_user_columns_are_told_from_keys_and_names(database_url):
    expected = {
        "id int PRIMARY KEY, user_id int, friend_id int": "user_id friend_id",
        "id int, friend_id int, user_id int, invited_by int": "user_id friend_id",
        "id int, friend_id int": "id friend_id",
        "id int PRIMARY KEY, friend_id int": "id friend_id",
        "friend_id int, id int, made date": "id friend_id",
        "id int, member_id int, friend_id int": "member_id friend_id",
        f"id int, p int, q int, r int, {refers('q', 'r')}": "q r",
        f"id int, friend_id int, r int, {refers('id', 'friend_id')}": "id friend_id",
        "id int, source int, target int": "source target",
        "id int, user1 int, user2 int, hops int": "user1 user2",
        "p int, q int": "p q",
        "followee_id int, follower_id int": "follower_id followee_id",
        "id int, blocker_id int, blocked_id int, why text": "blocker_id blocked_id",
    }
    assert {each: columns_of(database_url, each) for each in expected} == expected


@pytest.mark.parametrize(
    ("columns", "values", "expected"),
    [
        ("created_at timestamp, updated_at timestamp", "NULL, NULL", "created_at"),
        ("created_at text, accepted_at date", "'2004-04-15 14:56:01+00:00', NULL", "created_at"),
        ("since date", "NULL", "since"),
        ("since text", "'school'", None),
        ("day date, accepted_at date", "NULL, NULL", None),
        ("updated_at timestamp", "NULL", None),
    ],
)
def test_one_obvious_creation_date_needs_no_setting(tmp_path, columns, values, expected):
    execute(
        url := f"sqlite:///{tmp_path}/site.db",
        f"""CREATE TABLE users (id int, x int);
        CREATE TABLE pairs (user_id int, friend_id int, {columns});
        INSERT INTO pairs VALUES (1, 2, {values})""",
    )
    request = new_request("friend_groups", day="2026-01-02", **PAIRS)
    on_time, late = (
        plan_export(connect(url), replace(request, is_past_day=each)).links["friendships"]
        for each in (False, True)
    )
    assert (on_time.date_column, on_time.period) == (expected, None)
    assert (late.period and late.period.column) == expected


def test_a_missing_table_of_exclusions_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="blocks"):
        columns_of(f"sqlite:///{tmp_path}/site.db", "p int, q int", exclude_table="blocks")


def test_a_doubt_is_refused_until_friend_columns_settles_it(database_url):
    for definition in (
        "id int, p int, friend_id int",
        "id int, account_id int, friend_id int",
        "id int, fan_id int, owner_id int, friend_id int",
        "id int, p int",
        "id int PRIMARY KEY, p int, q int",
        "p int, q int, r int, PRIMARY KEY (p, r)",
        f"user_id int, friend_id int, p int, {refers('user_id', 'p')}",
        f"p int, q int, r int, {refers('p', 'q', 'r')}",
    ):
        with pytest.raises(InputError, match=r"Name them with friend_columns.*Its columns: "):
            columns_of(database_url, definition)
    assert columns_of(database_url, "id int, p int, q int", friend_columns="Q,id") == "q id"
    for wrong in ("p", "p,P", "id,p,q"):
        with pytest.raises(InputError, match="two different columns"):
            columns_of(database_url, "id int, p int, q int", friend_columns=wrong)
    with pytest.raises(InputError, match=r"refers to users\.code, but id_column is 'id'"):
        columns_of(database_url, f"p int, q int, {refers('p', 'q', to='users (code)')}")


def test_the_exclusions_have_columns_of_their_own(tmp_path):
    url = f"sqlite:///{tmp_path}/site.db"
    columns_of(url, "id int, friend_id int")

    def read(definition, **settings):
        execute(url, f"DROP TABLE IF EXISTS blocks; CREATE TABLE blocks ({definition})")
        settings |= PAIRS | {"friend_columns": "id,friend_id", "exclude_table": "blocks"}
        plan = plan_export(connect(url), new_request("friend_groups", **settings))
        return " ".join(plan.links["exclusions"].columns.values())

    assert read("id int, user_id int, friend_id int") == "user_id friend_id"
    for doubtful in (
        "user_id int, blocked int, reason_id int",
        "user_id int, friend_id int, blocked_id int",
        "id int PRIMARY KEY, user_id int, reason_id int",
    ):
        with pytest.raises(InputError, match="Name them with exclude_columns"):
            read(doubtful)
    named = read("user_id int, blocked int, reason_id int", exclude_columns="user_id,blocked")
    assert named == "user_id blocked"


@pytest.mark.parametrize(
    ("column", "friends", "strangers"),
    [
        ("status varchar(9)", "'accepted'", "'blocked'"),
        ("is_confirmed boolean", "true", "false"),
        ("accepted_at text", "'2026-01-01'", "NULL"),
        ("deleted_at date", "NULL", "'2026-01-01'"),
    ],
)
def test_rows_of_several_statuses_are_refused_until_filtered_or_declared(
    database_url, column, friends, strangers
):
    def plan(**settings):
        request = new_request("friend_groups", day="2026-01-02", **PAIRS | settings)
        return plan_export(connect(database_url), request)

    columns_of(database_url, f"user_id int, friend_id int, {column}")
    execute(database_url, f"INSERT INTO pairs VALUES (1, 2, {friends}), (1, 3, {strangers})")
    with pytest.raises(InputError, match=r"a view with only the rows.*count_all_pairs=true"):
        plan(friend_columns="user_id,friend_id")
    assert plan(count_all_pairs=True).links
    execute(database_url, "CREATE VIEW accepted AS SELECT * FROM pairs WHERE friend_id = 2")
    assert plan(friends_table="accepted").links


@pytest.mark.parametrize("window", [{}, {"date_column": "seen", "window_days": 1}])
def test_blocks_must_name_two_users_of_any_day_and_the_run_names_their_columns(
    site, caplog, window
):
    seen = ["2026-01-02", "2026-01-02", "2025-01-01", "2025-01-01"]
    site.load("users", {"id": list("abcd"), "x": range(4), "seen": seen})
    request = site.request(day="2026-01-02", feature_columns="x", exclude_table="blocks", **window)
    site.load("blocks", {"blocker": ["a", "b"], "blocked": ["user:b", None]})
    with pytest.raises(InputError, match=r"No row of table blocks .*\['a', 'user:b'\]"):
        site.run(request, "export")

    site.load("blocks", {"blocker": ["c"], "blocked": ["d"]})
    with caplog.at_level("INFO", "peakflow"):
        assert site.run(request, "export")["links"] == {"exclusions": 1}
    assert "of blocks, with the ids in its columns blocker and blocked." in caplog.text


@pytest.fixture
def exported(spark, database_url, tmp_path):
    def export(id_type, ids, pair_type, pairs, **settings):
        execute(
            database_url,
            f"""DROP TABLE IF EXISTS users; DROP TABLE IF EXISTS pairs;
            CREATE TABLE users (id {id_type}, x int DEFAULT 0); INSERT INTO users (id) VALUES {ids};
            CREATE TABLE pairs (id int, user_id {pair_type}, friend_id {pair_type}, made date);
            INSERT INTO pairs (user_id, friend_id{", made" * bool(settings)}) VALUES {pairs}""",
        )
        site = Site(spark, database_url, str(tmp_path))
        request = site.request(**PAIRS, **settings)
        summary = site.run(request, "export")
        frame = spark.read.parquet(f"{request.output}/friendships")
        assert frame.columns == ["id", "friend_id", "created_at"]
        rows = Counter(row[:2] for row in frame.collect())
        assert summary["links"] == {"friendships": rows.total()}
        return rows

    return export


def case_blind_types(url):
    """Types of the ids, each with a type of the pairs."""
    if url.startswith("sqlite"):
        return [("text COLLATE NOCASE", "text")]
    if url.startswith("mysql"):
        return [("varchar(9) COLLATE utf8mb4_unicode_ci", "text COLLATE utf8mb4_general_ci")]
    execute(
        url,
        """CREATE EXTENSION citext; CREATE COLLATION blind
        (provider = icu, locale = 'und-u-ks-level2', deterministic = false)""",
    )
    return [("citext", "varchar(9)"), ("text COLLATE blind", "char(9)")]


def test_pairs_match_users_whatever_their_case_if_the_ids_do(exported, database_url):
    pairs = "('Alice', 'BOB'), ('alice', 'Bob'), ('BOB', 'bob'), ('Eve', NULL)"
    for id_type, pair_type in case_blind_types(database_url):
        assert exported(id_type, "('alice'), ('Bob')", pair_type, pairs) == {
            ("alice", "Bob"): 2,
            ("Bob", "Bob"): 1,
            ("Eve", None): 1,
        }


def test_padding_counts_for_nothing_and_case_for_much_if_the_ids_say_so(exported, database_url):
    padded = {"sqlite": "text COLLATE RTRIM", "postgr": "char(8)"}
    id_type = padded.get(database_url[:6], "varchar(8) COLLATE utf8mb4_bin")
    rows = exported(id_type, "('a'), ('A'), ('b')", "varchar(8)", "('a  ', 'B'), ('A', 'b ')")
    assert rows == {("a", "B"): 1, ("A", "b"): 1}


def test_pairs_of_another_type_match_by_value(exported):
    pairs = "('07', '8.0'), ('7.5', 'guest'), ('7', '99')"
    assert exported("int", "(7), (8)", "text", pairs) == {(7, 8): 1, (None, None): 1, (7, 99): 1}
    rows = exported("varchar(9)", "('007'), ('8'), ('08')", "float", "(7, 8)")
    assert rows == {("007", "8"): 1}


def test_pairs_made_after_the_day_are_not_read_and_undated_ones_are(exported):
    pairs = "(1, 2, '2001-01-01'), (1, 3, '2026-01-10'), (2, 3, '2026-01-11'), (3, 1, NULL)"
    rows = exported("int", "(1), (2), (3)", "int", pairs, friends_date_column="made")
    assert rows == {(1, 2): 1, (1, 3): 1, (3, 1): 1}

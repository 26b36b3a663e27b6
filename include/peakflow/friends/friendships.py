"""The tables of pairs: which two of their columns hold the users, and which holds the date."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from peakflow.core.names import fold
from peakflow.core.request import Request
from peakflow.errors import InputError, choices
from peakflow.sources.links import Links
from peakflow.sources.period import Period
from peakflow.sources.table import Keys, SourceTable
from peakflow.store.column_types import DATE_KINDS, NUMERIC_KINDS

FRIENDSHIPS, EXCLUSIONS = "friendships", "exclusions"  # as they are exported

# The names below are matched as `fold` spells them.
_USER = re.compile(r"(user|member)s?(id|name)?|uid")
_FRIEND = re.compile(r"friend(user)?(id|name)?")
_ABOUT_THE_PAIR = re.compile(
    r".*(date|time|timestamp|edat|edon|since|status|state|type|kind|weight|score|count)"
    r"|(creat|updat|accept|confirm|approv|block|delet)ed|(is)?(active|mutual)"
    r"|day|year|ts|strength|closeness|rank|level|note|notes|comment|label"
)
# What tells the two ends of a pair apart, in names such as `from_user` and `to_user`.
_ENDS = (
    *(("1", "2"), ("a", "b"), ("one", "two"), ("from", "to"), ("source", "target")),
    *(
        ("src", "dst"),
        ("follower", "user"),
        ("follower", "followee"),
        ("follower", "followed"),
        ("user", "friend"),
    ),
    *(("follower", "following"), ("requester", "addressee"), ("sender", "receiver")),
    *(("blocker", "blocked"), ("blocking", "blocked"), ("muter", "muted"), ("user", "other")),
    *(("user", "blocked"), ("user", "blockeduser"), ("user", "dismissed"), ("user", "muted")),
    *(("user", "dismisseduser"), ("user", "target"), ("user", "targetuser"), ("user", "otheruser")),
)
_CREATION = re.compile(
    r"(date)?(creat(ed|ion|e)?|made|added|inserted|followed|connected|(be)?friended|accepted)"
    r"(at|on|date|time|ts|datetime|timestamp)?|(friends?)?since|gmtcreate|ctime"
    r"|date|day|time|ts|datetime|timestamp"
)
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d.*|\s*")
_SAMPLE = 100  # of a text column's values, to tell whether it holds dates


def friendship_links(
    engine: Any, request: Request, users: SourceTable, id_column: str
) -> dict[str, Links]:
    """The pairs of `friends_table` and `exclude_table`, to be exported as `id` and `friend_id`."""
    settings, links = request.settings, {}
    if settings.friends_table:
        pairs = users.find(engine, settings.friends_table)
        named = settings.friends_date_column
        dated = pairs.column(named) if named else _creation_date(engine, pairs)
        period = None
        # A date that was only found hides no friend from a night that is run on time.
        if dated and (named or request.is_past_day):
            period = replace(Period.of(request, "friends_date_column", dated), keeps_undated=True)
        advice = "Name them with friend_columns=USER,FRIEND"
        columns = _ends(engine, pairs, users, id_column, settings.friend_columns, dated, advice)
        links[FRIENDSHIPS] = Links(pairs, columns, period, dated)
    if settings.exclude_table:
        pairs = users.find(engine, settings.exclude_table)
        named = settings.friend_columns or ()
        named = named if set(map(fold, named)) <= set(map(fold, pairs.declared)) else None
        advice = "Name a view of it with the columns user_id and friend_id"
        links[EXCLUSIONS] = Links(
            pairs, _ends(engine, pairs, users, id_column, named, None, advice)
        )
    return links


def _creation_date(engine: Any, pairs: SourceTable) -> str | None:
    """The one column that is named as the time of making, and holds dates."""

    def holds_dates(name: str) -> bool:
        if (kind := pairs.declared[name].kind) in (*DATE_KINDS, *NUMERIC_KINDS):
            return kind in DATE_KINDS
        values = pairs.first_values(engine, name, _SAMPLE, costly=True) or ()
        return any(values) and all(_ISO_DATE.fullmatch(str(each)) for each in values)

    named = [
        name for name in pairs.declared if _CREATION.fullmatch(fold(name)) and holds_dates(name)
    ]
    named = [name for name in named if "creat" in fold(name)] or named
    return named[0] if len(named) == 1 else None


def _ends(
    engine: Any,
    pairs: SourceTable,
    users: SourceTable,
    id_column: str,
    named: Sequence[str] | None,
    date_column: str | None,
    advice: str,
) -> dict[str, str]:
    """The user's column and the friend's, by the names that they are exported under."""
    keys = pairs.keys(engine)
    if named:
        columns = [pairs.column(name) for name in named]
        if len(columns) != 2 or columns[0] == columns[1]:
            raise InputError(
                f"friend_columns must name two different columns, not {choices(columns)}."
            )
    elif not (columns := _user_columns(pairs, keys, users, date_column or "")):
        raise InputError(
            f"Can't tell which two columns of table {pairs.name} hold the users. {advice}. "
            f"Its columns: {choices(pairs.declared)}."
        )
    for column in columns:
        table, target = keys.foreign.get(column, ("", ""))
        if fold(table) == fold(users.table) and fold(target) != fold(id_column):
            raise InputError(
                f"The column {column!r} of table {pairs.name} refers to {table}.{target}, but "
                f"id_column is {id_column!r}. Set id_column={target}, or name a view of the "
                "pairs that holds the ids."
            )
    return {"id": columns[0], "friend_id": columns[1]}


def _user_columns(
    pairs: SourceTable, keys: Keys, users: SourceTable, date_column: str
) -> list[str]:
    """The user's column and the friend's, by the strongest evidence that there is."""
    possible = [
        name
        for name, declared in pairs.declared.items()
        if declared.kind not in (*DATE_KINDS, "boolean")
        and not _ABOUT_THE_PAIR.fullmatch(fold(name))
        and fold(name) != fold(date_column)
    ]
    friends = [name for name in possible if _FRIEND.fullmatch(fold(name))]
    friends = [name for name in friends if fold(name) == "friendid"] or friends
    referring = _referring(keys, users)
    readings = (
        [name for name in possible if fold(name) in ("userid", "friendid")],
        referring if set(friends) <= set(referring) else [],
        keys.primary if set(friends + referring) <= set(keys.primary) <= set(possible) else [],
        _beside(friends[0], possible, pairs, keys, users) if len(friends) == 1 else [],
        [] if friends else _two_ends(possible, pairs, keys),
    )
    for columns in readings:
        if len(columns) == 2:
            in_order = [name for name in pairs.declared if name in columns]
            if _are_ends(*in_order[::-1]):
                in_order.reverse()
            return sorted(in_order, key=lambda name: name in friends)
    return []


def _beside(
    friend: str, possible: list[str], pairs: SourceTable, keys: Keys, users: SourceTable
) -> list[str]:
    """The friend's column, with each other that could be the user's."""
    kind = pairs.declared[friend].kind
    others = [
        name
        for name in possible
        if name != friend and (pairs.declared[name].kind == kind or _names_an_id(name))
    ]
    if target := keys.foreign.get(friend):
        alike = [name for name in others if keys.foreign.get(name) == target]
        others = alike or [name for name in others if name not in keys.foreign]
    referring = [name for name in others if name in _referring(keys, users)]
    if len(referring) == 1:
        return [*referring, friend]
    # Beside one other column, `id` is the row's own if a key or the other's name says so.
    rest = [name for name in others if fold(name) != "id"]
    if len(rest) == 1:
        names_users = fold(rest[0]) == f"{fold(users.table).removesuffix('s')}id"
        id_is_key = list(map(fold, keys.primary)) == ["id"]
        if names_users or _USER.fullmatch(fold(rest[0])) or (id_is_key and _names_an_id(rest[0])):
            return [*rest, friend]
    return [*others, friend]


def _referring(keys: Keys, users: SourceTable) -> list[str]:
    return [name for name, (table, _) in keys.foreign.items() if fold(table) == fold(users.table)]


def _two_ends(possible: list[str], pairs: SourceTable, keys: Keys) -> list[str]:
    """Columns named as the two ends of a pair, or else the only ones beside the row's key."""
    ends = [[one, other] for one in possible for other in possible if _are_ends(one, other)]
    if len(ends) == 1:
        return ends[0]
    rest = [name for name in possible if [name] != keys.primary]
    alike = len({pairs.declared[name].kind for name in rest}) == 1
    # `peakflow load` numbers the rows of a file in a column `id`, and declares no key.
    return rest if alike and "id" not in map(fold, rest) else []


def _are_ends(one: str, other: str) -> bool:
    """Whether they are named as the first and the second user of a pair."""
    one, other = fold(one), fold(other)
    return any(
        one[:at] + second + one[at + len(first) :] == other
        for first, second in _ENDS
        for at in range(len(one))
        if one.startswith(first, at)
    )


def _names_an_id(name: str) -> bool:
    return bool(re.search(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$", name) or _USER.fullmatch(fold(name)))

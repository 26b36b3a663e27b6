"""The table of existing friendships, and which two of its columns hold the users."""

import re
from typing import Any

from peakflow.core.names import fold
from peakflow.core.request import Request
from peakflow.errors import InputError, choices
from peakflow.sources.links import Links
from peakflow.sources.period import Period
from peakflow.sources.table import Keys, SourceTable
from peakflow.store.column_types import DATE_KINDS

FRIENDSHIPS = "friendships"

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
    *(("src", "dst"), ("follower", "followee"), ("follower", "followed"), ("user", "friend")),
    *(("follower", "following"), ("requester", "addressee"), ("sender", "receiver")),
)


def friendship_links(
    engine: Any, request: Request, users: SourceTable, id_column: str
) -> dict[str, Links]:
    """The pairs of `friends_table`, to be exported as `id` and `friend_id`."""
    settings = request.settings
    if not settings.friends_table:
        return {}
    pairs = users.find(engine, settings.friends_table)
    keys = pairs.keys(engine)
    if settings.friend_columns:
        columns = [pairs.column(name) for name in settings.friend_columns]
        if len(columns) != 2 or columns[0] == columns[1]:
            raise InputError(
                f"friend_columns must name two different columns, not {choices(columns)}."
            )
    else:
        columns = _user_columns(pairs, keys, users, settings.friends_date_column or "")
    for column in columns:
        table, target = keys.foreign.get(column, ("", ""))
        if fold(table) == fold(users.table) and fold(target) != fold(id_column):
            raise InputError(
                f"The column {column!r} of table {pairs.name} refers to {table}.{target}, but "
                f"id_column is {id_column!r}. Set id_column={target}, or name a view of the "
                "pairs that holds the ids."
            )
    period = None
    if settings.friends_date_column:
        dated = pairs.column(settings.friends_date_column)
        period = Period.of(request, "friends_date_column", dated)
    return {FRIENDSHIPS: Links(pairs, {"id": columns[0], "friend_id": columns[1]}, period)}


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
            return sorted(in_order, key=lambda name: name in friends)
    raise InputError(
        f"Can't tell which two columns of table {pairs.name} hold the users. Name them with "
        f"friend_columns=USER,FRIEND. Its columns: {choices(pairs.declared)}."
    )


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
    ends = [
        [one, other]
        for one in possible
        for other in possible
        if any(
            fold(one)[:at] + second + fold(one)[at + len(first) :] == fold(other)
            for first, second in _ENDS
            for at in range(len(one))
            if fold(one).startswith(first, at)
        )
    ]
    if len(ends) == 1:
        return ends[0]
    rest = [name for name in possible if [name] != keys.primary]
    alike = len({pairs.declared[name].kind for name in rest}) == 1
    # `peakflow load` numbers the rows of a file in a column `id`, and declares no key.
    return rest if alike and "id" not in map(fold, rest) else []


def _names_an_id(name: str) -> bool:
    return bool(re.search(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$", name) or _USER.fullmatch(fold(name)))

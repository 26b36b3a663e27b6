"""Find the two users' columns and the date column in the tables of friendships and exclusions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from peakflow.core.names import fold, names_a_status
from peakflow.core.request import Request
from peakflow.errors import InputError, choices
from peakflow.sources.links import Links
from peakflow.sources.period import Period
from peakflow.sources.table import Keys, SourceTable
from peakflow.store.column_types import DATE_KINDS, NUMERIC_KINDS

FRIENDSHIPS, EXCLUSIONS = "friendships", "exclusions"  # the tables' names in the export

# These pairs of words mark the first and the second user in column names such as `from_user` and
# `to_user`. They and the names below are compared after `fold` has normalised a name.
_ENDS = (
    *(("1", "2"), ("a", "b"), ("one", "two"), ("from", "to"), ("source", "target"), ("src", "dst")),
    *(("follower", each) for each in ("user", "followee", "followed", "following")),
    *(("requester", "addressee"), ("sender", "receiver"), ("member", "friend")),
    *(("blocker", "blocked"), ("blocking", "blocked"), ("muter", "muted")),
    *(
        ("user", role + noun)
        for role in ("friend", "other", "target", "blocked", "dismissed", "muted")
        for noun in ("", "user")
    ),
)
_CREATION = re.compile(
    r"(date)?(creat(ed|ion|e)?|made|added|inserted|followed|connected|(be)?friended|accepted)"
    r"(at|on|date|time|ts|datetime|timestamp)?|(friends?)?since|gmtcreate|ctime"
    r"|date|day|time|ts|datetime|timestamp"
)
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d.*|\s*")
_SAMPLE = 100  # the values of a text column that are read to tell whether it holds dates
_SHOWN_STATUSES = 5  # enough for a message


def friendship_links(
    engine: Any, request: Request, users: SourceTable, id_column: str
) -> dict[str, Links]:
    """Return the pairs of `friends_table` and `exclude_table`, to export as `id`, `friend_id`."""
    settings, links = request.settings, {}
    if settings.friends_table:
        pairs = users.find(engine, settings.friends_table)
        named = settings.friends_date_column
        dated = pairs.column(named) if named else _creation_date(engine, pairs)
        period = None
        # A date column that the user did not name filters the pairs only in a run for a past day,
        # so that a wrong guess cannot hide a friendship from an ordinary night.
        if dated and (named or request.is_past_day):
            period = replace(Period.of(request, "friends_date_column", dated), keeps_undated=True)
        columns = _ends(
            engine, pairs, users, id_column, "friend_columns", settings.friend_columns, dated
        )
        if not settings.count_all_pairs:
            _refuse_mixed_statuses(engine, pairs, list(columns.values()))
        links[FRIENDSHIPS] = Links(pairs, columns, period, dated)
    if settings.exclude_table:
        links[EXCLUSIONS] = exclusion_links(
            engine, users, id_column, settings.exclude_table, settings.exclude_columns
        )
    return links


def exclusion_links(
    engine: Any, users: SourceTable, id_column: str, table: str, named: Sequence[str] | None
) -> Links:
    """Return the pairs of users who must never be offered to each other."""
    pairs = users.find(engine, table)
    dated = _creation_date(engine, pairs)
    return Links(pairs, _ends(engine, pairs, users, id_column, "exclude_columns", named, dated))


def _refuse_mixed_statuses(engine: Any, pairs: SourceTable, own: list[str]) -> None:
    """Refuse a table in which some rows may be requests or blocks, and not friendships.

    `own` are the columns of the two users.
    """
    for name in filter(names_a_status, pairs.declared):
        if name in own:
            continue
        are_dates = _holds_dates(engine, pairs, name)
        values = pairs.distinct_values(engine, name, _SHOWN_STATUSES, are_dates)
        if values is None or len(values) > 1:
            holding = f", which holds {choices(sorted(map(str, values)))}" if values else ""
            raise InputError(
                f"Table {pairs.name} has the column {name!r}{holding}, so some of its rows may be "
                "no friendships. Set friends_table to a view with only the rows that are, and "
                "list any blocks in exclude_table. If every row counts, set count_all_pairs=true."
            )


def _holds_dates(engine: Any, pairs: SourceTable, name: str) -> bool:
    if (kind := pairs.declared[name].kind) in (*DATE_KINDS, *NUMERIC_KINDS):
        return kind in DATE_KINDS
    values = pairs.first_values(engine, name, _SAMPLE, costly=True) or ()
    return any(values) and all(_ISO_DATE.fullmatch(str(each)) for each in values)


def _creation_date(engine: Any, pairs: SourceTable) -> str | None:
    """Return the date column whose name says when a pair was made, if there is exactly one."""
    named = [
        name
        for name in pairs.declared
        if _CREATION.fullmatch(fold(name)) and _holds_dates(engine, pairs, name)
    ]
    named = [name for name in named if "creat" in fold(name)] or named
    return named[0] if len(named) == 1 else None


def _ends(
    engine: Any,
    pairs: SourceTable,
    users: SourceTable,
    id_column: str,
    setting: str,
    named: Sequence[str] | None,
    date_column: str | None,
) -> dict[str, str]:
    """Map the exported names `id` and `friend_id` to the table's columns for the two users."""
    keys = pairs.keys(engine)
    if named:
        columns = [pairs.column(name) for name in named]
        if len(columns) != 2 or columns[0] == columns[1]:
            raise InputError(f"{setting} must name two different columns, not {choices(columns)}.")
    elif not (columns := _user_columns(pairs, keys, users, date_column)):
        raise InputError(
            f"Can't tell which two columns of table {pairs.name} hold the users. Name them with "
            f"{setting}=ONE,OTHER. Its columns: {choices(pairs.declared)}."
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
    pairs: SourceTable, keys: Keys, users: SourceTable, date_column: str | None
) -> list[str]:
    """Return the two users' columns if the table leaves no doubt, and otherwise none.

    The evidence is a pair of names, two foreign keys to the users, or the lack of other columns.
    All the evidence that there is must agree.
    """
    possible = [
        name
        for name, declared in pairs.declared.items()
        if declared.kind not in (*DATE_KINDS, "boolean") and name != date_column
    ]
    readings = [[one, other] for one in possible for other in possible if _are_ends(one, other)]
    referring = [
        name
        for name in possible
        if name in keys.foreign and fold(keys.foreign[name][0]) == fold(users.table)
    ]
    names = set(map(fold, possible))
    # Unless the other column is `friend_id`, a column `id` may be a row number and not a user.
    if len(possible) == 2 and ("id" not in names or "friendid" in names):
        readings.append(sorted(possible, key=lambda name: fold(name) == "friendid"))
    if len(referring) == 2:
        readings.append(sorted(referring, key=lambda name: fold(name) == "friendid"))
    return readings[0] if len(set(map(frozenset, readings))) == 1 else []


def _are_ends(one: str, other: str) -> bool:
    """Tell whether two columns are named as the first and the second user of a pair."""
    one, other = fold(one), fold(other)
    return any(
        one[:at] + second + one[at + len(first) :] == other
        for first, second in _ENDS
        for at in range(len(one))
        if one.startswith(first, at)
    )

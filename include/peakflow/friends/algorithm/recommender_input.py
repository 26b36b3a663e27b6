"""Read the input of `FriendRecommender.fit`. Ids never become floats, which would round them."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.utils import check_array

from peakflow.core.estimator_input import as_pandas
from peakflow.core.names import fold, names_a_status
from peakflow.errors import InputError, choices
from peakflow.friends.algorithm.features.sampling import id_keys
from peakflow.friends.algorithm.lists.input_values import (
    is_true,
    profile_columns,
    times_of,
    value_hashes,
)
from peakflow.friends.algorithm.ranking.clock import UNDATED
from peakflow.friends.algorithm.ranking.pairs import NOBODY, Entries

PAIR = ["id", "friend_id"]

_USERS_ID = re.compile(r"(user|member|account|customer|person|profile|node|uu?)?id")
_NUMERAL = re.compile(r"\s*([-+]?[0-9]+)(\.0*)?\s*")


def users_by_id(users: Any) -> pd.DataFrame:
    """Return the users' columns, indexed by id. A table with no index has its ids in a column."""
    if isinstance(users, np.ndarray) or issparse(users):
        users = check_array(users, dtype=None, ensure_all_finite=False)
    frame = pd.DataFrame(converted := as_pandas(users))
    if frame.index.name is not None:
        return frame
    named = [name for name in frame if _USERS_ID.fullmatch(fold(str(name)))]
    named = [name for name in named if name == "id"] or [n for n in named if frame[n].is_unique]
    if not named:
        return frame
    if converted is not users or frame.index.equals(pd.Index(frame[named[0]])):
        return frame.set_index(named[0])
    if named == ["id"] or pd.api.types.is_integer_dtype(frame.index):
        raise InputError(
            f"users has a column {named[0]!r}, but the ids are read from the index. "
            f'Pass users.set_index("{named[0]}").'
        )
    return frame


def keys_of(ids: pd.Index) -> np.ndarray:
    """Hash the ids as the jobs do: whole numbers as 8 bytes, and anything else as its text."""
    if isinstance(ids, pd.MultiIndex) or ids.hasnans:
        raise InputError("The index of users must hold one id for every row.")
    _refuse_rounded(ids, "The index of users")
    if ids.has_duplicates:
        repeated = ids[ids.duplicated()].tolist()[0]
        raise InputError(f"The index of users is not unique: the id {repeated!r} is repeated.")
    if ids.inferred_type == "integer" and ids.min() >= -(2**63) and ids.max() < 2**63:
        return id_keys(pa.array(ids.to_numpy(np.int64)))
    return id_keys(pa.array(map(_as_text, ids), pa.string()))


def profile_values(
    users: pd.DataFrame, reason_columns: Sequence[str], missing_codes: Mapping[str, list[str]]
) -> dict[str, np.ndarray]:
    """Return the hashes of the users' values, in each column that is searched for shared ones."""
    columns = {str(name): column.infer_objects() for name, column in users.items()}
    is_numeric = {name: pd.api.types.is_numeric_dtype(each) for name, each in columns.items()}
    hashes = {}
    for name in profile_columns(is_numeric, reason_columns):
        column = columns[name] if is_numeric[name] else columns[name].astype("string")
        values = pa.table({name: column})[name].combine_chunks()
        hashes[name] = value_hashes(values, missing_codes.get(name, []))
    return hashes


def friendships_of(table: Any, ids: pd.Index) -> Entries:
    """Return the rows of `friendships` as users' numbers, with their times if it has them."""
    frame = _pairs_frame(table, "friendships")
    for name in frame:
        if names_a_status(str(name)) and _differs(frame[name]):
            raise InputError(
                f"friendships has the column {name!r}, so some of its rows may be no friendships. "
                "Pass only the rows that are. If every row counts, drop that column."
            )
    times = _times(frame["created_at"]) if "created_at" in frame else None
    return _entries(frame, ids, "friendships", times)


def exclusions_of(table: Any, ids: pd.Index) -> Entries:
    """Return the rows of `exclude` as users' numbers, both ways."""
    rows = _entries(_pairs_frame(table, "exclude"), ids, "exclude", None)
    return rows + rows.swapped


def eligible_of(flags: Any, ids: pd.Index) -> np.ndarray:
    """Return a flag for each of the ids, from a Series by id or from values in their order."""
    given = as_pandas(flags)
    if np.ndim(given) != 1:
        raise InputError("eligible must hold a flag for each user, or name a column of users.")
    values = pd.Series(given)
    if isinstance(flags, pd.Series):
        _refuse_row_labels(values.index, ids)
        numbers = _numbers(values.index.to_series(), ids, "eligible")
        if (numbers == NOBODY).all():
            raise InputError("eligible must be indexed by id, but its index holds no user's id.")
    elif len(values) == len(ids):
        numbers = np.arange(len(ids))
    else:
        raise InputError(f"eligible has {len(values):,} flags, for {len(ids):,} users.")
    is_set = np.asarray(is_true("eligible", pa.array(values.astype("string"))))
    users = np.arange(len(ids))
    return np.isin(users, numbers[is_set]) & ~np.isin(users, numbers[~is_set])


def _refuse_row_labels(labels: pd.Index, ids: pd.Index) -> None:
    """Refuse an unnamed index of whole numbers, which may be a frame's row labels and not ids."""
    if labels.name is not None or not pd.api.types.is_integer_dtype(labels) or labels.equals(ids):
        return
    # If the users are also indexed by row labels, both have the same labels, in some order.
    if ids.name is None and len(labels) == len(ids) and ids.isin(labels).all():
        return
    raise InputError(
        "Can't tell whether the index of eligible holds ids or row labels. Name a column of "
        'users, or pass table.set_index("id")[column], or pass flags.to_numpy() in the order of '
        "users."
    )


def _differs(status: pd.Series) -> bool:
    """Tell whether a column has several values. All dates count as one value, NULL as another."""
    are_dates = not pd.api.types.is_numeric_dtype(present := status.dropna().infer_objects()) and (
        (times_of(present.astype(object)) != UNDATED).all()
    )
    return bool((status.isna() if are_dates else status).nunique(dropna=False) > 1)


def _pairs_frame(table: Any, name: str) -> pd.DataFrame:
    frame = pd.DataFrame(as_pandas(table))
    if {"user_id", "friend_id"} <= set(frame):  # then a column `id` only numbers the rows
        return frame.assign(id=frame["user_id"])
    if not set(PAIR) <= set(frame):
        raise InputError(
            f"{name} needs the columns id and friend_id. Its columns: {choices(frame.columns)}."
        )
    return frame


def _times(column: pd.Series) -> np.ndarray:
    times = times_of(column)
    unread = column[times == UNDATED].dropna()
    if len(unread := unread[unread.astype(str).str.strip() != ""]):
        raise InputError(
            f"created_at holds {unread.iloc[0]!r}, which is not a date such as 2026-01-31 or "
            "2026-01-31 23:59:00."
        )
    return times


def _numbers(column: pd.Series, ids: pd.Index, table: str) -> np.ndarray:
    """Find each value among the ids. As in a database, the user 7 may be listed as 7.0 or "7"."""
    if {str(column.dtype), str(ids.dtype)} <= {"int32", "int64"}:
        return ids.get_indexer(column)
    codes, values = pd.factorize(column)
    _refuse_rounded(values, f"The column {column.name!r} of {table}")
    are_numbers = ids.inferred_type in ("integer", "floating", "decimal")
    spell = _as_number if are_numbers else _as_text
    places = {spell(each): at for at, each in enumerate(ids)}
    found = [places.get(spell(each), NOBODY) for each in values]
    unknown = {_as_number(each): each for each in values[np.equal(found, NOBODY)].tolist()}
    if not are_numbers and any(not isinstance(each, str) for each in unknown.values()):
        for each in ids:
            if not isinstance(listed := unknown.get(_as_number(each), ""), str):
                raise InputError(
                    f"No user matches the number {listed!r} in {table}: the users' ids are text, "
                    f"such as {each!r}. Read the ids of both tables as text."
                )
    return np.append(found, NOBODY).astype(int)[codes]


def _refuse_rounded(values: pd.Index, where: str) -> None:
    if values.inferred_type not in ("floating", "mixed-integer-float", "mixed-integer", "mixed"):
        return
    exact = 2 ** (24 if str(values.dtype).lower() == "float32" else 53)
    for each in values:
        if isinstance(each, float | np.floating) and abs(float(each)) >= exact:
            raise InputError(
                f"{where} holds floats, which have rounded ids such as {each:.0f}. One blank cell "
                'makes pandas read them so. Read them with dtype=str or dtype="Int64".'
            )


def _entries(frame: pd.DataFrame, ids: pd.Index, table: str, times: np.ndarray | None) -> Entries:
    """Return a table's pairs as users' numbers. Refuse it if no pair has two of the users."""
    users, friends = (_numbers(frame[name], ids, table) for name in PAIR)
    rows = Entries(users, friends, times)
    if len(rows) and not rows.known.any():
        raise InputError(
            f"No pair of {table} has two of the users. Its first row is "
            f"{frame[PAIR].astype(object).iloc[0].tolist()}, and the index of users holds ids such "
            f"as {ids[:1].tolist()[0]!r}. Index the users by id, and spell the ids alike in both."
        )
    return rows


def _as_text(value: object) -> str:
    if isinstance(value, float | np.floating | Decimal) and value % 1 == 0:
        return str(int(value))
    return value.hex() if isinstance(value, bytes) else str(value)


def _as_number(value: object) -> int | str:
    numeral = _NUMERAL.fullmatch(text := _as_text(value))
    return int(numeral[1]) if numeral else text

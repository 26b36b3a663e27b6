"""Decide which of a table's columns are used, and how each is read as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from peakflow.core.limits import MAX_FEATURES
from peakflow.core.names import ID_NAME
from peakflow.errors import InputError, choices
from peakflow.friends.algorithm.features.conventions import (
    in_order,
    is_code_name,
    is_identifier,
    is_row_number,
    usual_order,
)

# A category keeps this many of its commonest levels, each of which costs an axis. If they cover
# under half the rows, the text is names or sentences. This many tags also fit a double's bits.
MOST_LEVELS = 50
# The code of a level that the column did not have when it was surveyed.
OTHER_LEVEL = -1.0


@dataclass(frozen=True)
class Contents:
    """Counts what a column holds. Blank text counts as missing."""

    present: int
    numbers: int = 0
    dates: int = 0
    varies: bool = True
    # The row count of each of the `MOST_LEVELS` commonest values or tags. Numbers may be omitted.
    levels: Mapping[str, int] = field(default_factory=dict)
    tags: int = 0  # the number of tags in all its lists
    whole_range: Sequence[float] = ()  # its least and its greatest number, if all are whole
    placeholders: int = 0  # texts such as "n/a", which stand for no value among numbers or dates
    decimal_mark: str = "."
    number_doubt: str | None = None  # why its texts cannot safely be read as numbers


@dataclass(frozen=True)
class Column:
    """Says how a column is read: as a number, an age in days, or a position among `levels`.

    A list of tags is read as one bit for each of the `levels`.
    """

    name: str
    kind: str | None = None  # None for a number whose kind is inferred from its values
    levels: list[str] = field(default_factory=list)
    weight: float | None = None  # None: the user gave none
    missing_codes: list[str] = field(default_factory=list)  # the values that mean "unknown"
    decimal_mark: str = "."  # of numbers that are written as text


# Stands in for the features of users who have none. It is 0 in every row.
NO_FEATURE = Column("", "constant")


def calendar_offsets(columns: Sequence[Column], day: date) -> np.ndarray:
    """Return what to subtract from each column so that a date has the same number on every day."""
    return np.array([day.toordinal() * (column.kind == "date") for column in columns], float)


def has_levels(codes: np.ndarray, kind: str | None, count: int) -> np.ndarray:
    """Mark which of a column's `count` levels each row has."""
    if kind == "tags":
        return (np.nan_to_num(codes).astype(np.int64)[:, None] >> np.arange(count)) & 1 == 1
    return codes[:, None] == np.arange(count)


def is_read_as_text(name: str, kind: str | None) -> bool:
    """Tell whether a column is read as levels even if numeric. `kind` is the user's choice."""
    return kind in ("category", "tags") or "<" in kind if kind else is_code_name(name)


def read_as(
    name: str, contents: Contents, kind: str | None = None, missing_codes: Sequence[str] = ()
) -> Column | str:
    """Return how to read a column, or why it is unusable. `kind` is the user's choice."""
    codes = {code.casefold() for code in missing_codes}
    counts = {text: rows for text, rows in contents.levels.items() if text.casefold() not in codes}
    declared = sum(contents.levels.values()) - sum(counts.values())
    if not (present := (contents.tags or contents.present) - declared):
        return "is empty"
    # Most values decide, so that a stray word is a missing number and not a level.
    half = max(present - contents.placeholders, 0) / 2
    if kind in (None, "date") and contents.dates > half:
        return Column(name, "date")
    if kind == "date":
        return "holds no dates such as 2026-01-31"
    if not is_read_as_text(name, kind):
        if contents.numbers > half:
            return contents.number_doubt or Column(name, kind, decimal_mark=contents.decimal_mark)
        if kind not in (None, "flag"):
            return "holds no numbers"
    if 2 * sum(counts.values()) <= present:
        return "has too many different values for a category"
    levels = sorted(counts)
    if contents.tags:
        return Column(name, "tags", levels)
    if kind and "<" in kind:
        order = in_order(levels, kind.split("<"))
        if unlisted := [repr(level) for level in levels if level not in order]:
            return f"holds {choices(unlisted)}, which its order in column_kinds ({kind}) lacks"
        return Column(name, "ordered", order)
    if len(levels) <= 2:
        return Column(name, "flag", levels)
    if kind is None and len(levels) == present:
        return "is different text in every row"
    order = [] if kind else usual_order(levels)
    return Column(name, "ordered" if order else "category", order or levels)


def why_no_feature(
    name: str, contents: Contents, scale: str, missing_codes: Sequence[str] = ()
) -> str | None:
    """Return why `*` leaves a column out, or None. `contents` may count only some of its rows."""
    if isinstance(column := read_as(name, contents, None, missing_codes), str):
        return column
    if ID_NAME.search(name):
        return "is named as a key"
    if not column.kind and contents.whole_range:
        low, high = contents.whole_range
        if is_row_number(name, low, high, contents.present):
            return "holds row numbers"
        if is_identifier(name, high):
            return "holds phone or account numbers"
    return "holds no numbers, and needs scale=auto" if column.kind and scale != "auto" else None


def unusable_column(setting: str, name: str, reason: str) -> InputError:
    return InputError(f"The column {name!r} {reason}. Leave it out of {setting}, or correct that.")


def choose_columns(
    table: Mapping[str, Contents],
    kinds: Mapping[str, str],
    weights: Mapping[str, float],
    missing_codes: Mapping[str, list[str]],
    named_in: str | None,
    scale: str = "auto",
) -> tuple[list[Column], dict[str, str]]:
    """Return the columns to use, and the reason for each that is left out.

    If the user named the columns in a setting, none is left out, and an unusable one is refused.
    """
    columns, left_out = [], {}
    any_varies = any(contents.varies for contents in table.values())
    for name, contents in table.items():
        codes = missing_codes.get(name, [])
        insisted = named_in or name in kinds or name in weights
        if not insisted and (reason := why_no_feature(name, contents, scale, codes)):
            left_out[name] = reason
        elif not insisted and any_varies and not contents.varies:
            left_out[name] = "has one value"
        elif isinstance(column := read_as(name, contents, kinds.get(name), codes), str):
            raise unusable_column(named_in or "feature_columns", name, column)
        else:
            columns.append(replace(column, weight=weights.get(name), missing_codes=codes))
    return columns, left_out


def plain_numbers(names: Sequence[str], missing_codes: Mapping[str, list[str]]) -> list[Column]:
    """Return these columns as the scales other than `auto` read them."""
    return [Column(name, missing_codes=missing_codes.get(name, [])) for name in names]


def check_count(columns: Sequence[Column], left_out: Mapping[str, str]) -> None:
    """Refuse a table with no feature column, or with too many."""
    if not columns:
        reasons = choices(f"{name} {reason}" for name, reason in left_out.items())
        raise InputError(f"No column is usable as a feature: {reasons or 'there is only the id'}.")
    if len(columns) > MAX_FEATURES:
        raise InputError(
            f"{len(columns)} columns are usable, and the limit is {MAX_FEATURES}. "
            "Name those to use in feature_columns."
        )

"""Decide which of a table's columns are used, and how each is read as numbers.

Spark and pandas each count the `Contents` of the columns. What follows from them is decided here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from peakflow.core.limits import MAX_FEATURES
from peakflow.core.names import ID_NAME
from peakflow.errors import InputError, choices

# A category keeps its commonest levels, each of which costs an axis. If they cover under half the
# rows, the text is names or sentences.
MOST_LEVELS = 50
# The text that counts as a number, and as a date. Spark and Python read both patterns alike.
NUMBER_PATTERN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
DATE_PATTERN = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T].*)?$"
# The code of a level that the column did not have when it was surveyed.
OTHER_LEVEL = -1.0


@dataclass(frozen=True)
class Contents:
    """What a column holds. Blank text counts as missing."""

    present: int
    numbers: int = 0
    dates: int = 0
    varies: bool = True
    # The rows of each of its `MOST_LEVELS` commonest values. Numbers need not be listed.
    levels: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Column:
    """A column as it is read: as a number, as an age in days, or as a place among `levels`."""

    name: str
    kind: str | None = None  # None: a number, whose kind its values will tell
    levels: list[str] = field(default_factory=list)
    weight: float | None = None  # None: the user gave none


def read_as(name: str, contents: Contents, kind: str | None = None) -> Column | str:
    """Return how to read a column, or why it is unusable. `kind` is the user's choice."""
    if not contents.present:
        return "is empty"
    # Most values decide, so that a stray "n/a" is a missing number and not a level.
    if kind in (None, "date") and 2 * contents.dates > contents.present:
        return Column(name, "date")
    if kind == "date":
        return "holds no dates such as 2026-01-31"
    if kind != "category" and 2 * contents.numbers > contents.present:
        return Column(name, kind)
    if kind not in (None, "category", "flag"):
        return "holds no numbers"
    if 2 * sum(contents.levels.values()) <= contents.present:
        return "has too many different values for a category"
    if kind is None and len(contents.levels) == contents.present > 2:
        return "is different text in every row"
    levels = sorted(contents.levels)
    return Column(name, "category" if len(levels) > 2 else "flag", levels)


def unusable_column(setting: str, name: str, reason: str) -> InputError:
    return InputError(f"The column {name!r} {reason}. Leave it out of {setting}.")


def choose_columns(
    table: Mapping[str, Contents],
    kinds: Mapping[str, str],
    weights: Mapping[str, float],
    named_in: str | None,
) -> tuple[list[Column], dict[str, str]]:
    """Return the columns to use, and the reason for each that is left out.

    If the user named the columns in a setting, none is left out, and an unusable one is refused.
    """
    columns, left_out = [], {}
    any_varies = any(contents.varies for contents in table.values())
    for name, contents in table.items():
        column = read_as(name, contents, kinds.get(name))
        insisted = named_in or name in kinds or name in weights
        if isinstance(column, str):
            if insisted:
                raise unusable_column(named_in or "feature_columns", name, column)
            left_out[name] = column
        elif not insisted and ID_NAME.search(name):
            left_out[name] = "is named as a key"
        elif not insisted and any_varies and not contents.varies:
            left_out[name] = "has one value"
        else:
            columns.append(Column(name, column.kind, column.levels, weights.get(name)))
    if not columns:
        reasons = choices(f"{name} {reason}" for name, reason in left_out.items())
        raise InputError(f"No column is usable as a feature: {reasons or 'there is only the id'}.")
    if len(columns) > MAX_FEATURES:
        raise InputError(
            f"{len(columns)} columns are usable, and the limit is {MAX_FEATURES}. "
            "Name those to use in feature_columns."
        )
    return columns, left_out


def numbers_only(table: Mapping[str, Contents]) -> tuple[list[Column], dict[str, str]]:
    """Do as `choose_columns` does with all columns, for a scale that takes only numbers."""
    columns, left_out = choose_columns(table, {}, {}, None)
    others = {each.name: "holds no numbers, and needs scale=auto" for each in columns if each.kind}
    if len(others) == len(columns):
        raise InputError("No feature column holds numbers. Use scale=auto.")
    return [each for each in columns if not each.kind], left_out | others

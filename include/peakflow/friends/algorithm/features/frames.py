"""Read a data frame's columns as numbers, as `jobs/features.py` reads a table's."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
from pandas.api import types

from peakflow.friends.algorithm.features.columns import (
    MOST_LEVELS,
    OTHER_LEVEL,
    Column,
    Contents,
    holds_tags,
    is_read_as_text,
)
from peakflow.friends.algorithm.features.conventions import (
    DATE_PATTERN,
    DAY_NUMBER_PATTERN,
    LIST_PATTERN,
    NUMBER_PATTERN,
    TAG_PATTERN,
    is_day_number,
)


def contents_of(column: pd.Series, kind: str | None = None) -> Contents:
    """Count what a named column holds. `kind` is the user's choice."""
    if _is_duration(column):
        return replace(_numbers(as_floats(column)), dates=0, whole_range=())
    is_numeric = types.is_numeric_dtype(column) or types.infer_dtype(column) == "boolean"
    if is_numeric and not is_read_as_text(str(column.name), kind):
        return _numbers(as_floats(column))
    text = _as_text(column).dropna()
    counts = text.value_counts()
    texts = counts.index.astype(str)
    if holds_tags(len(text), counts[texts.str.match(LIST_PATTERN)].sum(), kind):
        tags = _tags(text).explode().value_counts()
        return Contents(len(text), 0, 0, len(counts) > 1, _commonest(tags), int(tags.sum()))
    numeric = counts[texts.str.match(NUMBER_PATTERN)]
    numbers = _numbers(pd.Series(numeric.index.astype(float).repeat(numeric)))
    return replace(
        numbers,
        present=len(text),
        dates=numbers.dates + int(counts[texts.str.match(DATE_PATTERN)].sum()),
        varies=len(counts) > 1,
        levels=_commonest(counts),
    )


def declared_order(column: pd.Series) -> str | None:
    """Spell an ordered category's levels as `column_kinds` takes them."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        levels = _as_text(column.cat.categories.to_series()).dropna()
        if 2 < len(levels) <= MOST_LEVELS:
            return "<".join(level.replace("<", "") for level in levels)
    return None


def read_column(column: pd.Series, reading: Column, day: date) -> np.ndarray:
    """Return the column's numbers, with NaN for what is missing or cannot be read."""
    if reading.kind != "date" and not reading.levels:
        return as_floats(column).to_numpy()
    text, places = _as_text(column), {level: at for at, level in enumerate(reading.levels)}
    if reading.kind == "date":
        dashed = text.str.replace(DAY_NUMBER_PATTERN, r"\1-\2-\3", regex=True).str[:10]
        days = pd.to_datetime(dashed, format="%Y-%m-%d", errors="coerce")
        return (np.datetime64(day) - days.to_numpy("datetime64[D]")) / np.timedelta64(1, "D")
    if reading.kind == "tags":
        bits = (sum(1 << places[t] for t in tags if t in places) for tags in _tags(text.fillna("")))
        return np.where(text.isna(), np.nan, np.fromiter(bits, float))
    return np.where(text.isna(), np.nan, text.map(places).astype(float).fillna(OTHER_LEVEL))


def as_floats(column: pd.Series) -> pd.Series:
    """Convert a column to floats, with NaN for what is missing or not a number."""
    # `to_numeric` reads dates only as NumPy's types, and turns NaT into the least 64-bit integer.
    column = pd.Series(column.to_numpy(), column.index)
    return pd.to_numeric(column, errors="coerce").astype(float).mask(column.isna())


def _numbers(numbers: pd.Series) -> Contents:
    numbers = numbers.dropna()
    low, high = float(numbers.min()), float(numbers.max())
    return Contents(
        present=len(numbers),
        numbers=len(numbers),
        dates=int(is_day_number(numbers).sum()),
        varies=low < high,
        whole_range=(low, high) if len(numbers) and (numbers % 1 == 0).all() else (),
    )


def _commonest(counts: pd.Series) -> dict[str, int]:
    return counts.sort_index().sort_values(ascending=False, kind="stable")[:MOST_LEVELS].to_dict()


def _tags(text: pd.Series) -> pd.Series:
    return text.str.findall(TAG_PATTERN).map(set)


def _is_duration(column: pd.Series) -> bool:
    return types.infer_dtype(column) in ("timedelta", "timedelta64")


def _as_text(column: pd.Series) -> pd.Series:
    """Spell the values, with None for a blank. A whole number has no `.0`."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert("UTC")
    text = column.astype(object).map(_spell).astype(object).str.strip(" ")
    text = text.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)
    return text.where(column.notna() & (text != ""), None)


def _spell(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return f"[{', '.join(map(str, value))}]"
    return str(value)

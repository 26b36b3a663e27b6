"""Read a table's columns as numbers: an estimator's whole frame, or a job's batches."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
from pandas.api import types

from peakflow.friends.algorithm.features.columns import MOST_LEVELS, OTHER_LEVEL, Column
from peakflow.friends.algorithm.features.conventions import DAY_NUMBER_PATTERN, TAG_PATTERN
from peakflow.friends.algorithm.features.scaling import largest_usable, values_needed


def usable_values(values: np.ndarray, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers with NaN for each unusable one, and mark the rows that have enough."""
    present = np.abs(values) <= largest_usable(scale)
    enough = present.sum(axis=1) >= values_needed(scale, values.shape[1])
    return np.where(present, values, np.nan), enough


def read_columns(table: Sequence[pd.Series], columns: Sequence[Column], day: date) -> np.ndarray:
    """Return the columns' numbers, with NaN for what is missing or cannot be read."""
    return np.column_stack([_read(*each, day) for each in zip(table, columns, strict=True)])


def declared_order(column: pd.Series) -> str | None:
    """Spell an ordered category's levels as `column_kinds` takes them."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        _, levels = as_texts(column.cat.categories.to_series())
        if 2 < len(levels) <= MOST_LEVELS:
            return "<".join(level.replace("<", "") for level in levels)
    return None


def as_floats(column: pd.Series) -> np.ndarray:
    """Convert a column to floats, with NaN for what is missing or not a number."""
    if types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    # `to_numeric` reads dates only as NumPy's types, and turns NaT into the least 64-bit integer.
    column = pd.Series(column.to_numpy())
    return pd.to_numeric(column, errors="coerce").astype(float).mask(column.isna()).to_numpy()


def as_texts(column: pd.Series, as_days: bool = False) -> tuple[np.ndarray, pd.Series]:
    """Return each row's place among the distinct texts, or -1 for a blank, and those texts.

    A whole number has no `.0`. With `as_days`, timestamps lose their time of day.
    """
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert("UTC")
    if as_days and types.is_datetime64_any_dtype(column):
        column = column.dt.floor("D")
    if column.dtype == object and types.infer_dtype(column) not in ("string", "date"):
        column = column.map(_spell, na_action="ignore")  # a list has no hash
    rows, values = pd.factorize(column)
    texts = pd.Series(map(_spell, values.tolist()), dtype=object).str.strip(" ")
    texts = texts.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)
    places, distinct = pd.factorize(texts.where(texts != ""))
    return np.append(places, -1)[rows], pd.Series(distinct, dtype=object)


def tags_of(texts: pd.Series) -> pd.Series:
    return texts.str.findall(TAG_PATTERN).map(set)


def _read(column: pd.Series, reading: Column, day: date) -> np.ndarray:
    if reading.kind != "date" and not reading.levels:
        return as_floats(column)
    rows, texts = as_texts(column, as_days=reading.kind == "date")
    places = {level: at for at, level in enumerate(reading.levels)}
    if reading.kind == "date":
        dashed = texts.str.replace(DAY_NUMBER_PATTERN, r"\1-\2-\3", regex=True).str[:10]
        days = pd.to_datetime(dashed, format="%Y-%m-%d", errors="coerce")
        numbers = (np.datetime64(day) - days.to_numpy("datetime64[D]")) / np.timedelta64(1, "D")
    elif reading.kind == "tags":
        numbers = [sum(1 << places[t] for t in tags if t in places) for tags in tags_of(texts)]
    else:
        numbers = [places.get(text, OTHER_LEVEL) for text in texts]
    return np.append(numbers, np.nan)[rows]


def _spell(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return f"[{', '.join(map(str, value))}]"
    if isinstance(value, bytes):
        return value.hex().upper()
    return str(value).lower() if isinstance(value, bool) else str(value)

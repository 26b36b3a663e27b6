"""Read a data frame's columns as numbers, as `jobs/features.py` reads a table's."""

from datetime import date

import numpy as np
import pandas as pd
from pandas.api import types

from peakflow.friends.algorithm.features.columns import (
    DATE_PATTERN,
    MOST_LEVELS,
    NUMBER_PATTERN,
    OTHER_LEVEL,
    Column,
    Contents,
)


def contents_of(column: pd.Series, kind: str | None = None) -> Contents:
    if _is_numeric(column) and kind != "category":
        numbers = as_floats(column).dropna()
        return Contents(len(numbers), len(numbers), varies=numbers.min() != numbers.max())
    counts = (
        _as_text(column).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    texts = counts.index.astype(str)
    return Contents(
        present=int(counts.sum()),
        numbers=int(counts[texts.str.match(NUMBER_PATTERN)].sum()),
        dates=int(counts[texts.str.match(DATE_PATTERN)].sum()),
        varies=len(counts) > 1,
        levels=counts.iloc[:MOST_LEVELS].to_dict(),
    )


def read_column(column: pd.Series, reading: Column, day: date) -> np.ndarray:
    """Return the column's numbers, with NaN for what is missing or cannot be read."""
    if reading.kind == "date":
        days = pd.to_datetime(_as_text(column).str[:10], format="%Y-%m-%d", errors="coerce")
        return (np.datetime64(day) - days.to_numpy("datetime64[D]")) / np.timedelta64(1, "D")
    if reading.levels:
        text = _as_text(column)
        codes = text.map({level: float(at) for at, level in enumerate(reading.levels)})
        return np.where(text.isna(), np.nan, codes.astype(float).fillna(OTHER_LEVEL))
    return as_floats(column).to_numpy()


def as_floats(column: pd.Series) -> pd.Series:
    """Convert a column to floats, with NaN for what is missing or not a number."""
    # `to_numeric` reads dates only as NumPy's types, and turns NaT into the least 64-bit integer.
    column = pd.Series(column.to_numpy(), column.index)
    return pd.to_numeric(column, errors="coerce").astype(float).mask(column.isna())


def _is_numeric(column: pd.Series) -> bool:
    numeric = {"boolean", "timedelta", "timedelta64"}
    return types.is_numeric_dtype(column) or types.infer_dtype(column) in numeric


def _as_text(column: pd.Series) -> pd.Series:
    """Spell the values, with None for a blank. A whole number has no `.0`."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert("UTC")
    text = column.astype(object).map(str).astype(object).str.strip(" ")
    text = text.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)
    return text.where(column.notna() & (text != ""), None)

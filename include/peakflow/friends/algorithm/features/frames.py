"""Read a table's columns as numbers: an estimator's whole frame, or a job's batches."""

from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from peakflow.friends.algorithm.features.columns import MOST_LEVELS, OTHER_LEVEL, Column
from peakflow.friends.algorithm.features.conventions import DAY_NUMBER_PATTERN, TAG_PATTERN
from peakflow.friends.algorithm.features.scaling import largest_usable, values_needed
from peakflow.intake.numbers import standardize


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


def parse_numbers(texts: pa.Array, decimal_mark: str) -> np.ndarray:
    """Read texts such as `$4,120.50` as `peakflow load` does, with NaN for any other text."""
    return standardize(texts, decimal_mark).cast(pa.float64()).to_numpy(zero_copy_only=False)


def as_floats(column: pd.Series, decimal_mark: str = ".") -> np.ndarray:
    """Convert a column to floats, with NaN for what is missing or not a number."""
    if types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    # `to_numeric` reads dates only as NumPy's types, and turns NaT into the least 64-bit integer.
    column = pd.Series(column.to_numpy())
    numbers = np.array(pd.to_numeric(column, errors="coerce").astype(float).mask(column.isna()))
    unread = np.isnan(numbers) | (decimal_mark != ".")
    rows, texts = as_texts(column[unread])
    parsed = parse_numbers(pa.array(texts, pa.string()), decimal_mark)
    numbers[unread] = np.append(parsed, np.nan)[rows]
    return numbers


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


def level_places(levels: Sequence[str], texts: Iterable[str]) -> list[float]:
    """Return each text's place among the levels, whatever its case, or `OTHER_LEVEL`."""
    places = {level.casefold(): at for at, level in enumerate(levels)}
    places |= {level: at for at, level in enumerate(levels)}
    return [places.get(text, places.get(text.casefold(), OTHER_LEVEL)) for text in texts]


def _read(column: pd.Series, reading: Column, day: date) -> np.ndarray:
    if reading.levels:
        return _read_levels(column, reading)

    def read(each: pd.Series) -> np.ndarray:
        return _ages(each, day) if reading.kind == "date" else as_floats(each, reading.decimal_mark)

    values = read(column)
    if not reading.missing_codes:
        return values
    # The codes are read as the values are, so that 999 also stands for 999.0.
    codes = read(pd.Series(reading.missing_codes, dtype=object))
    return np.where(np.isin(values, codes), np.nan, values)


def _ages(column: pd.Series, day: date) -> np.ndarray:
    rows, texts = as_texts(column, as_days=True)
    dashed = texts.str.replace(DAY_NUMBER_PATTERN, r"\1-\2-\3", regex=True).str[:10]
    days = pd.to_datetime(dashed, format="%Y-%m-%d", errors="coerce")
    ages = (np.datetime64(day) - days.to_numpy("datetime64[D]")) / np.timedelta64(1, "D")
    return np.append(ages, np.nan)[rows]


def _read_levels(column: pd.Series, reading: Column) -> np.ndarray:
    rows, texts = as_texts(column)
    if reading.kind == "tags":
        lists = tags_of(texts)
        tags = list(set().union(*lists))
        places = dict(zip(tags, level_places(reading.levels, tags), strict=True))
        bits = ({places[tag] for tag in each} - {OTHER_LEVEL} for each in lists)
        numbers = np.array([sum(2**bit for bit in each) for each in bits], float)
    else:
        numbers = np.array(level_places(reading.levels, texts), float)
    if reading.kind == "ordered":
        numbers[numbers == OTHER_LEVEL] = np.nan  # it has no place in the order
    numbers[np.not_equal(level_places(reading.missing_codes, texts), OTHER_LEVEL)] = np.nan
    return np.append(numbers, np.nan)[rows]


def _spell(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return f"[{', '.join(map(str, value))}]"
    if isinstance(value, bytes):
        return value.hex().upper()
    return str(value).lower() if isinstance(value, bool) else str(value)

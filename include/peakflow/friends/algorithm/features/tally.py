"""Count what a column holds, in parts that add up to its `Contents`."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas.api import types

from peakflow.friends.algorithm.features.columns import MOST_LEVELS, Contents, is_read_as_text
from peakflow.friends.algorithm.features.conventions import (
    DATE_PATTERN,
    LIST_PATTERN,
    NUMBER_PATTERN,
    count_day_numbers,
)
from peakflow.friends.algorithm.features.frames import as_floats, as_texts, tags_of


@dataclass(frozen=True)
class ColumnTally:
    """Of some of a column's values. Tallies add up if no text or tag is counted in two of them."""

    present: int = 0
    numbers: int = 0
    dates: int = 0
    lists: int = 0
    tags: int = 0
    fractions: int = 0
    low: float = math.inf
    high: float = -math.inf
    commonest_texts: dict[str, int] = field(default_factory=dict)
    commonest_tags: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "ColumnTally":
        numbers = numbers[~np.isnan(numbers)]
        return cls(
            present=len(numbers),
            numbers=len(numbers),
            dates=count_day_numbers(numbers),
            fractions=int((np.isinf(numbers) | (numbers != numbers.round())).sum()),
            low=float(numbers.min(initial=math.inf)),
            high=float(numbers.max(initial=-math.inf)),
        )

    @classmethod
    def of_texts(cls, texts: pd.Series, tags: pd.Series) -> "ColumnTally":
        """From the rows of each text and of each tag, as `count_texts` gives them."""
        numeric = _matching(texts, NUMBER_PATTERN)
        numbers = cls.of_numbers(numeric.index.to_numpy(float).repeat(numeric))
        return replace(
            numbers,
            present=int(texts.sum()),
            dates=numbers.dates + int(_matching(texts, DATE_PATTERN).sum()),
            lists=int(_matching(texts, LIST_PATTERN).sum()),
            tags=int(tags.sum()),
            commonest_texts=_commonest(texts),
            commonest_tags=_commonest(tags),
        )

    def __add__(self, other: "ColumnTally") -> "ColumnTally":
        counts = ("present", "numbers", "dates", "lists", "tags", "fractions")
        return ColumnTally(
            **{name: getattr(self, name) + getattr(other, name) for name in counts},
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            commonest_texts=_commonest(pd.Series(self.commonest_texts | other.commonest_texts)),
            commonest_tags=_commonest(pd.Series(self.commonest_tags | other.commonest_tags)),
        )

    def contents(self, kind: str | None) -> Contents:
        """`kind` is the user's choice."""
        varies = len(self.commonest_texts) > 1 or self.low < self.high
        if kind == "tags" if kind else 2 * self.lists > self.present:
            return Contents(self.present, 0, 0, varies, self.commonest_tags, self.tags)
        whole = (self.low, self.high) if self.numbers and not self.fractions else ()
        levels = self.commonest_texts
        return Contents(self.present, self.numbers, self.dates, varies, levels, whole_range=whole)


def contents_of(column: pd.Series, kind: str | None = None) -> Contents:
    """Count what a whole named column holds. `kind` is the user's choice."""
    if types.infer_dtype(column) in ("timedelta", "timedelta64"):
        return replace(
            ColumnTally.of_numbers(as_floats(column)).contents(None), dates=0, whole_range=()
        )
    if holds_numbers(column, kind):
        return ColumnTally.of_numbers(as_floats(column)).contents(kind)
    return ColumnTally.of_texts(*count_texts(column, kind)).contents(kind)


def holds_numbers(column: pd.Series, kind: str | None) -> bool:
    is_numeric = types.is_numeric_dtype(column) or types.infer_dtype(column) == "boolean"
    return is_numeric and not is_read_as_text(str(column.name), kind)


def count_texts(column: pd.Series, kind: str | None) -> tuple[pd.Series, pd.Series]:
    """Count the rows of each text, and of each tag in the texts that are lists."""
    rows, distinct = as_texts(column, as_days=kind in (None, "date"))
    texts = pd.Series(np.bincount(rows[rows >= 0]), pd.Index(distinct, object))
    lists = texts if kind == "tags" else _matching(texts, LIST_PATTERN)
    tags = tags_of(lists.index.to_series()).explode().dropna()
    return texts, lists[tags.index].groupby(tags.to_numpy(object)).sum()


def _matching(counts: pd.Series, pattern: str) -> pd.Series:
    return counts[counts.index.astype(str).str.match(pattern)]


def _commonest(counts: pd.Series) -> dict[str, int]:
    return counts.sort_index().sort_values(ascending=False, kind="stable")[:MOST_LEVELS].to_dict()

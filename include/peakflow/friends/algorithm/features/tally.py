"""Count what a column holds, in parts that add up to its `Contents`."""

import math
from collections import Counter
from dataclasses import dataclass, field, fields, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from peakflow.errors import choices
from peakflow.friends.algorithm.features.columns import MOST_LEVELS, Contents, is_read_as_text
from peakflow.friends.algorithm.features.conventions import (
    DATE_PATTERN,
    LIST_PATTERN,
    count_day_numbers,
)
from peakflow.friends.algorithm.features.frames import as_floats, as_texts, parse_numbers, tags_of
from peakflow.intake.numbers import MISSING, matching, units


@dataclass(frozen=True)
class ColumnTally:
    """Counts part of a column's values. Two tallies can be added if they share no text or tag."""

    present: int = 0
    numbers: int = 0
    comma_numbers: int = 0  # texts that are numbers if the comma is the decimal mark
    ambiguous: int = 0  # texts with a comma that are numbers with either mark, such as 1,234
    placeholders: int = 0
    units: frozenset[str] = frozenset()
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
        """Tally the rows of each text and of each tag, as `count_texts` gives them."""
        cells, rows = pa.array(texts.index, pa.string()), texts.to_numpy(int)
        with_point, with_comma = (parse_numbers(cells, mark) for mark in ".,")
        has_point, has_comma = ~np.isnan(with_point), ~np.isnan(with_comma)
        numbers = cls.of_numbers(np.where(has_point, with_point, with_comma).repeat(rows))
        return replace(
            numbers,
            present=int(rows.sum()),
            numbers=int(rows @ has_point),
            comma_numbers=int(rows @ has_comma),
            ambiguous=int(_matching(texts[has_point & has_comma], ".*,").sum()),
            placeholders=int(rows @ np.asarray(matching(cells, MISSING).is_valid())),
            units=frozenset(units(cells.filter(has_point | has_comma))),
            dates=numbers.dates + int(_matching(texts, DATE_PATTERN).sum()),
            lists=int(_matching(texts, LIST_PATTERN).sum()),
            tags=int(tags.sum()),
            commonest_texts=_commonest(texts),
            commonest_tags=_commonest(tags),
        )

    def __add__(self, other: "ColumnTally") -> "ColumnTally":
        counts = [each.name for each in fields(self) if each.type is int]
        return ColumnTally(
            **{name: getattr(self, name) + getattr(other, name) for name in counts},
            units=self.units | other.units,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            commonest_texts=_commonest(pd.Series(self.commonest_texts | other.commonest_texts)),
            commonest_tags=_commonest(pd.Series(self.commonest_tags | other.commonest_tags)),
        )

    def contents(self, kind: str | None) -> Contents:
        """Return what the whole column holds. `kind` is the user's choice."""
        levels = _without_case(self.commonest_texts)
        varies = len(levels) > 1 or self.low < self.high
        if kind == "tags" if kind else 2 * self.lists > self.present:
            tags = _without_case(self.commonest_tags)
            return Contents(self.present, varies=varies, levels=tags, tags=self.tags)
        numbers = max(self.numbers, self.comma_numbers)
        return Contents(
            self.present,
            numbers,
            self.dates,
            varies,
            levels,
            whole_range=(self.low, self.high) if numbers and not self.fractions else (),
            placeholders=self.placeholders,
            decimal_mark="," if self.comma_numbers > self.numbers else ".",
            number_doubt=self._number_doubt(),
        )

    def _number_doubt(self) -> str | None:
        if len(self.units) > 1:
            return f"mixes {choices(sorted(self.units))}"
        if self.ambiguous and self.numbers == self.comma_numbers:
            return "has numbers such as 1,234, whose comma may mark decimals or thousands"
        return None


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


def _without_case(counts: dict[str, int]) -> dict[str, int]:
    """Count texts that differ only in case under the first spelling, which is the commonest."""
    spellings: dict[str, str] = {}
    merged = Counter[str]()
    for text, rows in counts.items():
        merged[spellings.setdefault(text.casefold(), text)] += rows
    return dict(merged)


def _commonest(counts: pd.Series) -> dict[str, int]:
    return counts.sort_index().sort_values(ascending=False, kind="stable")[:MOST_LEVELS].to_dict()

"""Name each group by the few traits that set it apart, such as "high balance, no purchases"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.features.columns import Column, has_levels
from peakflow.friends.algorithm.features.kinds import CODE_STEPS

# A name has this many traits, and one more where two groups would have the same name.
_TRAITS = 2
# A trait holds for at least this share of the group.
_TYPICAL = 0.7
# It tells at least this share of the remaining rivals from the group. Less makes longer names.
_TELLING = 0.2
# A column's name is cut here, so that a group's name fits a line.
_LONGEST_WORDS = 40
# A value is named if this share of the rows has it, or if it is a code.
_COMMON = 0.2
_YES, _NO = {"yes", "true", "y", "t"}, {"no", "false", "n", "f"}
# As shares of the rows from either end: how far "low" and "high" may reach, how far "very low" and
# "very high" do, and where "medium" begins.
_ENDS, _FAR_END, _MIDDLE = (0.5, 0.35), 0.1, 0.25


@dataclass(frozen=True)
class _Trait:
    column: str
    text: str
    holds: np.ndarray


def name_groups(
    columns: Sequence[Column], values: np.ndarray, weights: np.ndarray, labels: np.ndarray
) -> list[str]:
    """Return a different name for each group of these weighted rows."""
    if not labels.any():
        return ["everyone"]
    traits = [
        trait
        for column, each in zip(columns, values.T, strict=True)
        for trait in _traits(column, each, weights)
    ]
    holds = np.array([trait.holds for trait in traits], dtype=float).reshape(-1, len(labels))
    lists = [_telling(traits, holds, weights, labels == group) for group in range(labels.max() + 1)]
    short = Counter(frozenset(each[:_TRAITS]) for each in lists)
    names, seen = [], Counter[frozenset[str]]()
    for each in lists:
        chosen = each if short[frozenset(each[:_TRAITS])] > 1 else each[:_TRAITS]
        seen[same := frozenset(chosen)] += 1
        names.append((", ".join(chosen) or "mixed") + (f" ({seen[same]})" * (seen[same] > 1)))
    return names


def _telling(
    traits: list[_Trait], holds: np.ndarray, weights: np.ndarray, inside: np.ndarray
) -> list[str]:
    """Pick traits one by one, each to rule out most of the other rows that still fit."""
    own = holds[:, inside] @ weights[inside] / weights[inside].sum()
    rivals, free = weights * ~inside, own >= _TYPICAL
    chosen: list[str] = []
    while len(chosen) <= _TRAITS and free.any():
        # All other rows count a little, so that a second trait is found when no rival is left.
        others = rivals + weights * ~inside / 100
        gain = np.where(free, own - holds @ others / others.sum(), 0).round(3)
        if gain.max() < _TELLING:
            break
        best = traits[gain.argmax()]
        chosen.append(best.text)
        rivals = rivals * best.holds
        free &= [trait.column != best.column for trait in traits]
        free &= (holds != best.holds).any(axis=1)
    return chosen


def _traits(column: Column, values: np.ndarray, weights: np.ndarray) -> Iterator[_Trait]:
    words = _words(column.name)
    present = ~np.isnan(values)
    steps, step = np.unique(values, return_inverse=True)
    steps = steps[~np.isnan(steps)]
    has = has_levels(values, column.kind, len(column.levels))
    if column.kind == "tags":
        yield from _tastes(column, has, weights)
    for level, holds in zip(column.levels, has.T, strict=True):
        yield _Trait(column.name, _level_text(words, level), holds)
    if column.levels and column.kind != "ordered":
        return
    if steps.tolist() == [0, 1] and not column.levels:
        yield _Trait(column.name, words, values == 1)
        yield _Trait(column.name, f"not {words}", values == 0)
    elif len(steps) > 1:
        shares = np.bincount(step, weights * present)[: len(steps)] / weights[present].sum()
        is_date = column.kind == "date"
        is_code = len(steps) <= CODE_STEPS
        for value in [] if is_date or column.levels else steps[(shares > _COMMON) | is_code]:
            text = f"{words} {value:g}" if value else f"no {words}"
            yield _Trait(column.name, text, values == value)
        if is_code and not is_date:
            return
        # Where most rows have none, one is not many.
        if steps[0] == 0 and not (is_date or column.levels) and shares[0] > _COMMON:
            yield _Trait(column.name, f"some {words}", values > 0)
            shares[0] = 0
        rank = np.append((np.cumsum(shares) - shares / 2) / shares.sum(), np.nan)[step]
        low, medium, high = "low", "medium", "high"
        if is_date:
            low, high = "recent", "old"
        elif words.endswith("s") and not (steps % 1).any():
            low, medium, high = "few", "middling", "many"
        for degree, end in [*(("", end) for end in _ENDS), ("very ", _FAR_END)]:
            yield _Trait(column.name, f"{degree}{low} {words}", rank < end)
            yield _Trait(column.name, f"{degree}{high} {words}", rank >= 1 - end)
        yield _Trait(column.name, f"{medium} {words}", (rank >= _MIDDLE) & (rank < 1 - _MIDDLE))


def _tastes(column: Column, has: np.ndarray, weights: np.ndarray) -> Iterator[_Trait]:
    """Few tags are true of most of a group, so offer each with the two that most go with it."""
    together = (has.T * weights) @ has
    for tags in np.argsort(-together, axis=1, kind="stable")[:, : _TRAITS + 1]:
        listed = " or ".join(column.levels[at] for at in sorted(tags))
        yield _Trait(
            column.name, _level_text(_words(column.name), listed), has[:, tags].sum(axis=1) > 0
        )


def _level_text(words: str, level: str) -> str:
    if level.lower() in _YES:
        return words
    return f"no {words}" if level.lower() in _NO else f"{words}: {level[:_LONGEST_WORDS]}"


def _words(name: str) -> str:
    """Spell `CASH_ADVANCE` and `cashAdvance` as "cash advance"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name)
    return " ".join(spaced.lower().split())[:_LONGEST_WORDS] or name

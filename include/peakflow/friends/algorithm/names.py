"""Name each group by ranges that hold for its members, as "3+ orders, last order within 60 days".

A name is a short rule, learnt by sequential covering: each condition is the one that rules out most
of the other groups' rows, while the whole rule still holds for nine in ten of the members.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.features.columns import Column, has_levels
from peakflow.friends.algorithm.features.sampling import take_sample

# A name speaks of at most this many columns, and lists at most this many levels of one.
_MOST_PARTS = 3
# A name must hold for this share of a group's landmarks, so as to hold for nine in ten members.
_COVERAGE = 0.92
# A bound is tried where it leaves out these shares of the members.
_TAILS = np.linspace(0, 1 - _COVERAGE, 5)
# A further condition must rule out this share of the other rows. Less makes longer names.
_LEAST_GAIN = 0.03
# The other groups' rows are judged on a sample of this size, which keeps many groups fast.
_OTHER_ROWS = 2000
# A column's name or a level is cut here, so that a group's name fits a line.
_LONGEST_WORDS = 40
_YES, _NO = {"yes", "true", "y", "t"}, {"no", "false", "n", "f"}


@dataclass(frozen=True)
class _Condition:
    """A statement about one column: a lower bound, an upper bound, or a finished `text`."""

    column: int
    holds: np.ndarray
    low: float | None = None
    high: float | None = None
    text: str | None = None


def name_groups(
    columns: Sequence[Column],
    values: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    centers: np.ndarray,
) -> list[str]:
    """Return a different name for each group of these weighted rows.

    Groups that no ranges tell apart are named after the rows at their `centers`.
    """
    if not labels.any():
        return ["everyone"]
    sample, sample_weights = take_sample(values, weights, _OTHER_ROWS)
    # Each group weighs the same, so that a name also sets its group apart from the small ones.
    sample_weights /= np.bincount(labels[sample], sample_weights)[labels[sample]]
    describers = [_Describer(at, column, values[:, at]) for at, column in enumerate(columns)]
    names = []
    for group in range(len(centers)):
        is_other, members = labels[sample] != group, np.flatnonzero(labels == group)
        rows = values[np.concatenate([members, sample[is_other]])]
        conditions = [
            condition
            for describer, column in zip(describers, rows.T, strict=True)
            for condition in describer.conditions(column, weights[members])
        ]
        rule = _learn_rule(conditions, weights[members], sample_weights[is_other])
        used = dict.fromkeys(condition.column for condition in rule)
        names.append(", ".join(describers[at].phrase(rule) for at in used))
    return _told_apart(names, describers, values[centers])


def _learn_rule(
    conditions: list[_Condition], members: np.ndarray, others: np.ndarray
) -> list[_Condition]:
    """Pick a rule's conditions greedily. Each `holds` lists the `members`, then the `others`."""
    members, others = members / members.sum(), others / others.sum()
    rule: list[_Condition] = []
    while conditions:
        holds = np.array([each.holds for each in conditions])
        own, theirs = holds[:, : len(members)], holds[:, len(members) :]
        coverage = own @ members
        # Losing a share of the members costs twice what ruling out that share of the others gains.
        gains = (~theirs @ others - 2 * (members.sum() - coverage)) * (coverage >= _COVERAGE)
        if gains.max() < _LEAST_GAIN:
            break
        best = int(gains.round(2).argmax())  # among near ties, the first is the simplest
        rule.append(conditions[best])
        members, others = members * own[best], others * theirs[best]
        used = {each.column for each in rule}
        conditions = [
            each
            for each in conditions
            if len(used | {each.column}) <= _MOST_PARTS and _can_join(each, rule[-1])
        ]
    return rule


def _can_join(one: _Condition, other: _Condition) -> bool:
    """Tell whether two conditions are on different columns, or are the two ends of one range."""
    if one.column != other.column:
        return True
    return not (one.text or other.text) and (one.low is None) != (other.low is None)


class _Describer:
    """Proposes conditions on one column, and puts them into words."""

    def __init__(self, at: int, column: Column, values: np.ndarray) -> None:
        self._at, self._column, self._words = at, column, _words(column.name)
        self._steps = np.unique(values[~np.isnan(values)])
        self._is_whole = not (self._steps % 1).any()

    def conditions(self, values: np.ndarray, weights: np.ndarray) -> Iterator[_Condition]:
        """Propose conditions for a group, whose members are the first rows and have `weights`."""
        at, words, column = self._at, self._words, self._column
        is_date = column.kind == "date"
        yield _Condition(
            at, np.isnan(values), text=f"no {words}" if is_date else f"{words} missing"
        )
        if column.levels:
            yield from self._level_conditions(values, weights)
        elif self._steps.tolist() == [0, 1] and not is_date:
            yield _Condition(at, values == 1, text=words)
            yield _Condition(at, values == 0, text=f"not {words}")
        elif (known := ~np.isnan(own := values[: len(weights)])).any():
            if self._steps[0] == 0 and not is_date:
                yield _Condition(at, values == 0, text=f"no {words}")
                yield _Condition(at, values > 0, text=f"some {words}")
            lows, highs = np.quantile(
                own[known], [_TAILS, 1 - _TAILS], weights=weights[known], method="inverted_cdf"
            )
            for low in self._rounded_down(lows):
                yield _Condition(at, values >= low, low=low)
            for negated in self._rounded_down(-highs):
                yield _Condition(at, values <= -negated, high=-negated)

    def phrase(self, rule: list[_Condition]) -> str:
        """Return what a rule says about this column."""
        own = [each for each in rule if each.column == self._at]
        if own[0].text:
            return own[0].text
        low = next((each.low for each in own if each.low is not None), None)
        high = next((each.high for each in own if each.high is not None), None)
        words, is_date = self._words, self._column.kind == "date"
        if high is None:
            span = f"{_number(low)}+"
        elif high == (self._steps[0] if low is None else low):
            span = _number(high)
        elif low is not None:
            span = f"{_number(low)} to {_number(high)}"
        elif is_date and self._steps[0] >= 0:
            return f"{words} within {_number(high)} days"
        else:
            span = f"up to {_number(high)}"
        if is_date:
            return f"{words} {span} days ago"
        is_count = self._is_whole and span != "1" and re.search("[^su]s$", words)
        return f"{span} {words}" if is_count else f"{words} {span}"

    def value(self, value: float) -> str:
        """Return the words for one row's value."""
        column = self._column
        if not column.levels:
            return f"{self._words} {'missing' if np.isnan(value) else _number(value)}"
        (has,) = has_levels(np.array([value]), column.kind, len(column.levels))
        return f"{self._words}: {' and '.join(np.array(column.levels)[has]) or 'other'}"

    def _level_conditions(self, values: np.ndarray, weights: np.ndarray) -> Iterator[_Condition]:
        """Propose the group's commonest level or tag, its two commonest, and so on."""
        levels = self._column.levels
        has = has_levels(values, self._column.kind, len(levels))
        commonest = np.argsort(-(weights @ has[: len(weights)]), kind="stable")
        answers = {level.lower() for level in levels}
        for count in range(1, min(_MOST_PARTS + 1, len(levels) + 1)):
            listed = np.sort(commonest[:count])
            level = " or ".join(levels[at][:_LONGEST_WORDS] for at in listed)
            text = f"{self._words}: {level}"
            # The level F means false only if another level is T or a yes, and not if it is M.
            if answers & _YES and level.lower() in _YES | _NO:
                text = self._words if level.lower() in _YES else f"no {self._words}"
            yield _Condition(self._at, has[:, listed].sum(axis=1) > 0, text=text)

    def _rounded_down(self, bounds: np.ndarray) -> list[float]:
        """Round the bounds down to one digit and to two, or finer if the column is narrow."""
        sizes = np.minimum(np.abs(bounds), np.ptp(self._steps))
        units = 10 ** (np.floor(np.log10(np.where(sizes > 0, sizes, 1))) - [[0], [1]])
        units = units.clip(min=float(self._is_whole))
        rounded = (np.floor(bounds / units) * units).ravel()
        return list(dict.fromkeys(float(f"{each:.12g}") for each in rounded))


def _told_apart(names: list[str], describers: list[_Describer], centers: np.ndarray) -> list[str]:
    """Add their centres' values to the names that are empty or equal, until all differ."""
    if names.count("") == 1:
        names = [name or "the others" for name in names]
    shared = [name for name, count in Counter(names).items() if count > 1]
    for groups in [[at for at, name in enumerate(names) if name == each] for each in shared]:
        places: list[tuple[str, ...]] = [()] * len(groups)
        for describer, column in zip(describers, centers[groups].T, strict=True):
            longer = [(*p, describer.value(v)) for p, v in zip(places, column, strict=True)]
            places = longer if len(set(longer)) > len(set(places)) else places
        for at, place in zip(groups, places, strict=True):
            names[at] = f"{names[at]}, around {' and '.join(place)}".removeprefix(", ")
    return names


def _number(value: float | None) -> str:
    return f"{(value or 0):,.10g}" if abs(value or 0) >= 10_000 else f"{(value or 0):.10g}"


def _words(name: str) -> str:
    """Spell `CASH_ADVANCE` and `cashAdvance` as "cash advance"."""
    if name.isdigit():
        return f"x{name}"
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name)
    return " ".join(spaced.lower().split())[:_LONGEST_WORDS] or name

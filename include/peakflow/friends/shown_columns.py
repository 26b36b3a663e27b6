"""The columns that describe the groups, in the order in which the report lists them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from peakflow.friends.summaries import Group


@dataclass(frozen=True)
class ShownColumn:
    name: str
    kind: str  # number, flag or category
    contrast: float  # how far apart the groups are in it, from 0 to 1


def shown_columns(groups: Sequence[Group], asked_for: Collection[str] = ()) -> list[ShownColumn]:
    """Those `asked_for` first, and then those that set the groups apart most."""
    numbers = dict.fromkeys(name for group in groups for name in group.profile)
    categories = dict.fromkeys(name for group in groups for name in group.shares)
    columns = [_number(name, groups) for name in numbers]
    columns += [_category(name, groups) for name in categories]
    first = {name.casefold() for name in asked_for}
    return sorted(columns, key=lambda each: (each.name.casefold() not in first, -each.contrast))


def _number(name: str, groups: Sequence[Group]) -> ShownColumn:
    profiles = [group.profile[name] for group in groups if name in group.profile]
    means = [each.mean for each in profiles if each.mean is not None and 0 <= each.mean <= 1]
    values = {value for each in profiles for value in (each.low, each.median, each.high)}
    if len(means) == len(profiles) and values <= {0, 1}:
        return ShownColumn(name, "flag", _spread(means))
    medians = [each.median for each in profiles]
    return ShownColumn(name, "number", _spread(medians) / (_spread(values) or 1))


def _category(name: str, groups: Sequence[Group]) -> ShownColumn:
    shares = [group.shares.get(name, {}) for group in groups]
    levels = {level for each in shares for level in each}
    gaps = (_spread([each.get(level, 0) for each in shares]) for level in levels)
    return ShownColumn(name, "category", max(gaps, default=0))


def _spread(values: Collection[float]) -> float:
    return max(values) - min(values)

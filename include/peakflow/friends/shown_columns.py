"""Choose the columns that describe the groups in the report, and put them in order."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from peakflow.core.names import fold
from peakflow.friends.summaries import Group

LEVELS_KEPT = 5  # a category's commonest levels in a group; more make a heavier report
_SHARE_DIGITS = 6  # so that rounding does not choose between the two levels of a yes-or-no column


@dataclass(frozen=True)
class ShownColumn:
    name: str
    kind: str  # number, flag or category
    contrast: float  # how far apart the groups are in it, from 0 to 1
    level: str = ""  # for a category, the level whose share is shown for every group
    has_many_levels: bool = False  # if so, one level's share does not imply the others

    def share(self, group: Group) -> tuple[float, float]:
        """Return bounds on the level's share, which is not stored if it is rare in the group."""
        kept = group.shares[self.name]
        if self.level in kept:
            return kept[self.level], kept[self.level]
        return 0, min(kept.values()) if len(kept) == LEVELS_KEPT else 0


def shown_columns(groups: Sequence[Group], asked_for: Collection[str] = ()) -> list[ShownColumn]:
    """List the columns `asked_for`, and then those that set the groups apart most."""
    # A run that has friendships but no features has one placeholder column with an empty name.
    numbers = dict.fromkeys(name for group in groups for name in group.profile if name)
    categories = dict.fromkeys(name for group in groups for name in group.shares)
    columns = [_number(name, groups) for name in numbers]
    columns += [_category(name, groups) for name in categories]
    first = set(map(fold, asked_for))
    return sorted(columns, key=lambda each: (fold(each.name) not in first, -each.contrast))


def _number(name: str, groups: Sequence[Group]) -> ShownColumn:
    profiles = [group.profile[name] for group in groups if name in group.profile]
    means = [each.mean for each in profiles if each.mean is not None and 0 <= each.mean <= 1]
    values = {value for each in profiles for value in (each.low, each.median, each.high)}
    if len(means) == len(profiles) and values <= {0, 1}:
        return ShownColumn(name, "flag", _spread(means))
    medians = [each.median for each in profiles]
    return ShownColumn(name, "number", _spread(medians) / (_spread(values) or 1))


def _category(name: str, groups: Sequence[Group]) -> ShownColumn:
    """Show a category by the level that tells the most groups apart, or the rarer of two."""
    holders = [group for group in groups if name in group.shares]

    def shares(level: str) -> list[float]:
        return [group.shares[name].get(level, 0) for group in holders]

    def rank(level: str) -> tuple[float, float]:
        # Square roots make several small differences count for more than a single large one.
        gaps = (round(high - low, _SHARE_DIGITS) for low, high in pairwise(sorted(shares(level))))
        rows = sum(share * group.size for share, group in zip(shares(level), holders, strict=True))
        return math.fsum(map(math.sqrt, gaps)), -rows

    levels = sorted({level for group in holders for level in group.shares[name]})
    level = max(levels, key=rank, default="")
    return ShownColumn(name, "category", _spread(shares(level)), level, len(levels) > 2)


def _spread(values: Collection[float]) -> float:
    return max(values) - min(values)

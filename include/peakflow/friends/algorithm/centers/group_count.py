"""Decide which merges of hills to undo, and so how many groups there are."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.density import TINY_TABLE
from peakflow.friends.algorithm.centers.merge_tree import SIZE_POWER, Merge

_RIPPLE_SHARE = 0.007
# A hill that never merged counts as formed at this part of the chance score.
_FIRST_SCORE = 0.25
# Stability levels off past this life, so that clear groups win over a far clearer union of them.
_LONG_LIFE = 0.4
_CHANCE_LIFE = 0.6
# How much deeper than chance a valley must be to set a hill apart by itself.
_APART = 3.0
_LEAST_SHARE = 0.0025
_SPECK_ROWS = 16
_SPECK_SHARE = 0.05
# From this part of the chance score, a valley outranks a speck when `k` asks for more groups.
_PLAUSIBLE = 0.5


@dataclass(frozen=True)
class _Origin:
    """How a hill formed: at which score, by which merge, and how stable its best parts were."""

    score: float
    merge: int | None = None
    parts_stability: float = 0.0


def merges_to_keep(
    merges: list[Merge], weights: np.ndarray, columns: int, k: int | None
) -> list[Merge]:
    """All the merges but those between groups: `k` groups, or as many as the data shows."""
    if not merges:
        return []
    lighter = np.array([merge.lighter_weight for merge in merges])
    # On a line any chance gap cuts the whole table in two, so that stability proves nothing.
    on_a_line = columns == 1 and len(weights) > TINY_TABLE
    # By chance alone, the deepest valley along a thin run of w rows is about log(w) deep.
    chance_depth = np.log(weights.sum() if on_a_line else lighter)
    apart = np.array([merge.depth for merge in merges]) > chance_depth + _APART
    between_groups = apart & (lighter >= _fewest_rows(weights.sum()))
    outlier_cluster = lighter < min(_SPECK_ROWS, _SPECK_SHARE * weights.sum())
    # Taking in a far speck must not end a hill's life, or a few outliers would hide the groups.
    telling, chance = np.flatnonzero(~(outlier_cluster & apart)), _chance_score(weights)
    if len(telling) and not on_a_line:
        split, stability = _most_stable_split([merges[index] for index in telling], chance)
        if stability > _stability(weights.sum(), _chance_life(split.sum() + 1, columns)):
            between_groups[telling] |= split
    if k is None or k == between_groups.sum() + 1:
        return [merge for merge, undo in zip(merges, between_groups, strict=True) if not undo]

    # Undo those between groups first, then those that might be, then those that took in a far
    # speck, then any other. The sort is stable, so within each kind the last merges go first.
    plausible = np.array([merge.score for merge in merges]) > _PLAUSIBLE * chance
    kinds = [
        between_groups & ~outlier_cluster,
        plausible & ~outlier_cluster,
        apart | between_groups,
    ]
    order = np.argsort(np.select(kinds, [3, 2, 1]), kind="stable")
    return [merges[index] for index in order[: len(merges) - (k - 1)]]


def _fewest_rows(rows: float) -> float:
    """The size from which a hill that stands apart is a group. Only among a few is a pair one."""
    return max(2 if rows <= TINY_TABLE else 3, _LEAST_SHARE * rows)


def _chance_score(weights: np.ndarray) -> float:
    """About the highest score that means nothing: 1 where all rows differ.

    Repeated rows mean a lattice, such as counts, whose ripples do not fade as rows are added.
    """
    repeats = weights.sum() - len(weights)
    return max(weights.mean(), _RIPPLE_SHARE * repeats) ** SIZE_POWER


def _chance_life(groups: int, columns: int) -> float:
    """The life that groups must beat, or else the table is one group.

    It is up to a third less for few groups in many columns, which chance seldom makes.
    """
    return _CHANCE_LIFE * (1 - max(0, 1 - 2 / columns) / (groups - 1) / 3)


def _most_stable_split(merges: list[Merge], chance: float) -> tuple[np.ndarray, float]:
    """Mark the merges above the most stable hills that cover all rows, and total that stability."""
    origins: dict[int, _Origin] = defaultdict(lambda: _Origin(_FIRST_SCORE))
    split = np.zeros(len(merges), dtype=bool)
    next_merge: dict[int, int] = {}
    for index, merge in enumerate(merges):
        score, best = merge.score / chance, 0.0
        sides = {merge.lighter: merge.lighter_weight, merge.heavier: merge.heavier_weight}
        for basin, weight in sides.items():
            origin = origins[basin]
            life = math.log((score + 1) / (origin.score + 1))
            whole = _stability(weight, life)
            best += max(whole, origin.parts_stability)
            if origin.merge is not None:
                split[origin.merge] = origin.parts_stability > whole
                next_merge[origin.merge] = index
        origins[merge.heavier] = _Origin(max(score, origins[merge.heavier].score), index, best)

    split[-1] = True
    for index in reversed(range(len(merges) - 1)):
        split[index] &= index in next_merge and split[next_merge[index]]
    return split, best


def _stability(weight: float, life: float) -> float:
    return weight * -math.expm1(-max(life, 0) / _LONG_LIFE)

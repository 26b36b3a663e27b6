"""Cut the merge tree: decide which merges to undo, and so how many groups there are.

As in HDBSCAN, a basin's lifetime runs from the score at which it forms to the score at which it is
merged, and its stability grows with its weight and its lifetime.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.density import TINY_TABLE
from peakflow.friends.algorithm.centers.merge_tree import SIZE_POWER, Merge

# In a table of counts, a chance peak can weigh up to this share of the repeated rows. A higher
# share ignores larger chance peaks, and real groups of that size too.
_RIPPLE_SHARE = 0.004
# A leaf of the tree forms at this fraction of the chance score. Less favours many small groups.
_LEAF_SCORE = 0.25
# Stability levels off past this lifetime. A lower value lets distinct groups win even if their
# union is far more distinct; a higher one favours few groups.
_LONG_LIFETIME = 0.4
# The lifetime that groups must beat, or else the table is one group. More splits fewer tables by
# chance, and misses more weak groups.
_CHANCE_LIFETIME = 0.6
# A valley this much deeper than chance makes a group by itself. Less cuts thin groups at their
# chance gaps; more misses small, isolated groups.
_DEPTH_MARGIN = 3.6
# Such an isolated group needs this share of the rows. Less turns more outliers into groups.
_LEAST_SHARE = 0.0025
# It also needs this many rows, or a pair in a tiny table, since chance often isolates a pair.
_LEAST_ROWS, _LEAST_ROWS_IF_TINY = 3, 2
# A basin below both of these sizes is an outlier cluster. Higher limits keep more outliers from
# hiding the groups, and put more small groups last when `k` is given.
_OUTLIER_CLUSTER_ROWS = 16
_OUTLIER_CLUSTER_SHARE = 0.05


@dataclass(frozen=True)
class _Origin:
    """Records the score and the merge at which a basin formed, and its best parts' stability."""

    score: float
    merge: int | None = None
    parts_stability: float = 0.0


def merges_to_keep(
    merges: list[Merge], weights: np.ndarray, columns: int, k: int | None
) -> list[Merge]:
    """Drop the merges between groups, leaving `k` groups or as many as the data shows."""
    if not merges:
        return []
    lighter = np.array([merge.lighter_weight for merge in merges])
    # With one column, any chance gap cuts the whole table in two, so stability proves nothing.
    on_a_line = columns == 1 and len(weights) > TINY_TABLE
    # By chance alone, the deepest valley along a thin run of w rows is about log(w) deep.
    chance_depth = np.log(weights.sum() if on_a_line else lighter)
    apart = np.array([merge.depth for merge in merges]) > chance_depth + _DEPTH_MARGIN
    between_groups = apart & (lighter >= _fewest_rows(weights.sum()))
    outlier_cluster = lighter < min(_OUTLIER_CLUSTER_ROWS, _OUTLIER_CLUSTER_SHARE * weights.sum())
    # Absorbing a far outlier cluster must not end a basin's lifetime, or it would hide the groups.
    contested, chance = np.flatnonzero(~(outlier_cluster & apart)), _chance_score(weights)
    if len(contested) and not on_a_line:
        split, stability = _most_stable_split([merges[index] for index in contested], chance)
        if stability > _stability(weights.sum(), _CHANCE_LIFETIME):
            between_groups[contested] |= split
    if k is None or k == between_groups.sum() + 1:
        return [merge for merge, undo in zip(merges, between_groups, strict=True) if not undo]

    # Undo those between groups first, then those that might be, then those that absorbed a far
    # outlier cluster, then any other. The sort is stable, so in each kind the last merges go first.
    plausible = np.array([merge.score for merge in merges]) > chance
    kinds = [
        between_groups & ~outlier_cluster,
        plausible & ~outlier_cluster,
        apart | between_groups,
    ]
    order = np.argsort(np.select(kinds, [3, 2, 1]), kind="stable")
    return [merges[index] for index in order[: len(merges) - (k - 1)]]


def _fewest_rows(rows: float) -> float:
    """Return the fewest rows with which an isolated basin is a group."""
    return max(_LEAST_ROWS_IF_TINY if rows <= TINY_TABLE else _LEAST_ROWS, _LEAST_SHARE * rows)


def _chance_score(weights: np.ndarray) -> float:
    """Estimate the highest score that chance alone gives. It is 1 if all rows differ.

    Repeated rows mean values on a grid, such as counts, whose chance peaks persist in large tables.
    """
    repeats = weights.sum() - len(weights)
    return max(weights.mean(), _RIPPLE_SHARE * repeats) ** SIZE_POWER


def _most_stable_split(merges: list[Merge], chance: float) -> tuple[np.ndarray, float]:
    """Find the most stable basins that cover all rows.

    Return a mask of the merges that would join those basins, and the basins' total stability.
    """
    origins: dict[int, _Origin] = defaultdict(lambda: _Origin(_LEAF_SCORE))
    split = np.zeros(len(merges), dtype=bool)
    next_merge: dict[int, int] = {}
    for index, merge in enumerate(merges):
        score, best = merge.score / chance, 0.0
        sides = {merge.lighter: merge.lighter_weight, merge.heavier: merge.heavier_weight}
        for basin, weight in sides.items():
            origin = origins[basin]
            lifetime = math.log((score + 1) / (origin.score + 1))
            whole = _stability(weight, lifetime)
            best += max(whole, origin.parts_stability)
            if origin.merge is not None:
                split[origin.merge] = origin.parts_stability > whole
                next_merge[origin.merge] = index
        origins[merge.heavier] = _Origin(max(score, origins[merge.heavier].score), index, best)

    split[-1] = True
    for index in reversed(range(len(merges) - 1)):
        split[index] &= index in next_merge and split[next_merge[index]]
    return split, best


def _stability(weight: float, lifetime: float) -> float:
    return weight * -math.expm1(-max(lifetime, 0) / _LONG_LIFETIME)

"""Tell which earlier group each group continues, split from or absorbed."""

from collections.abc import Sequence

import numpy as np

from peakflow.clusters.lineage import Lineage
from peakflow.clusters.matching import continued
from peakflow.friends.algorithm.nights.baseline import Baseline

# A group split from, or merged into, the one that had or has this share of its members.
_MOST = 0.5


def match_by_overlap(overlap: np.ndarray, origins: Sequence[int | None]) -> list[int | None]:
    """Give the groups without an origin one that is still free, if they share most of their rows.

    `overlap` counts the rows of each earlier group that are in each later one.
    """
    sizes = np.outer(overlap.sum(axis=1), overlap.sum(axis=0))
    return _match(overlap / np.sqrt(np.maximum(sizes, 1)), origins)


def trace_lineage(
    earlier: Baseline, now_in: dict[int, int], sizes: Sequence[int], origins: Sequence[int | None]
) -> list[Lineage]:
    """Follow the remembered members. `now_in` has the group of each one that is still there."""
    moved = np.zeros((len(earlier.sizes), len(sizes)))
    for old, sketch in enumerate(earlier.sketches):
        groups = np.array([now_in[key] for key in sketch if key in now_in], dtype=np.intp)
        moved[old] = np.bincount(groups, minlength=len(sizes)) / len(sketch)
    came = moved * np.array(earlier.sizes)[:, None] / sizes
    origins = _match(np.sqrt(moved * came), origins)
    lineages = [Lineage(origin) for origin in origins]
    for lineage, sources in zip(lineages, came.T, strict=True):
        if lineage.continues is None and sources.max() >= _MOST:
            lineage.split_from = int(sources.argmax())
    for old, targets in enumerate(moved):
        if old not in origins and targets.max() >= _MOST:
            lineages[targets.argmax()].absorbed.append(old)
    return lineages


def _match(likeness: np.ndarray, origins: Sequence[int | None]) -> list[int | None]:
    for new, old in enumerate(origins):
        if old is not None:
            likeness[old], likeness[:, new] = 0, 0
    matches = continued(likeness)
    return [matches.get(new, old) for new, old in enumerate(origins)]

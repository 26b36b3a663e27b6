"""Tell which earlier group each group continues, split from or absorbed."""

from collections.abc import Sequence

import numpy as np

from peakflow.clusters.lineage import Lineage, trace_overlap
from peakflow.clusters.matching import match
from peakflow.friends.algorithm.nights.baseline import Baseline


def match_by_overlap(overlap: np.ndarray, origins: Sequence[int | None]) -> list[int | None]:
    """Give the groups without an origin one that is still free, if they share most of their rows.

    `overlap` counts the rows of each earlier group that are in each later one.
    """
    sizes = np.outer(overlap.sum(axis=1), overlap.sum(axis=0))
    return match(overlap / np.sqrt(np.maximum(sizes, 1)), origins)


def trace_lineage(
    earlier: Baseline, now_in: dict[int, int], sizes: Sequence[int], origins: Sequence[int | None]
) -> list[Lineage]:
    """Follow the remembered members. `now_in` has the group of each one that is still there."""
    moved = np.zeros((len(earlier.sizes), len(sizes)))
    for old, sketch in enumerate(earlier.sketches):
        groups = np.array([now_in[key] for key in sketch if key in now_in], dtype=np.intp)
        moved[old] = np.bincount(groups, minlength=len(sizes)) / len(sketch)
    overlap = moved * np.array(earlier.sizes)[:, None]
    origins = match(np.sqrt(moved * overlap / sizes), origins)
    return trace_overlap(overlap, np.array(earlier.sizes), np.array(sizes), origins)

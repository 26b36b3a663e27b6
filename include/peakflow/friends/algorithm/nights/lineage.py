"""Tell which earlier group each group continues, split from or absorbed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from peakflow.clusters.lineage import Lineage, trace_overlap
from peakflow.clusters.matching import match


def trace_lineage(
    earlier: Sequence[Mapping[str, Any]],
    now_in: Mapping[int, int],
    sizes: Sequence[int],
    origins: Sequence[int | None],
) -> list[Lineage]:
    """Follow the members in the `earlier` groups' signatures.

    `now_in` has the group of each one that is still there, by its key in the sketch.
    """
    moved = np.zeros((len(earlier), len(sizes)))
    for old, sketch in enumerate(each["sketch"] for each in earlier):
        groups = np.array([now_in[key] for key in sketch if key in now_in], dtype=np.intp)
        moved[old] = np.bincount(groups, minlength=len(sizes)) / len(sketch)
    earlier_sizes = np.array([each["size"] for each in earlier])
    overlap = moved * earlier_sizes[:, None]
    origins = match(np.sqrt(moved * overlap / sizes), origins)
    return trace_overlap(overlap, earlier_sizes, np.array(sizes), origins)

"""Mark the groups' cores, which classification starts from."""

import numpy as np

from peakflow.friends.algorithm.centers.density import DensityGraph
from peakflow.friends.algorithm.neighbors.graph import members_of
from peakflow.friends.algorithm.neighbors.index import FOR_LANDMARKS, TreeIndex

# The sparsest share of a group stays outside its core. More leaves more work to the rounds; less
# lets noise into the cores.
_FRINGE_SHARE = 0.1
# A point is a far outlier if its neighbours are this many times as far away as is usual in its
# group. A lower ratio would also catch a group's long tail.
_FAR_OUTLIER_RATIO = 10.0


def find_core(
    points: np.ndarray, graph: DensityGraph, labels: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """Mark each group's core: all but its sparse fringe, which joins the nearest core later.

    A fringe point whose nearest core is another group's stays in its own core, unless it is a far
    outlier.
    """
    spread = graph.neighbors.distance.mean(axis=1)
    far_outlier, core = np.zeros((2, len(points)), dtype=bool)
    for members in members_of(labels):
        density = graph.density[members]
        usual = np.quantile(spread[members], 0.5, method="lower")
        far_outlier[members] = spread[members] > _FAR_OUTLIER_RATIO * usual
        core[members] = density >= np.quantile(density, _FRINGE_SHARE, method="lower")
    core &= ~far_outlier
    core[centers] = True
    fringe = np.flatnonzero(~core & ~far_outlier)
    nearest = TreeIndex(points[core], FOR_LANDMARKS).query(points[fringe], 1).point[:, 0]
    core[fringe] = labels[core][nearest] != labels[fringe]
    return core

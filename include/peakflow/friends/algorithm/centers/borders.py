"""Smooth the borders between groups, and mark the core that classification starts from."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from peakflow.friends.algorithm.centers.density import DensityGraph
from peakflow.friends.algorithm.neighbors.graph import members_of
from peakflow.friends.algorithm.neighbors.index import FOR_LANDMARKS, TreeIndex

# A longer walk gives smoother borders, and lets a large group wear away a small neighbour.
_WALK_STEPS = 8
# Smaller probabilities are dropped. That costs a little accuracy, and keeps the work linear however
# many groups there are.
_LEAST_PROBABILITY = 0.005
# The sparsest share of a group stays outside its core. More leaves more work to the rounds; less
# lets noise into the cores.
_FRINGE_SHARE = 0.1
# A point is a far outlier if its neighbours are this many times as far away as is usual in its
# group. A lower ratio would also catch a group's long tail.
_FAR_OUTLIER_RATIO = 10.0


def smooth_labels(
    graph: DensityGraph, weights: np.ndarray, labels: np.ndarray, anchors: np.ndarray
) -> np.ndarray:
    """Give each point the group where a short random walk from it most likely ends.

    The `anchors` keep their labels, so that no group is left empty.
    """
    size = len(labels)
    step = _transition_matrix(graph, weights)
    chances = csr_array((np.ones(size), (np.arange(size), labels)))
    for _ in range(_WALK_STEPS):
        chances = step @ chances
        chances.data[chances.data < _LEAST_PROBABILITY] = 0
        chances.eliminate_zeros()
    moves = np.diff(chances.indptr) > 0
    moves[anchors] = False
    return np.where(moves, chances.argmax(axis=1), labels)


def _transition_matrix(graph: DensityGraph, weights: np.ndarray) -> csr_array:
    """Return one step's probabilities. The more rows a point has, the likelier a walk stays."""
    flow = csr_array((graph.flow, tuple(graph.edges)), shape=(len(weights),) * 2)
    flow = flow + flow.T
    stay = weights / (weights + graph.neighbors.index.shape[1])
    return diags_array((1 - stay) / flow.sum(axis=1)) @ flow + diags_array(stay)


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

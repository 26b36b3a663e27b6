"""Settle the borders between groups, and mark the core that classification starts from."""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.spatial import KDTree

from peakflow.friends.algorithm.centers.density import DensityGraph
from peakflow.friends.algorithm.neighbors.graph import members_of

_STEPS = 8
# Dropping smaller chances keeps the work linear, however many groups there are.
_LEAST_CHANCE = 0.005
_FRINGE = 0.1
# A stray's neighbours are this many times as far off as is usual in its group.
_STRAY = 10.0


def smooth_labels(graph: DensityGraph, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each point the group where a short random walk from it most likely ends."""
    size = len(labels)
    step = _walk(graph, weights)
    chances = csr_array((np.ones(size), (np.arange(size), labels)))
    for _ in range(_STEPS):
        chances = step @ chances
        chances.data[chances.data < _LEAST_CHANCE] = 0
        chances.eliminate_zeros()
    return np.where(np.diff(chances.indptr) > 0, chances.argmax(axis=1), labels)


def _walk(graph: DensityGraph, weights: np.ndarray) -> csr_array:
    """The chances of one step. A point's equal rows are among its neighbours, and hold it back."""
    flow = csr_array((graph.flow, tuple(graph.edges)), shape=(len(weights),) * 2)
    flow = flow + flow.T
    stay = weights / (weights + graph.neighbors.index.shape[1])
    return diags_array((1 - stay) / flow.sum(axis=1)) @ flow + diags_array(stay)


def find_core(
    points: np.ndarray, graph: DensityGraph, labels: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """Mark each group but its sparse fringe, which the nearest core can claim later.

    A fringe point that the wrong core would claim stays in its own, unless it is a far stray.
    """
    spread = graph.neighbors.distance.mean(axis=1)
    far_outlier, core = np.zeros((2, len(points)), dtype=bool)
    for members in members_of(labels):
        density = graph.density[members]
        usual = np.quantile(spread[members], 0.5, method="lower")
        far_outlier[members] = spread[members] > _STRAY * usual
        core[members] = density >= np.quantile(density, _FRINGE, method="lower")
    core &= ~far_outlier
    core[centers] = True
    fringe = np.flatnonzero(~core & ~far_outlier)
    nearest = KDTree(points[core]).query(points[fringe])[1]
    core[fringe] = labels[core][nearest] != labels[fringe]
    return core

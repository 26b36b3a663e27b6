"""The density landscape: how dense each point is, and how freely each edge lets rows pass."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.neighbors.graph import Neighbors, find_bridges, shared_fraction

DENSITY_NEIGHBORS = 16
_EDGE_NEIGHBORS = 12
# In a table this small, two rows can be a group.
TINY_TABLE = 30
# A clump stands apart if the next neighbour is this many times as far as its size.
_JUMP = 3.0
# flow = height^_CONTRAST · shared^_SHARING, so a border's best edges carry most of its flow.
_CONTRAST = 4.5
_SHARING = 4
# What an edge's length counts for beside the radius at its ends.
_GAP = 1.6
# Radii and lengths stay within these bounds, so that their powers stay finite.
_SHORTEST, _LONGEST = 1e-30, 1e30


@dataclass(frozen=True)
class DensityGraph:
    """A connected graph over the points. `edges` has two rows, and `flow` one entry an edge."""

    columns: int
    neighbors: Neighbors
    radius: np.ndarray
    density: np.ndarray
    edges: np.ndarray
    flow: np.ndarray

    @property
    def level(self) -> np.ndarray:
        """Each point's density, on the scale of `flow`."""
        return self.density**_CONTRAST

    @property
    def rank(self) -> np.ndarray:
        """Each point's place by density, 0 for the densest. Ties go to the earlier point."""
        return np.argsort(np.argsort(-self.density, kind="stable"))


def build_density_graph(
    points: np.ndarray, weights: np.ndarray, neighbors: Neighbors
) -> DensityGraph:
    """Measure the landscape of two or more points, given their `DENSITY_NEIGHBORS` nearest."""
    neighbors = neighbors.nearest(_neighborhood(len(points)))
    radius = _radius(neighbors)
    # w rows at one place are as dense as single rows that stand w^(1/d) times closer.
    crowding = weights ** (1 / points.shape[1])
    density = crowding / radius

    edges = _edges(points, neighbors)
    length = np.linalg.norm(points[edges[0]] - points[edges[1]], axis=1).clip(max=_LONGEST)
    # An edge is as sparse as its sparser end, and sparser still if it spans an empty gap.
    sparseness = np.hypot(1 / density[edges].min(axis=0), _GAP * length / crowding[edges].min(0))
    # Dividing by that of a usual edge, 0.7 radii long, makes flows comparable with levels.
    height = np.hypot(1, _GAP * 0.7) / sparseness
    flow = height**_CONTRAST * shared_fraction(neighbors, edges) ** _SHARING
    return DensityGraph(points.shape[1], neighbors, radius, density, edges, flow)


def _neighborhood(size: int) -> int:
    """A sixth of a small table, so as to fit in a group. Under 5 is noisy, and is a last resort."""
    return max(size // 6, min(size // 2, 5), 2)


def _radius(neighbors: Neighbors) -> np.ndarray:
    """The mean distance to the neighbours, or the size of the point's clump if that stands apart.

    A clump smaller than a neighbourhood would otherwise look as empty as the gap around it.
    """
    mean = neighbors.distance.mean(axis=1)
    first, scale = 1, mean
    if len(mean) <= TINY_TABLE:
        # Among so few rows the mean spans the gaps too, and the nearest shows the scale better.
        first, scale = 0, np.minimum(mean, 2 * neighbors.distance[:, 0])
    within = np.maximum(neighbors.distance[:, first:-1], scale[neighbors.index[:, first + 1 :]])
    jumps = neighbors.distance[:, first + 1 :] > _JUMP * within
    clump = within.min(axis=1, where=jumps, initial=np.inf)
    return np.minimum(mean, clump).clip(_SHORTEST, _LONGEST)


def _edges(points: np.ndarray, neighbors: Neighbors) -> np.ndarray:
    near = neighbors.nearest(_EDGE_NEIGHBORS).edges()
    return np.hstack([near, find_bridges(points, near)])

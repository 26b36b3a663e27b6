"""Estimate each point's density, and weight each edge of the neighbour graph by its flow.

An edge's flow is high if its ends are dense, close together and share their neighbours.
"""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.neighbors.graph import Neighbors, find_bridges, shared_fraction

# More neighbours give a steadier density, and blur groups that are smaller than this.
DENSITY_NEIGHBORS = 16
# More edges hold a thin group together, and also link groups across a narrow gap.
_EDGE_NEIGHBORS = 12
# Up to this many rows, two rows can be a group. In a larger table, close pairs arise by chance.
TINY_TABLE = 30
# A clump stands apart if the next neighbour is this many times as far away as the clump is wide. A
# lower ratio finds more small groups, and more chance clumps.
_CLUMP_GAP_RATIO = 3.0
# flow = (height · shared)^_CONTRAST. With a higher power a border's few best edges carry its flow,
# which sharpens valleys and follows noise more.
_CONTRAST = 4.5
# How much an edge's length counts, compared with the radius at its ends. A higher weight separates
# groups at narrower gaps, and breaks thin groups more often.
_LENGTH_WEIGHT = 1.6
# Radii and lengths stay within these bounds, so that their powers stay finite.
_SHORTEST, _LONGEST = 1e-30, 1e30
# An edge of this length, in radii, has a height equal to the density at its ends. A lower value
# deepens every valley, so that shallow valleys and chance dips also separate groups.
_USUAL_EDGE_LENGTH = 0.53
# A neighbourhood is at most the number of rows divided by this, so that it fits in a group.
_TABLE_PER_NEIGHBORHOOD = 6
# Density is noisy with fewer than 5 neighbours, so only a table of under 10 rows uses fewer.
_STEADY_NEIGHBORS = 5
# In a tiny table, a point's scale is at most this many times the distance to its nearest neighbour.
# Less finds more pairs that stand apart, chance ones too.
_TINY_SCALE_RATIO = 2


@dataclass(frozen=True)
class DensityGraph:
    """A connected graph over the points. `edges` has shape (2, edges); `flow` weights them."""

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
        """Each point's rank by density, 0 for the densest. Ties go to the earlier point."""
        return np.argsort(np.argsort(-self.density, kind="stable"))


def build_density_graph(
    points: np.ndarray, weights: np.ndarray, neighbors: Neighbors
) -> DensityGraph:
    """Build the graph of two or more points, given the `DENSITY_NEIGHBORS` nearest of each."""
    neighbors = neighbors.nearest(_neighborhood(len(points)))
    radius = _radius(neighbors)
    # A point that stands for w equal rows is as dense as single rows w^(1/d) times closer together.
    crowding = weights ** (1 / points.shape[1])
    density = crowding / radius

    edges = _edges(points, neighbors)
    length = np.linalg.norm(points[edges[0]] - points[edges[1]], axis=1).clip(max=_LONGEST)
    # An edge is as sparse as its sparser end, and sparser still if it spans an empty gap.
    sparseness = np.hypot(
        1 / density[edges].min(axis=0), _LENGTH_WEIGHT * length / crowding[edges].min(0)
    )
    height = np.hypot(1, _LENGTH_WEIGHT * _USUAL_EDGE_LENGTH) / sparseness
    flow = (height * shared_fraction(neighbors, edges)) ** _CONTRAST
    return DensityGraph(points.shape[1], neighbors, radius, density, edges, flow)


def _neighborhood(size: int) -> int:
    """Return the most neighbours that a table of this size should use."""
    return max(size // _TABLE_PER_NEIGHBORHOOD, min(size // 2, _STEADY_NEIGHBORS))


def _radius(neighbors: Neighbors) -> np.ndarray:
    """Return each point's mean distance to its neighbours, or the width of its isolated clump.

    A clump smaller than a neighbourhood would otherwise look as empty as the gap around it.
    """
    mean = neighbors.distance.mean(axis=1)
    first, scale = 1, mean
    if len(mean) <= TINY_TABLE:
        # In a tiny table the mean reaches across gaps, so the nearest neighbour limits the scale.
        first, scale = 0, np.minimum(mean, _TINY_SCALE_RATIO * neighbors.distance[:, 0])
    within = np.maximum(neighbors.distance[:, first:-1], scale[neighbors.index[:, first + 1 :]])
    jumps = neighbors.distance[:, first + 1 :] > _CLUMP_GAP_RATIO * within
    clump = within.min(axis=1, where=jumps, initial=np.inf)
    return np.minimum(mean, clump).clip(_SHORTEST, _LONGEST)


def _edges(points: np.ndarray, neighbors: Neighbors) -> np.ndarray:
    near = neighbors.nearest(_EDGE_NEIGHBORS).edges()
    return np.hstack([near, find_bridges(points, near)])

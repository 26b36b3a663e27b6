"""The k-nearest-neighbour graph, and the bridges that connect its components."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from peakflow.friends.algorithm.neighbors.index import FOR_LANDMARKS, QUERIES_AT_ONCE, build_index

# The points on which the bridges are chosen. More find shorter bridges, in quadratic time.
_BRIDGE_SAMPLE = 1000


@dataclass(frozen=True)
class Neighbors:
    """Each point's nearest other points, with one row per point and the nearest first."""

    index: np.ndarray
    distance: np.ndarray

    def nearest(self, count: int) -> "Neighbors":
        return Neighbors(self.index[:, :count], self.distance[:, :count])

    def edges(self) -> np.ndarray:
        """List each pair of neighbours once, as an array of shape (2, edges)."""
        size = len(self.index)
        own = np.arange(size)[:, None]
        pairs = np.minimum(own, self.index) * size + np.maximum(own, self.index)
        codes = np.sort(pairs, axis=None)
        return np.stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], size))


def find_neighbors(points: np.ndarray, count: int) -> Neighbors:
    """Find each point's `count` nearest other points, or all the others if there are fewer."""
    count = min(count, len(points) - 1)
    index, distance, _ = build_index(points, FOR_LANDMARKS).query(points, count + 1)
    # A point can tie with others at distance 0 by underflow, so it need not come first.
    is_self = index == np.arange(len(points))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    return Neighbors(index[~is_self].reshape(-1, count), distance[~is_self].reshape(-1, count))


def shared_fraction(neighbors: Neighbors, edges: np.ndarray) -> np.ndarray:
    """Return the share of neighbours that the two ends of each edge have in common.

    A point counts as its own neighbour. One is added to the count, so that no share is zero.
    """
    around = np.column_stack([np.arange(len(neighbors.index)), neighbors.index]).astype(np.int32)
    both = np.sort(np.hstack([around[edges[0]], around[edges[1]]]), axis=1)
    return (np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1) + 1) / (around.shape[1] + 1)


def members_of(labels: np.ndarray) -> list[np.ndarray]:
    """Return the indexes that have each label, for the labels from 0 up."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def components(size: int, edges: np.ndarray) -> np.ndarray:
    """Label each point with the number of its connected component."""
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(size, size))
    return connected_components(graph, directed=False)[1]


def find_bridges(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Find short edges that connect the graph's components, as an array of shape (2, edges).

    They are the components' minimum spanning tree, found on a sample that has a point of each.
    """
    component = components(len(points), edges)
    members = members_of(component)
    stride = -(-len(points) // _BRIDGE_SAMPLE)
    sample = np.concatenate([indexes[::stride] for indexes in members])
    return sample[_span_components(points[sample], component[sample])].T


def _span_components(points: np.ndarray, component: np.ndarray) -> np.ndarray:
    """Run Prim's algorithm, adding a whole component at each step."""
    gap = np.full(len(points), np.inf)
    source = np.zeros(len(points), dtype=np.intp)
    outside = np.ones(len(points), dtype=bool)
    pairs, newest = [], 0
    for _ in range(component.max()):
        taken = np.flatnonzero(component == component[newest])
        outside[taken] = False
        distance = cdist(points[taken], points)
        closer = distance.min(axis=0) < gap
        gap[closer] = distance.min(axis=0)[closer]
        source[closer] = taken[distance.argmin(axis=0)[closer]]
        newest = int(np.where(outside, gap, np.inf).argmin())
        pairs.append((source[newest], newest))
    return np.array(pairs, dtype=np.intp).reshape(-1, 2)


def distance_to_denser(points: np.ndarray, neighbors: Neighbors, rank: np.ndarray) -> np.ndarray:
    """Return each point's distance to the nearest denser point, which has a lower `rank`.

    The densest point gets its distance to the farthest point.
    """
    denser = rank[neighbors.index] < rank[:, None]
    separation = np.where(denser, neighbors.distance, np.inf).min(axis=1)
    order = np.argsort(rank)
    ranked = points[order]
    modes = np.flatnonzero(~denser.any(axis=1)[order])
    for start in range(0, len(modes), QUERIES_AT_ONCE):
        block = modes[start : start + QUERIES_AT_ONCE]
        distance = cdist(ranked[block], ranked[: block[-1] + 1])
        distance[np.arange(block[-1] + 1) >= block[:, None]] = np.inf
        separation[order[block]] = distance.min(axis=1)
    separation[order[0]] = cdist(ranked[:1], ranked).max()
    return separation

"""Who is near whom: nearest neighbours, and the bridges that join their graph into one piece."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

# Past this many columns a k-d tree visits most points, and matrix products are faster.
_TREE_COLUMNS = 12
_BLOCK = 128
_BRIDGE_SAMPLE = 1000


@dataclass(frozen=True)
class Neighbors:
    """Each point's nearest other points, one row a point, nearest first."""

    index: np.ndarray
    distance: np.ndarray

    def nearest(self, count: int) -> "Neighbors":
        return Neighbors(self.index[:, :count], self.distance[:, :count])

    def edges(self) -> np.ndarray:
        """Each pair of a point and its neighbour once, as two rows."""
        size = len(self.index)
        own = np.arange(size)[:, None]
        pairs = np.minimum(own, self.index) * size + np.maximum(own, self.index)
        codes = np.sort(pairs, axis=None)
        return np.stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], size))


def find_neighbors(points: np.ndarray, count: int) -> Neighbors:
    """The `count` nearest other points of each point, or all the others if there are fewer."""
    count = min(count, len(points) - 1)
    if points.shape[1] <= _TREE_COLUMNS:
        distance, index = KDTree(points).query(points, count + 1)
    else:
        distance, index = _nearest_by_products(points, count + 1)
    # A point can tie with others at distance 0 by underflow, so it need not come first.
    is_self = index == np.arange(len(points))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    return Neighbors(index[~is_self].reshape(-1, count), distance[~is_self].reshape(-1, count))


def _nearest_by_products(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    half_squares = np.einsum("ij,ij->i", points, points) / 2
    distances, indexes = [], []
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        # |a - b|² / 2 = |b|² / 2 - a·b, plus a term that is the same for every b.
        index = np.argpartition(half_squares - block @ points.T, count - 1)[:, :count]
        distance = np.linalg.norm(points[index] - block[:, None], axis=2)
        order = np.lexsort((index, distance))
        distances.append(np.take_along_axis(distance, order, axis=1))
        indexes.append(np.take_along_axis(index, order, axis=1))
    return np.vstack(distances), np.vstack(indexes)


def shared_fraction(neighbors: Neighbors, edges: np.ndarray) -> np.ndarray:
    """How much of their neighbourhoods, themselves included, each edge's ends have in common.

    One is added to the count, so that no edge is worth nothing.
    """
    around = np.column_stack([np.arange(len(neighbors.index)), neighbors.index]).astype(np.int32)
    both = np.sort(np.hstack([around[edges[0]], around[edges[1]]]), axis=1)
    return (np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1) + 1) / (around.shape[1] + 1)


def members_of(labels: np.ndarray) -> list[np.ndarray]:
    """For each label from 0 up, the indexes that have it."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def components(size: int, edges: np.ndarray) -> np.ndarray:
    """Number the connected pieces of a graph, and give each point's."""
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(size, size))
    return connected_components(graph, directed=False)[1]


def find_bridges(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Short edges, as two rows, that join the pieces of a graph into one.

    They are the minimum spanning tree of the pieces, found on a sample that has a point of each
    piece. Each end then moves to the point of its piece that is nearest to the other end.
    """
    component = components(len(points), edges)
    members = members_of(component)
    stride = -(-len(points) // _BRIDGE_SAMPLE)
    sample = np.concatenate([indexes[::stride] for indexes in members])
    bridges = []
    for start, end in sample[_span_components(points[sample], component[sample])]:
        for _ in range(4):
            start, end = end, _nearest_of(points, members[component[start]], end)
        bridges.append((start, end))
    return np.array(bridges, dtype=np.intp).reshape(-1, 2).T


def _nearest_of(points: np.ndarray, candidates: np.ndarray, target: int) -> int:
    return candidates[cdist(points[[target]], points[candidates]).argmin()]


def _span_components(points: np.ndarray, component: np.ndarray) -> np.ndarray:
    """Prim's algorithm, taking in a whole piece at each step."""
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
    """Each point's distance to the nearest of lower rank; for rank 0, to the farthest point."""
    denser = rank[neighbors.index] < rank[:, None]
    separation = np.where(denser, neighbors.distance, np.inf).min(axis=1)
    order = np.argsort(rank)
    ranked = points[order]
    modes = np.flatnonzero(~denser.any(axis=1)[order])
    for start in range(0, len(modes), _BLOCK):
        block = modes[start : start + _BLOCK]
        distance = cdist(ranked[block], ranked[: block[-1] + 1])
        distance[np.arange(block[-1] + 1) >= block[:, None]] = np.inf
        separation[order[block]] = distance.min(axis=1)
    separation[order[0]] = cdist(ranked[:1], ranked).max()
    return separation

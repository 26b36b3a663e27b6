"""Find the groups' centres and cores as the peaks of a density landscape."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from peakflow.kernels.friends.neighbor_graph import (
    distance_to_denser,
    find_bridges,
    find_neighbors,
    pieces,
)

LANDMARK_CAP = 20_000


@dataclass(frozen=True)
class Peaks:
    """The hills of a set of points. Every array but `centers` has one entry a point."""

    labels: np.ndarray
    core: np.ndarray
    centers: np.ndarray
    density: np.ndarray
    separation: np.ndarray
    spacing: np.ndarray


def find_peaks(
    points: np.ndarray,
    weights: np.ndarray,
    k: int | None = None,
    centers: np.ndarray | None = None,
) -> Peaks:
    """Split distinct, weighted points into hills: `k`, one for each of `centers`, or as found."""
    size = len(points)
    if size == 1:
        zero = np.zeros(1, dtype=np.intp)
        return Peaks(zero, np.ones(1, dtype=bool), zero, np.ones(1), np.zeros(1), np.zeros(1))
    neighbors = find_neighbors(points, min(16, max(2, size // 4)))
    mass = weights ** (1 / points.shape[1])
    density = mass / neighbors.distance.mean(axis=1)
    rank = np.argsort(np.argsort(-density, kind="stable"))
    edges = neighbors.nearest(8).edges()
    edges = np.hstack([edges, find_bridges(points, edges)])
    length = np.linalg.norm(points[edges[0]] - points[edges[1]], axis=1)
    height = np.minimum(density[edges].min(axis=0), 0.7 * mass[edges].min(axis=0) / length)
    tree = minimum_spanning_tree(coo_array((1 / height, tuple(edges)), (size, size))).tocoo()
    order = np.argsort(tree.data, kind="stable")
    edges, height = np.stack(tree.coords)[:, order], 1 / tree.data[order]
    named = np.zeros(size, dtype=bool)
    if centers is not None:
        named[centers], k = True, len(centers)
    scores = _meet(edges, np.log(height), np.log(density), weights, named, 0.25 if k else 0.5)
    best = np.argsort(-scores, kind="stable")
    if k is None:
        padded = np.append(scores[best], 0) + 0.25
        k = int(np.argmax(padded[:-1] / padded[1:])) + 2
    hill = pieces(size, edges[:, best[k - 1 :]])
    labels = np.argsort(np.argsort(-np.bincount(hill, weights), kind="stable"))[hill]
    core = np.zeros(size, dtype=bool)
    tops = np.zeros(k, dtype=np.intp)
    for label in range(k):
        members = np.flatnonzero(labels == label)
        tops[label] = members[np.lexsort((rank[members], ~named[members]))[0]]
        core[members] = density[members] >= np.quantile(density[members], 0.1)
    core[tops] = True
    separation = distance_to_denser(points, neighbors, rank)
    spacing = find_neighbors(points, 8).distance[:, -1]
    return Peaks(labels, core, tops, density, separation, spacing)


def _meet(
    edges: np.ndarray,
    heights: np.ndarray,
    levels: np.ndarray,
    weights: np.ndarray,
    named: np.ndarray,
    power: float,
) -> np.ndarray:
    """Join points along the edges in order, and score each meeting by its weaker hill."""
    parent = list(range(len(weights)))
    mass, volume, has_center = weights.tolist(), (weights * levels).tolist(), named.tolist()
    scores = []
    for ends, height in zip(edges.T.tolist(), heights.tolist(), strict=True):
        roots = []
        for end in ends:
            while parent[end] != end:
                end = parent[end]
            roots.append(end)
        a, b = sorted(roots, key=mass.__getitem__)
        score = min(mass[r] ** power * -np.expm1(height - volume[r] / mass[r]) for r in roots)
        scores.append(np.inf if has_center[a] and has_center[b] else score)
        parent[a] = b
        mass[b] += mass[a]
        volume[b] += volume[a]
        has_center[b] |= has_center[a]
    return np.array(scores)

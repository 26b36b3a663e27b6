"""Find the groups, with their centres and cores, from the peaks of the points' density."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.borders import find_core, smooth_labels
from peakflow.friends.algorithm.centers.density import (
    DENSITY_NEIGHBORS,
    DensityGraph,
    build_density_graph,
)
from peakflow.friends.algorithm.centers.group_count import merges_to_keep
from peakflow.friends.algorithm.centers.merge_tree import (
    apply_merges,
    build_merge_tree,
    denser_parents,
    find_basins,
)
from peakflow.friends.algorithm.neighbors.graph import (
    distance_to_denser,
    find_neighbors,
    members_of,
)

# The most distinct rows that `find_peaks` is given. More would show smaller groups and take longer
# on the driver. A group of 0.5% has 100 of them.
LANDMARK_CAP = 20_000
# A core landmark takes in the rows as near as this neighbour. A later neighbour leaves fewer rows
# to the rounds, and lets more noise into the cores.
_SPACING_NEIGHBORS = 8
# So few points have no density to speak of. If each stands for this many rows, each is a group.
# Looser limits would call any few repeated values groups.
_HANDFUL, _REPEATED = 5, 3
# Coordinates are clipped here, in units of the usual spread, so that their squares stay finite.
_FARTHEST = 1e100


@dataclass(frozen=True)
class Peaks:
    """The groups of a set of points. Every array but `centers` has one entry per point."""

    labels: np.ndarray
    """The group, from 0 for the heaviest."""
    core: np.ndarray
    """Whether classification starts from the point. True of centres, never of far outliers."""
    centers: np.ndarray
    """The index of each group's centre."""
    density: np.ndarray
    separation: np.ndarray
    """The distance to the nearest denser point; for the densest, to the farthest point."""
    spacing: np.ndarray
    """The distance to the 8th nearest other point, or to the farthest if there are fewer."""


def find_peaks(
    points: np.ndarray,
    weights: np.ndarray,
    k: int | None = None,
    centers: np.ndarray | None = None,
) -> Peaks:
    """Split points into groups: one for each of `centers`, else `k`, else as many as there are.

    The points are distinct and finite, `weights` counts the rows equal to each, `centers` holds
    indexes of points, and `k` is at most their number.
    """
    if len(points) == 1:
        zero = np.zeros(1, dtype=np.intp)
        return Peaks(zero, np.ones(1, dtype=bool), zero, np.ones(1), np.zeros(1), np.zeros(1))
    points, unit = _normalize(points)
    neighbors = find_neighbors(points, DENSITY_NEIGHBORS)
    graph = build_density_graph(points, weights, neighbors)
    separation = distance_to_denser(points, neighbors, graph.rank)

    if centers is None:
        labels = _groups_by_density(graph, weights, separation, k)
        labels = _smoothed(graph, weights, labels, _densest(graph, labels))
        centers = _densest(graph, labels)
    else:
        labels = _smoothed(graph, weights, _groups_by_centers(graph, weights, centers), centers)
        centers = centers[np.argsort(labels[centers])]

    heaviest_first = np.argsort(-np.bincount(labels, weights), kind="stable")
    labels, centers = np.argsort(heaviest_first)[labels], centers[heaviest_first]
    spacing = neighbors.nearest(_SPACING_NEIGHBORS).distance[:, -1]
    with np.errstate(over="ignore"):
        measures = np.nan_to_num([graph.density / unit, separation * unit, spacing * unit])
    return Peaks(labels, find_core(points, graph, labels, centers), centers, *measures)


def _normalize(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Drop constant columns and scale the usual spread to about 1. Return the unit too."""
    points = points[:, (points != points[0]).any(axis=0)]
    with np.errstate(over="ignore"):
        offsets = np.nan_to_num(points - np.quantile(points, 0.5, axis=0, method="lower"))
        spread = np.quantile(np.abs(offsets).max(axis=1), 0.5, method="higher")
        # Dividing by a power of two is exact, so equal distances stay equal.
        unit = float(np.ldexp(0.5, np.frexp(spread)[1]))
        return (offsets / unit).clip(-_FARTHEST, _FARTHEST), unit


def _groups_by_density(
    graph: DensityGraph, weights: np.ndarray, separation: np.ndarray, k: int | None
) -> np.ndarray:
    parents = denser_parents(graph)
    is_mode = parents == np.arange(len(parents))
    # With fewer modes than k, the points that stand out in the decision graph make up the number.
    modes = np.lexsort((-graph.density * separation, ~is_mode))[: k or 0]
    basin = find_basins(parents, modes)
    merges = build_merge_tree(graph, weights, basin, named=set())
    labels = apply_merges(basin, merges_to_keep(merges, weights, graph.columns, k))
    if k is None and not labels.any() and len(weights) <= _HANDFUL and weights.min() >= _REPEATED:
        return np.arange(len(weights))
    return labels


def _groups_by_centers(graph: DensityGraph, weights: np.ndarray, centers: np.ndarray) -> np.ndarray:
    basin = find_basins(denser_parents(graph), centers)
    return apply_merges(
        basin, build_merge_tree(graph, weights, basin, named=set(basin[centers].tolist()))
    )


def _smoothed(
    graph: DensityGraph, weights: np.ndarray, labels: np.ndarray, anchors: np.ndarray
) -> np.ndarray:
    """Smooth the borders. The anchors keep their labels, so that no group is left empty."""
    smoothed = smooth_labels(graph, weights, labels)
    smoothed[anchors] = labels[anchors]
    return smoothed


def _densest(graph: DensityGraph, labels: np.ndarray) -> np.ndarray:
    return np.array([group[graph.density[group].argmax()] for group in members_of(labels)])

"""Find the groups, with their centres and cores, from the peaks of the points' density."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.cores import find_core
from peakflow.friends.algorithm.centers.density import (
    DENSITY_NEIGHBORS,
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

# A row is in a core if it is no farther from a core landmark than that landmark's n-th neighbour. A
# higher n leaves fewer rows to the rounds, and lets more noise into the cores.
_SPACING_NEIGHBORS = 8
# Density cannot be estimated from a handful of points, so each is a group if each stands for at
# least `_REPEATED` rows. Looser limits would call any few repeated values groups.
_HANDFUL, _REPEATED = 5, 3
# Coordinates are clipped here, in units of the usual spread, so that their squares stay finite.
_FARTHEST = 1e100


@dataclass(frozen=True)
class Peaks:
    """The groups of a set of points. Every array but `centers` has one entry per point."""

    labels: np.ndarray
    """Each point's group. The group with the most rows is 0."""
    core: np.ndarray
    """Whether classification starts from the point. True of centres, never of far outliers."""
    centers: np.ndarray
    """The index of each group's centre."""
    density: np.ndarray
    separation: np.ndarray
    """The distance to the nearest denser point; for the densest, to the farthest point."""
    spacing: np.ndarray
    """The distance to the 8th nearest other point, or to the farthest if there are fewer."""


class DensityModel:
    """Estimates the density of two or more distinct, finite points, each with `weights` rows."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        self.points, self._unit = _normalize(points)
        self.weights = weights
        self._neighbors = find_neighbors(self.points, DENSITY_NEIGHBORS)
        self._graph = build_density_graph(self.points, weights, self._neighbors)
        self._separation = distance_to_denser(self.points, self._neighbors, self._graph.rank)

    def groups(self, k: int | None) -> np.ndarray:
        """Split the points at the valleys of density, into `k` groups or as many as there are."""
        graph, weights = self._graph, self.weights
        parents = denser_parents(graph)
        is_mode = parents == np.arange(len(parents))
        # With fewer than k modes, the points that stand out in the decision graph are added.
        modes = np.lexsort((-graph.density * self._separation, ~is_mode))[: k or 0]
        basin = find_basins(parents, modes)
        merges = build_merge_tree(graph, weights, basin, named=set())
        labels = apply_merges(basin, merges_to_keep(merges, weights, graph.columns, k))
        if not (k or labels.any()) and len(weights) <= _HANDFUL and weights.min() >= _REPEATED:
            return np.arange(len(weights))
        return labels

    def groups_around(self, centers: np.ndarray) -> np.ndarray:
        """Split the points at the valleys of density, into one group for each of the `centers`."""
        basin = find_basins(denser_parents(self._graph), centers)
        merges = build_merge_tree(self._graph, self.weights, basin, set(basin[centers].tolist()))
        return apply_merges(basin, merges)

    def peaks(self, labels: np.ndarray, centers: np.ndarray | None = None) -> Peaks:
        """Find the groups' cores, and take their densest points as centres unless given some."""
        graph, unit = self._graph, self._unit
        if centers is None:
            centers = np.array([each[graph.density[each].argmax()] for each in members_of(labels)])
        centers = centers[labels[centers].argsort()]
        spacing = self._neighbors.nearest(_SPACING_NEIGHBORS).distance[:, -1]
        with np.errstate(over="ignore"):
            measures = np.nan_to_num(
                [graph.density / unit, self._separation * unit, spacing * unit]
            )
        return Peaks(labels, find_core(self.points, graph, labels, centers), centers, *measures)


def heaviest_first(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Number the groups from 0, by falling weight."""
    labels = np.unique(labels, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(labels, weights), kind="stable"))[labels]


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
    density_model = DensityModel(points, weights)
    labels = density_model.groups(k) if centers is None else density_model.groups_around(centers)
    return density_model.peaks(heaviest_first(labels, weights), centers)


def _normalize(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Drop constant columns and scale the usual spread to about 1. Return the unit too."""
    points = points[:, (points != points[0]).any(axis=0)]
    with np.errstate(over="ignore"):
        offsets = np.nan_to_num(points - np.quantile(points, 0.5, axis=0, method="lower"))
        spread = np.quantile(np.abs(offsets).max(axis=1), 0.5, method="higher")
        # Dividing by a power of two is exact, so equal distances stay equal.
        unit = float(np.ldexp(0.5, np.frexp(spread)[1]))
        return (offsets / unit).clip(-_FARTHEST, _FARTHEST), unit

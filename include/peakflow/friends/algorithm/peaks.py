"""Find the groups' centres and cores as the peaks of a density landscape."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.borders import find_core, settle
from peakflow.friends.algorithm.density import DENSITY_NEIGHBORS, Landscape, survey
from peakflow.friends.algorithm.group_count import merges_to_keep
from peakflow.friends.algorithm.hills import climb, hills_below, join, merge_hills
from peakflow.friends.algorithm.neighbor_graph import distance_to_denser, find_neighbors, members_of

LANDMARK_CAP = 20_000
"""The most distinct rows that `find_peaks` is given. A group of 0.5% has 100 of them."""

_SPACING_NEIGHBORS = 8
# A handful of points has no landscape. If each stands for several rows, each is a group.
_HANDFUL, _REPEATED = 5, 3
# In units of the usual spread. Squares of this are still finite.
_FARTHEST = 1e100


@dataclass(frozen=True)
class Peaks:
    """The groups of a set of points. Every array but `centers` has one entry a point."""

    labels: np.ndarray
    """The group, from 0 for the heaviest."""
    core: np.ndarray
    """Whether classification starts from the point. Centres do, and far outliers never."""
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
    landscape = survey(points, weights, neighbors)
    separation = distance_to_denser(points, neighbors, landscape.rank)

    if centers is None:
        labels = _free_groups(landscape, weights, separation, k)
        labels = _settled(landscape, weights, labels, _densest(landscape, labels))
        centers = _densest(landscape, labels)
    else:
        labels = _settled(landscape, weights, _named_groups(landscape, weights, centers), centers)
        centers = centers[np.argsort(labels[centers])]

    heaviest_first = np.argsort(-np.bincount(labels, weights), kind="stable")
    labels, centers = np.argsort(heaviest_first)[labels], centers[heaviest_first]
    spacing = neighbors.nearest(_SPACING_NEIGHBORS).distance[:, -1]
    with np.errstate(over="ignore"):
        measures = np.nan_to_num([landscape.density / unit, separation * unit, spacing * unit])
    return Peaks(labels, find_core(points, landscape, labels, centers), centers, *measures)


def _normalize(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Drop constant columns and bring the usual spread near 1. Also gives the unit."""
    points = points[:, (points != points[0]).any(axis=0)]
    with np.errstate(over="ignore"):
        offsets = np.nan_to_num(points - np.quantile(points, 0.5, axis=0, method="lower"))
        spread = np.quantile(np.abs(offsets).max(axis=1), 0.5, method="higher")
        # Dividing by a power of two is exact, so equal distances stay equal.
        unit = float(np.ldexp(0.5, np.frexp(spread)[1]))
        return (offsets / unit).clip(-_FARTHEST, _FARTHEST), unit


def _free_groups(
    landscape: Landscape, weights: np.ndarray, separation: np.ndarray, k: int | None
) -> np.ndarray:
    uphill = climb(landscape)
    is_summit = uphill == np.arange(len(uphill))
    # With fewer summits than k, the best of the decision graph make up the number.
    summits = np.lexsort((-landscape.density * separation, ~is_summit))[: k or 0]
    hill = hills_below(uphill, summits)
    merges = merge_hills(landscape, weights, hill, named=set())
    labels = join(hill, merges_to_keep(merges, weights, landscape.columns, k))
    if k is None and not labels.any() and len(weights) <= _HANDFUL and weights.min() >= _REPEATED:
        return np.arange(len(weights))
    return labels


def _named_groups(landscape: Landscape, weights: np.ndarray, centers: np.ndarray) -> np.ndarray:
    hill = hills_below(climb(landscape), centers)
    return join(hill, merge_hills(landscape, weights, hill, named=set(hill[centers].tolist())))


def _settled(
    landscape: Landscape, weights: np.ndarray, labels: np.ndarray, anchors: np.ndarray
) -> np.ndarray:
    """Settle the borders. The anchors stay where they are, so that no group is left empty."""
    settled = settle(landscape, weights, labels)
    settled[anchors] = labels[anchors]
    return settled


def _densest(landscape: Landscape, labels: np.ndarray) -> np.ndarray:
    return np.array([group[landscape.density[group].argmax()] for group in members_of(labels)])

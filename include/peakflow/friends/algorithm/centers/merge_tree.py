"""Split the points into basins of attraction, and merge the basins, the least distinct first.

A mode is a point with no denser neighbour close by. Its basin is the points that reach it by
stepping from each point to its nearest denser neighbour.
"""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.density import DensityGraph
from peakflow.friends.algorithm.neighbors.graph import components

# How much a basin's weight counts in its score. A higher power merges small groups away sooner; a
# lower one keeps more noise.
SIZE_POWER = 0.6
# Depth adds little to a score beyond this. A higher limit lets a few far outliers outrank a large
# group; a lower one makes clear and weak valleys score alike.
_SATURATION_DEPTH = 10.0


@dataclass(frozen=True)
class Merge:
    """The merge of two basins. The merged basin keeps the number of the heavier."""

    lighter: int
    heavier: int
    lighter_weight: float
    heavier_weight: float
    depth: float
    """The depth of the valley between the basins, measured from the lower of the two."""
    score: float
    """The `distinctness` of the less distinct basin."""


def denser_parents(graph: DensityGraph) -> np.ndarray:
    """Return each point's nearest denser neighbour. A mode is its own parent."""
    near, rank = graph.neighbors, graph.rank
    # The nearest neighbour is always close, even where the radius was clipped or rounded down.
    reach = np.maximum(graph.radius, near.distance[:, 0])
    uphill = (rank[near.index] < rank[:, None]) & (near.distance <= reach[:, None])
    points = np.arange(len(rank))
    return np.where(uphill.any(axis=1), near.index[points, uphill.argmax(axis=1)], points)


def find_basins(parents: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """Label each point with its basin. Each of `modes` starts a basin, even if it has a parent."""
    points = np.arange(len(parents))
    steps = np.stack([points, parents])
    steps[1, modes] = modes
    return components(len(points), steps)


def distinctness(weight: float, depth: float) -> float:
    """Score a basin by its weight and by the depth of the valley between it and another basin.

    The score is proportional to e^depth for a shallow valley, and levels off for a deep one.
    """
    barrier = float(np.logaddexp(0, depth))
    return weight**SIZE_POWER * -math.expm1(-barrier / _SATURATION_DEPTH)


class _Basins:
    """The basins that remain, with the flow across each of their borders."""

    def __init__(
        self, graph: DensityGraph, weights: np.ndarray, basin: np.ndarray, named: set[int]
    ) -> None:
        self.weight: list[float] = np.bincount(basin, weights).tolist()
        self.volume: list[float] = np.bincount(basin, weights * graph.level).tolist()
        self.named = set(named)
        self.borders: list[dict[int, float]] = [{} for _ in self.weight]
        ends = basin[graph.edges]
        crossing = ends[0] != ends[1]
        pairs = zip(*ends[:, crossing].tolist(), graph.flow[crossing].tolist(), strict=True)
        for one, other, flow in pairs:
            self._add_flow(one, other, flow)

    def _add_flow(self, one: int, other: int, flow: float) -> None:
        if one not in self.named or other not in self.named:
            total = self.borders[one].get(other, 0.0) + flow
            self.borders[one][other] = self.borders[other][one] = total

    def depth(self, basin: int, other: int) -> float:
        """Return log(the basin's mean level / its flow to the other)."""
        mean_level = self.volume[basin] / self.weight[basin]
        return math.log(mean_level) - math.log(self.borders[basin][other])

    def score(self, basin: int, other: int) -> float:
        return distinctness(self.weight[basin], self.depth(basin, other))

    def closest(self, basin: int) -> int:
        return max(self.borders[basin], key=self.borders[basin].__getitem__)

    def merge(self, one: int, other: int) -> tuple[Merge, list[int]]:
        """Merge two basins, and also return the basins whose lowest score may have changed."""
        lighter, heavier = sorted((one, other), key=self.weight.__getitem__)
        depth = min(self.depth(one, other), self.depth(other, one))
        weights = self.weight[lighter], self.weight[heavier]
        merge = Merge(lighter, heavier, *weights, depth, self.score(one, other))
        self.weight[heavier] += self.weight[lighter]
        self.volume[heavier] += self.volume[lighter]
        moved, self.borders[lighter] = self.borders[lighter], {}
        changed = list(moved)
        for neighbor in moved:
            del self.borders[neighbor][lighter]
        if lighter in self.named:
            self.named.add(heavier)
            for rival in sorted(self.named & self.borders[heavier].keys()):
                del self.borders[heavier][rival], self.borders[rival][heavier]
                changed.append(rival)
        for neighbor, flow in moved.items():
            if neighbor != heavier:
                self._add_flow(heavier, neighbor, flow)
        return merge, changed


def build_merge_tree(
    graph: DensityGraph, weights: np.ndarray, basin: np.ndarray, named: set[int]
) -> list[Merge]:
    """List the merges that leave one basin, or one for each of the `named` basins."""
    basins = _Basins(graph, weights, basin, named)
    queue: list[tuple[float, int, int]] = []
    latest: dict[int, tuple[float, int, int]] = {}

    def enqueue(number: int) -> None:
        latest.pop(number, None)
        if basins.borders[number]:
            other = basins.closest(number)
            latest[number] = (basins.score(number, other), number, other)
            heapq.heappush(queue, latest[number])

    for number in range(len(basins.weight)):
        enqueue(number)
    merges = []
    while queue:
        _, one, other = entry = heapq.heappop(queue)
        if latest.get(one) is entry:
            merge, changed = basins.merge(one, other)
            merges.append(merge)
            for number in [merge.lighter, *changed]:
                enqueue(number)
    return merges


def apply_merges(basin: np.ndarray, merges: list[Merge]) -> np.ndarray:
    """Label each point with the group that these merges put its basin in."""
    pairs = np.array([(merge.lighter, merge.heavier) for merge in merges], dtype=np.intp)
    return components(basin.max() + 1, pairs.reshape(-1, 2).T)[basin]

"""Climb from each point to a summit, then merge the hills, the least distinct first."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.density import DensityGraph
from peakflow.friends.algorithm.neighbors.graph import components

SIZE_POWER = 0.6
_DEPTH_OFFSET = 0.6
_DEEP = 10.0


@dataclass(frozen=True)
class Merge:
    """Two hills become one, which goes on under the number of the heavier."""

    lighter: int
    heavier: int
    lighter_weight: float
    heavier_weight: float
    depth: float
    """Of the valley between them, seen from the hill that rises less above it."""
    score: float
    """How distinct the less distinct of the two was."""


def denser_parents(graph: DensityGraph) -> np.ndarray:
    """Each point's nearest denser neighbour; a summit, with none close by, gives itself."""
    near, rank = graph.neighbors, graph.rank
    # The nearest neighbour is always close, even where the radius was clipped or rounded down.
    reach = np.maximum(graph.radius, near.distance[:, 0])
    parents = (rank[near.index] < rank[:, None]) & (near.distance <= reach[:, None])
    points = np.arange(len(rank))
    return np.where(parents.any(axis=1), near.index[points, parents.argmax(axis=1)], points)


def find_basins(parents: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """Each point's hill, where the climb also ends at each of `summits`."""
    points = np.arange(len(parents))
    steps = np.stack([points, parents])
    steps[1, modes] = modes
    return components(len(points), steps)


def distinctness(weight: float, depth: float) -> float:
    """Grows with a hill's weight, and with its valley's depth until that is plainly deep.

    Behind a shallow valley it is in proportion to e^depth. The limit keeps a far speck from
    outranking a large group.
    """
    barrier = float(np.logaddexp(0, depth + _DEPTH_OFFSET))
    return weight**SIZE_POWER * -math.expm1(-barrier / _DEEP)


class _Basins:
    """The hills that remain, with the flow across each of their borders."""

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
            self._widen(one, other, flow)

    def _widen(self, one: int, other: int, flow: float) -> None:
        if one not in self.named or other not in self.named:
            total = self.borders[one].get(other, 0.0) + flow
            self.borders[one][other] = self.borders[other][one] = total

    def depth(self, basin: int, other: int) -> float:
        """log(the hill's mean level / the flow to the other)."""
        mean_level = self.volume[basin] / self.weight[basin]
        return math.log(mean_level) - math.log(self.borders[basin][other])

    def score(self, basin: int, other: int) -> float:
        return distinctness(self.weight[basin], self.depth(basin, other))

    def closest(self, basin: int) -> int:
        return max(self.borders[basin], key=self.borders[basin].__getitem__)

    def merge(self, one: int, other: int) -> tuple[Merge, list[int]]:
        """Merge two hills. Also gives the hills whose lowest score may have changed."""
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
                self._widen(heavier, neighbor, flow)
        return merge, changed


def build_merge_tree(
    graph: DensityGraph, weights: np.ndarray, basin: np.ndarray, named: set[int]
) -> list[Merge]:
    """Merge the hills into one, or into one for each of the `named` hills."""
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
    """Each point's group, once these merges are made."""
    pairs = np.array([(merge.lighter, merge.heavier) for merge in merges], dtype=np.intp)
    return components(basin.max() + 1, pairs.reshape(-1, 2).T)[basin]

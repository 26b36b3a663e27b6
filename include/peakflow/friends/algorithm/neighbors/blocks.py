"""Cut space into blocks of about equal weight, so that each task searches one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.neighbors.search import ROUNDING_SLACK


@dataclass(frozen=True)
class _Cut:
    column: int
    at: float
    below: "_Cut | int"  # a further cut, or a block's number
    above: "_Cut | int"


class Blocks:
    """A k-d split of a weighted sample into blocks 0 to `count` - 1. Some may be empty."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, count: int) -> None:
        self.count = count
        self._root = _split(points, weights, 0, count)

    def within_radius(self, points: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pair each row with every block that may hold a point within the row's radius.

        A row with a radius of 0 gets only its own block.
        """
        found = list(_descend(self._root, points, radii * ROUNDING_SLACK, np.arange(len(points))))
        rows, blocks = zip(*found, strict=True)
        return np.concatenate(rows), np.repeat(blocks, list(map(len, rows))).astype(np.int32)


def _split(points: np.ndarray, weights: np.ndarray, first: int, count: int) -> _Cut | int:
    if count == 1 or len(points) == 1:
        return first
    # Unlike a variance, the mean deviation from the median is not ruled by a few far points.
    column = int(np.abs(points - np.median(points, axis=0)).sum(axis=0).argmax())
    levels, level = np.unique(points[:, column], return_inverse=True)
    shares = np.cumsum(np.bincount(level, weights))[:-1] / weights.sum()
    last = np.abs(shares - count // 2 / count).argmin()
    lower = min(max(round(shares[last] * count), 1), count - 1)
    below = level <= last
    return _Cut(
        column,
        levels[last + 1],
        _split(points[below], weights[below], first, lower),
        _split(points[~below], weights[~below], first + lower, count - lower),
    )


def _descend(
    node: _Cut | int, points: np.ndarray, radii: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, int]]:
    if isinstance(node, int):
        yield rows, node
        return
    past = points[rows, node.column] - node.at
    yield from _descend(node.below, points, radii, rows[past < radii[rows]])
    yield from _descend(node.above, points, radii, rows[-past <= radii[rows]])

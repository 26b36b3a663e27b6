"""A 2-D picture of topics: similar topics lie close, and titles lie around their own."""

import numpy as np
from sklearn.manifold import smacof

from peakflow.titles.algorithm.vectors.space import Centers, SimilaritySpace, TitleBlock

# More steps of scaling fit the distances better, each in time quadratic in the topics.
_STEPS = 100
# A higher power keeps titles at their own topic; a lower one shows more of what else they resemble.
_ATTRACTION_POWER = 8
# How far the titles that fit poorly lie from their topic. More overlaps the topics; less piles up
# the dots.
_SCATTER = 0.6
# A title's hash picks one of this many directions, enough to look continuous.
_DIRECTIONS = 4096
_LEAST_SIMILARITY = 1e-6  # prevents a division by zero


class Layout:
    def __init__(self, space: SimilaritySpace, centers: Centers) -> None:
        self._space, self._centers = space, np.array(centers)
        similarity = space.similarity(self._centers, self._centers)
        self._places = _multidimensional_scaling(np.sqrt((1 - similarity).clip(0)))

    def places(self, block: TitleBlock) -> np.ndarray:
        """Place each title towards the topics that it resembles, and outwards if it fits poorly."""
        similarity = self._space.similarity(block.points, self._centers).clip(_LEAST_SIMILARITY, 1)
        best = similarity.max(axis=1, keepdims=True)
        pulls = (similarity / best) ** _ATTRACTION_POWER
        angles = 2 * np.pi * (block.priorities % _DIRECTIONS) / _DIRECTIONS
        radii = _SCATTER * np.sqrt((1 - best) / len(self._centers))
        offsets = radii * np.column_stack([np.cos(angles), np.sin(angles)])
        return pulls @ self._places / pulls.sum(axis=1, keepdims=True) + offsets


def _multidimensional_scaling(distances: np.ndarray) -> np.ndarray:
    if len(distances) < 2:
        return np.zeros((len(distances), 2))
    symmetric = (distances + distances.T) / 2
    return smacof(symmetric, n_init=1, max_iter=_STEPS, random_state=0, eps=0)[0]

"""A 2-D picture of topics: similar topics lie close, and titles lie around their own."""

import numpy as np

from peakflow.titles.algorithm.vectors.space import Centers, SimilaritySpace, TitleBlock

_STEPS = 100
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Layout:
    def __init__(self, space: SimilaritySpace, centers: Centers) -> None:
        self._space, self._centers = space, np.array(centers)
        similarity = space.similarity(self._centers, self._centers)
        self._places = _multidimensional_scaling(np.sqrt((1 - similarity).clip(0)))

    def places(self, block: TitleBlock) -> np.ndarray:
        """A title is drawn towards each topic that it resembles, and outwards if it fits poorly."""
        similarity = self._space.similarity(block.points, self._centers).clip(1e-6, 1)
        best = similarity.max(axis=1, keepdims=True)
        pulls = (similarity / best) ** 8
        angles = 2 * np.pi * (block.priorities % 4096) / 4096
        radii = 0.6 * np.sqrt((1 - best) / len(self._centers))
        offsets = radii * np.column_stack([np.cos(angles), np.sin(angles)])
        return pulls @ self._places / pulls.sum(axis=1, keepdims=True) + offsets


def _multidimensional_scaling(distances: np.ndarray) -> np.ndarray:
    """Multidimensional scaling by stress majorisation, from a sunflower spiral."""
    turns = np.arange(len(distances))
    places = np.sqrt(turns) * np.exp(1j * _GOLDEN_ANGLE * turns)
    for _ in range(_STEPS):
        gaps = places[:, None] - places
        places = (distances * gaps / np.abs(gaps).clip(1e-9)).mean(axis=1)
    return np.column_stack([places.real, places.imag])

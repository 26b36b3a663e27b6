"""The space of a table in several languages: each one's own semantic space, side by side.

In one graph the gap between the languages would outweigh every topic.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from peakflow.titles.algorithm.text.languages import language_numbers
from peakflow.titles.algorithm.vectors.semantic import SemanticSpace, VectorSpace


@dataclass(frozen=True)
class MultilingualSpace(VectorSpace):
    """A title's point is zero outside the coordinates of its language."""

    spaces: dict[str, SemanticSpace]  # by script, the commonest first

    @property
    def coordinates(self) -> list[slice]:
        widths = (space.directions.shape[1] for space in self.spaces.values())
        return [slice(*bounds) for bounds in pairwise(accumulate(widths, initial=0))]

    def encode(self, titles: list[str], embeddings: np.ndarray | None) -> np.ndarray:
        numbers, coordinates = language_numbers(titles, list(self.spaces)), self.coordinates
        points = np.zeros((len(titles), coordinates[-1].stop), np.int8)
        for number, space in enumerate(self.spaces.values()):
            rows = np.flatnonzero(numbers == number)
            points[rows, coordinates[number]] = space.encode([titles[row] for row in rows], None)
        return points

    def without_features(self) -> "MultilingualSpace":
        return MultilingualSpace({key: own.without_features() for key, own in self.spaces.items()})

    def similarity(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Compare within each language, since a section's centre may lie in several."""
        cosines = super().similarity
        return np.sum([cosines(points[:, own], others[:, own]) for own in self.coordinates], axis=0)

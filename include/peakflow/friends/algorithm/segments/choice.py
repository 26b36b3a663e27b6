"""Choose between the natural groups, which valleys part, and segments, which overlap.

Segments compete if they explain the rows better than every coarser grouping does. Of these and the
natural groups, the one with the highest `score` wins.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.centers.peaks import DensityModel
from peakflow.friends.algorithm.segments.sample import SegmentSample

# With more segments than this, nobody can keep them apart.
_MOST_SEGMENTS = 10
# Segments are tried in a table of this many rows, if each would have this many distinct ones.
_FEWEST_ROWS, _ROWS_A_SEGMENT = 40, 5
# The log likelihood, in nats a row, that finer segments must add. Less cuts more even clouds.
_LEAST_GAIN = 0.01
# What each group costs in modularity. More gives fewer segments.
_GROUP_COST = 0.02
# What clean valleys earn for each doubling of the groups, and the conductance at which a border is
# no valley. More of either keeps more shapes whole, and more unions of overlapping groups too.
_VALLEY_REWARD, _NO_VALLEY = 0.5, 0.16


@dataclass(frozen=True)
class Choice:
    labels: np.ndarray
    natural: bool


class Groupings:
    """The groupings of two or more distinct points.

    `trust` is how far valleys count, from 0 to 1.
    """

    def __init__(self, density_model: DensityModel, trust: float) -> None:
        self._density_model, self._trust = density_model, trust

    @cached_property
    def natural(self) -> Choice:
        return Choice(self._density_model.groups(None), True)

    @cached_property
    def sample(self) -> SegmentSample:
        return SegmentSample(self._density_model.points, self._density_model.weights)

    def best(self, k: int | None) -> Choice:
        return max(self._competitors(), key=self.score) if k is None else self._best_of_size(k)

    def score(self, choice: Choice) -> float:
        """Return the modularity, less a cost for each group, plus a reward for clean valleys."""
        count = min(len(np.unique(choice.labels)), _MOST_SEGMENTS)
        modularity, conductance = self.sample.links(choice.labels)
        limit = _NO_VALLEY * max(self._trust, 1 / 2)
        valleys = choice.natural * np.log2(count) * max(0, 1 - conductance / limit)
        return modularity - _GROUP_COST * count + _VALLEY_REWARD * self._trust * valleys

    @property
    def _most_segments(self) -> int:
        enough = self._density_model.weights.sum() >= _FEWEST_ROWS
        return len(self.sample.rows) // _ROWS_A_SEGMENT if enough else 0

    def _competitors(self) -> list[Choice]:
        sample, natural = self.sample, self.natural.labels
        competitors, best = [self.natural], -np.inf
        for count in range(1, min(_MOST_SEGMENTS, self._most_segments) + 1):
            if count == natural.max() + 1:
                best = max(best, sample.log_likelihood(natural) + sample.flatness(natural))
            segments = sample.segments(count)
            likelihood = sample.log_likelihood(segments)
            if count > 1 and likelihood >= best + _LEAST_GAIN:
                competitors.append(Choice(segments, False))
            best = max(best, likelihood)
        return competitors

    def _best_of_size(self, k: int) -> Choice:
        """Take segments if they explain the rows better, and the valleys are no better borders."""
        sample, peaks = self.sample, self._density_model.groups(k)
        if k > self._most_segments:
            return Choice(peaks, True)
        segments = sample.segments(k)
        leak = sample.links(segments)[1]
        # Where even the segments leak this much, the groups overlap and borders tell nothing.
        has_borders = sample.links(peaks)[1] <= self._trust * leak and leak < _NO_VALLEY
        if not has_borders and sample.log_likelihood(segments) > sample.log_likelihood(peaks):
            return Choice(segments, False)
        return Choice(peaks, True)

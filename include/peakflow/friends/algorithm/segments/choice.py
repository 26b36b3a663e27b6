"""Choose between the natural groups, which valleys separate, and segments, which overlap.

Segments compete if they explain the rows better than every coarser grouping does. Of these and the
natural groups, the one with the highest `score` wins.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.centers.peaks import DensityModel
from peakflow.friends.algorithm.segments.sample import SegmentSample

# With more segments than this, nobody can keep them apart.
_MOST_SEGMENTS = 8
# Segments are tried in a table of this many rows, if each would have this many distinct ones.
_FEWEST_ROWS, _ROWS_A_SEGMENT = 40, 5
# The log likelihood, in nats a row, that finer segments must add. Less cuts more even clouds.
_LEAST_GAIN = 0.01
# What each group costs in modularity, up to so many groups. A higher cost gives fewer segments.
_GROUP_COST, _MOST_COUNTED = 0.015, 12
# In a table of activity, fewer groups than this cost no less. Two bands of dates are of little use.
_FEWEST_USEFUL = 5
# What clean valleys earn for each doubling of the groups, and the share of cut links at which the
# borders are no valleys. More of either keeps more shapes whole, and more unions of groups too.
_VALLEY_REWARD, _NO_VALLEY = 0.5, 0.1
# Groups are clearly better with this much more score, or this many times less inertia. Fresh fits
# of nearly equal tables differ by less. More keeps old groups longer, and lets them grow staler.
_SCORE_MARGIN, _INERTIA_MARGIN = 0.07, 1.3


@dataclass(frozen=True)
class Choice:
    """A label for each point, and whether the groups are natural ones or segments."""

    labels: np.ndarray
    natural: bool


class Groupings:
    """Finds and compares the groupings of two or more distinct points.

    `valley_weight` says how much valleys count, from 0 to 1. `is_activity` says that the columns
    are mostly amounts and dates, as a shop's are.
    """

    def __init__(
        self, density_model: DensityModel, valley_weight: float, is_activity: bool
    ) -> None:
        self._density_model = density_model
        self._valley_weight, self._is_activity = valley_weight, is_activity

    @cached_property
    def natural(self) -> Choice:
        return Choice(self._density_model.groups(None), True)

    @cached_property
    def sample(self) -> SegmentSample:
        return SegmentSample(self._density_model.points, self._density_model.weights)

    def best(self, k: int | None) -> Choice:
        """Return the best grouping into `k` groups, or into any number."""
        if k is not None:
            return self._best_of_size(k)
        segments: Iterable[np.ndarray] = self._likely_segments()
        if self._is_activity and next(iter(segments), None) is not None:
            # Activity has no breaks, and so no true number of groups. The few most active users
            # matter most, and fine, compact segments set them apart.
            segments = [self.sample.compact_segments(min(_MOST_SEGMENTS, self._most_segments))]
        return max([self.natural, *(Choice(each, False) for each in segments)], key=self.score)

    def score(self, choice: Choice) -> float:
        """Return the modularity, less a cost for each group, plus a reward for clean valleys."""
        count = min(len(np.unique(choice.labels)), _MOST_COUNTED)
        modularity, cut = self.sample.links(choice.labels)
        limit = _NO_VALLEY * max(self._valley_weight, 1 / 2)
        valleys = choice.natural * np.log2(count) * max(0, 1 - cut / limit)
        cost = _GROUP_COST * max(count, _FEWEST_USEFUL * self._is_activity)
        return modularity - cost + _VALLEY_REWARD * self._valley_weight * valleys

    def is_clearly_better(self, new: Choice, old: Choice) -> bool:
        """Tell whether new groups are worth moving many users for."""
        if self._is_activity and not (new.natural or old.natural):
            return self.sample.inertia(old.labels) > _INERTIA_MARGIN * self.sample.inertia(
                new.labels
            )
        # Valleys count only between two natural groupings, so that neither kind outstays the other.
        both_natural = new.natural and old.natural
        scores = [self.score(Choice(each.labels, both_natural)) for each in (new, old)]
        return scores[0] > scores[1] + _SCORE_MARGIN

    @property
    def _most_segments(self) -> int:
        enough = self._density_model.weights.sum() >= _FEWEST_ROWS
        return len(self.sample.rows) // _ROWS_A_SEGMENT if enough else 0

    def _likely_segments(self) -> Iterator[np.ndarray]:
        """Yield the segments that explain the rows better than every coarser grouping does."""
        sample, natural = self.sample, self.natural.labels
        best = -np.inf
        for count in range(1, min(_MOST_SEGMENTS, self._most_segments) + 1):
            if count == natural.max() + 1:
                best = max(best, sample.log_likelihood(natural) + sample.flatness(natural))
            segments = sample.segments(count)
            likelihood = sample.log_likelihood(segments)
            if count > 1 and likelihood >= best + _LEAST_GAIN:
                yield segments
            best = max(best, likelihood)

    def _best_of_size(self, k: int) -> Choice:
        """Take segments if they explain the rows better, and the valleys are no better borders."""
        sample, peaks = self.sample, self._density_model.groups(k)
        if k > self._most_segments:
            return Choice(peaks, True)
        segments = sample.segments(k)
        cut = sample.links(segments)[1]
        # Where even the segments cut this many links, the groups overlap and borders tell nothing.
        has_borders = sample.links(peaks)[1] <= self._valley_weight * cut and cut < _NO_VALLEY
        if not has_borders and sample.log_likelihood(segments) > sample.log_likelihood(peaks):
            return Choice(segments, False)
        return Choice(peaks, True)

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

# People cannot keep more segments than this apart.
_MOST_SEGMENTS = 8
# Segments are tried only if the table has enough rows, and each segment enough distinct rows.
_FEWEST_ROWS, _ROWS_A_SEGMENT = 40, 5
# Finer segments must add this log likelihood, in nats per row. Less splits more uniform clouds.
_LEAST_GAIN = 0.01
# Each group, up to `_MOST_COUNTED`, costs this much modularity. More gives fewer segments.
_GROUP_COST, _MOST_COUNTED = 0.015, 12
# In a table of activity, fewer groups than this still pay the cost of this many, because a coarse
# split, such as two bands of dates, is of little use.
_FEWEST_USEFUL = 5
# The reward for natural groups, per doubling of their number, and the share of cut links at which
# it falls to 0. Raising either keeps more shapes whole, but also leaves more true groups joined.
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
            # Activity varies smoothly, and so has no true number of groups. The few most active
            # users matter most, and it takes many compact segments to set them apart.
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
        # Valleys are rewarded only if both groupings are natural, so that the reward cannot keep
        # one kind of groups in place of the other.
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
        """Return `k` segments if they fit better, unless natural groups have cleaner borders."""
        sample, peaks = self.sample, self._density_model.groups(k)
        if k > self._most_segments:
            return Choice(peaks, True)
        segments = sample.segments(k)
        cut = sample.links(segments)[1]
        # If even the segments cut many links, the groups overlap, and cut links cannot decide.
        has_borders = sample.links(peaks)[1] <= self._valley_weight * cut and cut < _NO_VALLEY
        if not has_borders and sample.log_likelihood(segments) > sample.log_likelihood(peaks):
            return Choice(segments, False)
        return Choice(peaks, True)

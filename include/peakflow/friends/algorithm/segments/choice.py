"""Choose between the natural groups, which valleys part, and segments, which overlap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakflow.friends.algorithm.centers.peaks import DensityModel
from peakflow.friends.algorithm.features.kinds import FEW_AXES
from peakflow.friends.algorithm.segments.sample import GROUP_COST, SegmentSample

# Segments are tried in a table of this many rows, if each would have this many distinct ones.
_FEWEST_ROWS, _ROWS_A_SEGMENT = 40, 5
# With more segments than this, nobody can keep them apart.
MOST_SEGMENTS = 10
# The evidence, in nats a row, that finer segments must add. Cutting a normal cloud adds less.
_LEAST_GAIN = 0.05
# From this many natural groups, none is taken for a union of several.
_ENOUGH_GROUPS = 4
# With more than this share of the rows in one group, the others may be only its outskirts.
_DOMINANT = 0.75
# Groups that leak less than this are cleanly apart.
_CLEAN = 0.01
# Groups with a higher silhouette are compact (Kaufman and Rousseeuw's "reasonable structure").
_COMPACT = 0.5


@dataclass(frozen=True)
class Choice:
    labels: np.ndarray
    natural: bool


def choose_groups(density_model: DensityModel, k: int | None, rounded: bool) -> Choice:
    """Label the points. They are `rounded` if their columns repeat values, as a table's do."""
    natural = density_model.groups(None)
    peaks = natural if k in (None, natural.max() + 1) else density_model.groups(k)
    if density_model.weights.sum() < _FEWEST_ROWS or len(peaks) < 2 * _ROWS_A_SEGMENT or k == 1:
        return Choice(peaks, True)
    contest = _Contest(density_model, natural, rounded)
    segments = contest.better_segments() if k is None else contest.better_k_segments(peaks)
    return Choice(peaks, True) if segments is None else Choice(segments, False)


@dataclass
class _Contest:
    """Looks for segments that beat the `natural` groups."""

    density_model: DensityModel
    natural: np.ndarray
    rounded: bool

    def better_segments(self) -> np.ndarray | None:
        if self._natural_groups_stand():
            return None
        sample, natural = self._sample, self.natural
        most = min(MOST_SEGMENTS, len(sample.rows) // _ROWS_A_SEGMENT)
        segments = max(
            map(sample.segments, range(2, most + 1)), key=sample.selection_score, default=natural
        )
        finer = segments.max() >= natural.max()
        if (
            finer
            and sample.penalized_log_likelihood(segments)
            < sample.penalized_log_likelihood(natural) + _LEAST_GAIN
        ):
            return None
        if not natural.any():
            return None if sample.is_flat(segments) else segments
        # Valleys vouch for the natural groups, so these pay half the cost.
        refund = GROUP_COST / 2 * min(natural.max() + 1, MOST_SEGMENTS)
        return (
            segments
            if sample.selection_score(segments) > sample.selection_score(natural) + refund
            else None
        )

    def better_k_segments(self, peaks: np.ndarray) -> np.ndarray | None:
        """Return as many segments as `peaks` has groups, if they are better."""
        if peaks is self.natural and (self._few_axes or self._natural_groups_stand()):
            return None
        k, sample = peaks.max() + 1, self._sample
        if len(sample.rows) < k * _ROWS_A_SEGMENT:
            return None
        segments = sample.segments(k)
        # Evidence favours round groups. In few axes, a shape's own borders can be trusted more.
        if self._few_axes and sample.conductance(segments) >= sample.conductance(peaks):
            return None
        return (
            segments
            if sample.penalized_log_likelihood(segments) > sample.penalized_log_likelihood(peaks)
            else None
        )

    def _natural_groups_stand(self) -> bool:
        """Tell whether they can be neither unions of groups, nor slices of a lattice."""
        sizes = np.bincount(self.natural, self.density_model.weights)
        if len(sizes) == 1:
            return False
        dominant = sizes.max() > _DOMINANT * sizes.sum()
        enough = len(sizes) >= _ENOUGH_GROUPS and not dominant
        doubted = self.rounded and (dominant or enough)
        if (self._few_axes or enough) and not doubted:
            return True
        clean = self._sample.conductance(self.natural) < _CLEAN
        compact = self._sample.silhouette(self.natural) > _COMPACT
        if enough:
            return compact or (clean and (self._few_axes or len(sizes) <= MOST_SEGMENTS))
        return clean and not compact and not self.rounded  # entwined shapes

    @property
    def _few_axes(self) -> bool:
        return self.density_model.points.shape[1] <= FEW_AXES

    @cached_property
    def _sample(self) -> SegmentSample:
        return SegmentSample(self.density_model.points, self.density_model.weights)

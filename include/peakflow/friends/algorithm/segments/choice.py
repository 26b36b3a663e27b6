"""Choose between the natural groups, which valleys part, and segments, which overlap."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.centers.peaks import Landscape
from peakflow.friends.algorithm.segments.sample import SegmentSample

# A segment needs about this many distinct rows, and a table this many for segments to be tried.
_ROWS_A_SEGMENT, _FEWEST_ROWS = 10, 40
# With more segments than this, nobody can keep them apart.
_MOST_SEGMENTS = 10
# More natural groups than this, if they are not compact, are slices of a lattice.
_MOST_SLICES = 12
# Each segment costs this much quality, and each nat of evidence earns this much. Together they
# decide between counts of like quality.
_SEGMENT_COST, _EVIDENCE_WORTH = 0.02, 0.04
# Up to this many axes, density is measured well enough to be trusted.
_FEW_AXES = 3
# From this many natural groups, none is taken for a union of several.
_ENOUGH_GROUPS = 4
# With more than this share of the rows in one group, the others may be only its outskirts.
_DOMINANT = 0.75
# Groups that leak less than this are cleanly apart.
_CLEAN = 0.01
# Groups with a higher silhouette are compact (Kaufman and Rousseeuw's "reasonable structure").
_COMPACT = 0.5
# The evidence, in nats a row, that segments must add. Cutting an even patch adds nearly this much,
# and cutting one normal cloud under a third of it.
_CLEAR_GAIN, _LEAST_GAIN = 0.15, 0.05


@dataclass(frozen=True)
class Choice:
    labels: np.ndarray
    natural: bool


def choose_groups(landscape: Landscape, k: int | None, rounded: bool) -> Choice:
    """Label the points. They are `rounded` if their columns repeat values, as a table's do."""
    natural = landscape.groups(None)
    shown = k in (None, natural.max() + 1)
    peaks = natural if shown else landscape.groups(k)
    if len(peaks) < _FEWEST_ROWS or k == 1:
        return Choice(peaks, True)
    if k is None:
        segments = _better_segments(landscape, natural, rounded)
    else:
        segments = _better_k_segments(landscape, peaks, shown)
    return Choice(peaks, True) if segments is None else Choice(segments, False)


def _better_segments(landscape: Landscape, natural: np.ndarray, rounded: bool) -> np.ndarray | None:
    """Return segments, if the natural groups are too few or are slices of a lattice."""
    sizes = np.bincount(natural, landscape.weights)
    dominant, few_axes = sizes.max() > _DOMINANT * sizes.sum(), _has_few_axes(landscape)
    enough = len(sizes) >= _ENOUGH_GROUPS and not dominant
    doubted = rounded and (dominant or enough)
    if len(sizes) > 1 and (few_axes or enough) and not doubted:
        return None

    sample = SegmentSample(landscape.points, landscape.weights)
    if enough and sample.silhouette(natural) > _COMPACT:
        return None
    segments = _best_segments(sample, fewest=_ENOUGH_GROUPS if enough else 2)
    gain = sample.evidence(segments) - sample.evidence(natural)
    better = sample.quality(segments) > sample.quality(natural)
    clean = sample.leak(natural) < _CLEAN
    if len(sizes) == 1:
        wanted = gain > _LEAST_GAIN and not (few_axes and sample.is_flat(segments))
    elif enough:
        wanted = (better and not clean) or (len(sizes) > _MOST_SLICES and not (clean and few_axes))
    else:
        entwined = clean and not doubted and sample.silhouette(natural) < _COMPACT
        wanted = better and gain > _CLEAR_GAIN and not entwined
    return segments if wanted else None


def _better_k_segments(landscape: Landscape, peaks: np.ndarray, shown: bool) -> np.ndarray | None:
    """Return as many segments as `peaks` has groups, if they are better by every measure.

    The groups are `shown` if the data has that many natural ones.
    """
    k, few_axes = peaks.max() + 1, _has_few_axes(landscape)
    if shown and few_axes:
        return None
    sample = SegmentSample(landscape.points, landscape.weights)
    if 2 * len(sample.rows) < k * _ROWS_A_SEGMENT:
        return None
    measures = [
        sample.silhouette,
        (lambda each: -sample.leak(each)) if few_axes else sample.evidence,
    ]
    if shown or few_axes:
        measures.append(sample.quality)
    segments = sample.segments(k)
    return segments if all(measure(segments) > measure(peaks) for measure in measures) else None


def _has_few_axes(landscape: Landscape) -> bool:
    return landscape.points.shape[1] <= _FEW_AXES


def _best_segments(sample: SegmentSample, fewest: int) -> np.ndarray:
    def score(labels: np.ndarray) -> float:
        earned = _EVIDENCE_WORTH * sample.evidence(labels) - _SEGMENT_COST * labels.max()
        return sample.quality(labels) + earned

    most = min(_MOST_SEGMENTS, len(sample.rows) // _ROWS_A_SEGMENT)
    return max(map(sample.segments, range(min(fewest, most), most + 1)), key=score)

"""Measure how well the groups hold when the rows are drawn again (Hennig, 2007)."""

import numpy as np

from peakflow.friends.algorithm.centers.peaks import DensityModel
from peakflow.friends.algorithm.features.sampling import take_sample
from peakflow.friends.algorithm.segments.sample import SegmentSample

# More resamples give a steadier figure, and each costs a fit.
_RESAMPLES = 5
# Each keeps this share of the rows, of at most so many landmarks.
_KEPT, _LANDMARKS = 0.8, 4000


def group_stability(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    count: int,
    natural: bool,
    compact: bool,
) -> list[float]:
    """Return each group's mean Jaccard index with the group most like it in a fit on a resample.

    The points are distinct. Each fit is asked for `count` groups, and uses the same method:
    valleys for `natural` groups, k-means for `compact` segments, and else a mixture.
    """
    random = np.random.default_rng(0)
    if count == 1:
        return [1.0]
    rows, weights = take_sample(points, weights, _LANDMARKS)
    total = np.zeros(count)
    for _ in range(_RESAMPLES):
        drawn = random.binomial(weights.round().astype(int), _KEPT).astype(float)
        kept, drawn = rows[drawn > 0], drawn[drawn > 0]
        if len(kept) < count:
            continue
        if natural or len(kept) < 2 * count:
            again = DensityModel(points[kept], drawn).groups(count)
        elif compact:
            again = SegmentSample(points[kept], drawn).compact_segments(count)
        else:
            again = SegmentSample(points[kept], drawn).segments(count)
        both = np.bincount(labels[kept] * count + again, drawn, count**2).reshape(count, count)
        either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
        total += (both / either.clip(1)).max(axis=1)
    return (total / _RESAMPLES).round(3).tolist()

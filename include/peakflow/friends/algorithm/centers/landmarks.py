"""The landmarks: a capped sample of distinct rows, on which the centres and cores are found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakflow.errors import InputError
from peakflow.friends.algorithm.centers.peaks import LANDMARK_CAP, Peaks, find_peaks
from peakflow.friends.algorithm.features.equal_rows import EqualRows
from peakflow.friends.algorithm.features.sampling import take_sample
from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.neighbors.search import NeighborSearch


@dataclass(frozen=True)
class Landmarks:
    """Distinct, weighted points, and the groups found among them."""

    scaling: Scaling
    source: np.ndarray  # each one's row, among the `named` and then the `values` of `fit`
    points: np.ndarray
    weights: np.ndarray
    peaks: Peaks
    complete: bool  # every row of the table equals a landmark

    @classmethod
    def fit(
        cls, values: np.ndarray, counts: np.ndarray, named: np.ndarray, scale: str, k: int | None
    ) -> "Landmarks":
        """Sample distinct rows and find their groups. `named` holds any rows chosen as centres."""
        kept, weights = take_sample(values, counts, LANDMARK_CAP)
        scaling = Scaling.fit(scale, values[kept], weights)
        points = scaling(np.vstack([named, values[kept]]))
        # Scaling can make rows equal, and a named row may be in the sample already.
        equal = EqualRows.of(points)
        weights = np.bincount(equal.of_row[len(named) :], weights, len(equal.sizes)).clip(min=1)
        centers = equal.of_row[: len(named)]
        _check_centers(centers, k, len(weights))
        points = points[equal.firsts]
        source = np.concatenate([np.arange(len(named)), len(named) + kept])[equal.firsts]
        peaks = find_peaks(points, weights, k, centers if len(centers) else None)
        return cls(scaling, source, points, weights, peaks, len(kept) == len(values))

    def place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's group and its gap to the nearest core landmark, or 0 in a core.

        A point is in a core if its nearest landmark is, and it lies within that landmark's spacing.
        """
        peaks = self.peaks
        landmark, distance = self._search.nearest(points)
        outside = ~peaks.core[landmark] | (distance > peaks.spacing[landmark])
        groups, gaps = peaks.labels[landmark], np.zeros(len(points))
        nearest, gaps[outside] = self._core_search.nearest(points[outside])
        groups[outside] = peaks.labels[self._core[nearest]]
        return groups, gaps

    @cached_property
    def _search(self) -> NeighborSearch:
        return NeighborSearch(self.points)

    @cached_property
    def _core(self) -> np.ndarray:
        """The core landmarks by group, so that a tie goes to the lower group."""
        core = np.flatnonzero(self.peaks.core)
        return core[np.argsort(self.peaks.labels[core], kind="stable")]

    @cached_property
    def _core_search(self) -> NeighborSearch:
        return NeighborSearch(self.points[self._core])


def _check_centers(centers: np.ndarray, k: int | None, distinct: int) -> None:
    for place, center in enumerate(centers):
        if (first := np.argmax(centers == center)) < place:
            raise InputError(
                f"Entries {first + 1} and {place + 1} of centers name the same row, or rows with "
                "equal features, which cannot head two groups. Leave one of them out."
            )
    if k and k > distinct:
        raise InputError(
            f"k is {k}, but the number of distinct usable rows is {distinct}. "
            f"Choose a k from 1 to {distinct}, or leave it empty."
        )

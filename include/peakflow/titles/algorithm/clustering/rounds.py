"""The rounds of density K-means: tally each block of titles, add the tallies, move the centres."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.vectors.space import (
    NO_TOPIC,
    SAME_POINT,
    Centers,
    SimilaritySpace,
    Statistics,
    TitleBlock,
    assign,
)


@dataclass(frozen=True)
class Tally:
    """Holds one round's counts for some titles. `titles` counts distinct titles; the rest, rows."""

    sizes: np.ndarray
    titles: np.ndarray
    moved: int
    statistics: Statistics

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.sizes + other.sizes,
            self.titles + other.titles,
            self.moved + other.moved,
            self.statistics + other.statistics,
        )


def total_of(tallies: Iterable[Tally]) -> Tally:
    return reduce(operator.add, tallies)


def tally(space: SimilaritySpace, block: TitleBlock, centers: Centers, previous: Centers) -> Tally:
    """Assign a block's titles to the centres, and count them.

    Their earlier topics are recomputed from the `previous` centres, so that no round stores labels.
    """
    labels, similarity = assign(space, block.points, centers)
    moved = labels != assign(space, block.points, previous)[0]
    placed = labels != NO_TOPIC
    members, labels = block[placed], labels[placed]
    return Tally(
        np.bincount(labels, members.weights, len(centers)).astype(np.int64),
        np.bincount(labels, minlength=len(centers)),
        int(block.weights[moved].sum()),
        space.statistics(members, labels, similarity[placed], len(centers)),
    )


@dataclass
class KMeansLoop:
    """Runs the rounds, for the estimator and for the job. They differ in how they read titles."""

    model: TopicModel
    tally_all: Callable[[Centers, Centers], Tally]  # takes the centres and the previous ones
    sample: Callable[[], TitleBlock]
    centers: Centers
    previous: Centers
    converged_tally: Tally | None = None  # that of the round in which no centre moved

    @property
    def converged(self) -> bool:
        return self.converged_tally is not None

    def run_round(self) -> Tally:
        """Give each title to its centre, move the centres, and return the round's counts."""
        total = self.tally_all(self.centers, self.previous)
        self.previous, self.centers = self.centers, self._moved(total) if self.centers else []
        self.converged_tally = total if self.centers == self.previous else None
        return total

    def finish(self) -> tuple[TopicModel, Tally]:
        """Return the model with its final centres, and the counts for all of the loop's centres."""
        total = self.converged_tally or self.tally_all(self.centers, [])
        return self.model.with_centers(self.centers, total.sizes), total

    def _moved(self, total: Tally) -> Centers:
        """Move each centre, and re-seed those of empty clusters from the sample.

        The remembered titles of a topic pull on its centre too, and keep it from being re-seeded.
        A section's centre is never re-seeded.
        """
        model, statistics, is_empty = self.model, total.statistics, total.sizes == 0
        if model.anchors:
            anchors: Any = np.array(model.anchors)
            statistics, is_empty = statistics + anchors, is_empty & ~anchors.any(axis=1)
        moved = model.space.move(self.centers, statistics)
        is_empty[list(model.sections.values())] = False
        if is_empty.any():
            _reseed(model.space, moved, np.flatnonzero(is_empty), self.sample())
        return moved


def _reseed(
    space: SimilaritySpace, centers: Centers, empty: np.ndarray, sample: TitleBlock
) -> None:
    """Give each empty cluster the title that is least similar to any centre."""
    points = sample.points[space.can_be_center(sample.points, sample.weights)]
    _, served = assign(space, points, centers)
    for label in empty:
        if served.min(initial=1) > SAME_POINT:
            return
        seed = points[[served.argmin()]]
        centers[label] = seed.tolist()[0]
        served = np.maximum(served, space.similarity(points, seed)[:, 0])

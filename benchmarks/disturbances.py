"""Ways to disturb a labelled set that leave its groups as they are. Added rows are noise."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.families import Labelled, with_noise

Disturbance = Callable[[Generator, Labelled], Labelled]


def half_the_rows(rng: Generator, labelled: Labelled) -> Labelled:
    points, labels = labelled
    kept = rng.random(len(points)) < 0.5
    return points[kept], labels[kept]


def a_tenth_of_noise(rng: Generator, labelled: Labelled) -> Labelled:
    return with_noise(rng, labelled, 0.1)


def far_specks(rng: Generator, labelled: Labelled) -> Labelled:
    """Four clumps of two to five rows, beyond corners of the bounding box."""
    points, labels = labelled
    low, extent, columns = points.min(axis=0), np.ptp(points, axis=0), points.shape[1]
    corners = rng.normal(1.4 * rng.integers(0, 2, (4, columns)) - 0.2, 0.1)
    clumps = np.vstack([rng.normal(c, 0.015, (rng.integers(2, 6), columns)) for c in corners])
    return np.vstack([points, low + extent * clumps]), np.append(labels, [0] * len(clumps))


DISTURBANCES: list[Disturbance] = [half_the_rows, a_tenth_of_noise, far_specks]

"""Measure the estimator's memory on the widest table that it takes."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import table
from peakflow import DensityPeaks

_COLUMNS, _LEVELS, _GROUPS = 100, 50, 3


def _fit(rows: int) -> list[object]:
    """A third of a row's levels are its group's favourites, and the rest are drawn evenly."""
    random = np.random.default_rng(0)
    favourites = random.integers(_LEVELS, size=(_GROUPS, _COLUMNS))[np.arange(rows) % _GROUPS]
    others = random.integers(_LEVELS, size=favourites.shape)
    codes = np.where(random.random(favourites.shape) < 1 / 3, favourites, others)
    frame, start = pd.DataFrame(codes).map("level {}".format), time.perf_counter()
    groups = DensityPeaks().fit(frame).n_clusters_
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [f"{rows:,}", groups, f"{time.perf_counter() - start:.0f}", f"{peak:.2f}"]


def measure(data: Path, sizes: tuple[int, ...] = (2000, 20_000)) -> str:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process:
        return table(["Rows", "Groups", "Seconds", "Peak, GiB"], list(process.map(_fit, sizes)))

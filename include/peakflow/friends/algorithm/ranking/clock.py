"""Measure time in ticks, which count the site's pairs and not seconds.

A pair's tick says what share of all pairs is older. So "lately" is as long on a site that grows by
the hour as on one that grows by the year, and neither a time zone nor a quiet month matters.
"""

import numpy as np

TICKS = 4096  # finer than the shortest half-life needs, and a table of them stays in the cache
UNDATED = -np.inf  # the time of a pair without one, which counts as the oldest
_SAMPLE = 1_000_000  # enough sampled times to place the ticks' boundaries
# A window holds the newest pairs up to some tick: this share of them. A shorter window is more like
# tomorrow, but has fewer pairs to measure on and to learn from.
WINDOW = 0.05


def to_ticks(times: np.ndarray) -> np.ndarray:
    """Give each time its tick. Equal times get the same."""
    if not len(times):
        return np.empty(0, np.uint16)
    sample = sorted_sample(times)
    edges = sample[np.arange(1, TICKS) * len(sample) // TICKS]
    return edges.searchsorted(times).astype(np.uint16)


def sorted_sample(times: np.ndarray) -> np.ndarray:
    return np.sort(times[:: len(times) // _SAMPLE + 1])


def used_ticks(ticks: np.ndarray) -> np.ndarray:
    used = np.zeros(TICKS, bool)
    used[ticks] = True
    return np.flatnonzero(used)


def window_start(used: np.ndarray, end: int) -> int:
    """Return the first tick of the window that ends before `end`, or 0 if nothing precedes it."""
    return int(used[used <= end * (1 - WINDOW)].max(initial=0))


def ages(now: int) -> np.ndarray:
    """Return each tick's age, as the share of the pairs before `now` that are no older."""
    return 1 - np.arange(now, dtype=np.float32) / now


def decay(now: int, half_life: float) -> np.ndarray:
    """Return a weight for each tick before `now`, which halves with each `half_life` of age."""
    return np.exp2(-ages(now) / half_life)


def latest_window(now: int) -> np.ndarray:
    """Return 1 for each tick in the window that ends at `now`, and 0 for each earlier tick."""
    return (ages(now) <= WINDOW).astype(np.float32)

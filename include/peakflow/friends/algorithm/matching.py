"""Tell whether a group continues an earlier one: by who is in it, or by where it lies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from peakflow.friends.algorithm.features.scaling import LARGEST, Scaling

SKETCH_SIZE = 128
_KEY_BITS = 36
_LOG_SPREAD = 0.05  # half the step from a count of 0 to a count of 1


def signature(
    size: int, keys: np.ndarray, values: np.ndarray, columns: Sequence[str], scale: str
) -> dict[str, Any]:
    """Describe a group from those of its members that have the least keys (63-bit hashes)."""
    # Not standardised, since that space is fitted anew each day.
    points = Scaling("log" if scale == "log" else "none")(values).clip(-LARGEST, LARGEST)
    return {
        "size": size,
        "sketch": (np.sort(keys)[:SKETCH_SIZE] >> (63 - _KEY_BITS)).tolist(),
        "columns": list(columns),
        "log": scale == "log",
        "mean": points.mean(axis=0).tolist(),
        "spread": points.std(axis=0).tolist(),
    }


def similarity(earlier: Sequence[dict], later: Sequence[dict]) -> np.ndarray:
    """For each earlier and each later group, 0 to 1. From 0.5, the later continues the earlier."""
    if not earlier or not later:
        return np.zeros((len(earlier), len(later)))
    members, place = _shared_members(earlier, later), _shared_place(earlier, later)
    # Either sign is enough; the other decides between rivals.
    return 0.8 * np.maximum(members, place) + 0.2 * np.minimum(members, place)


def _shared_members(earlier: Sequence[dict], later: Sequence[dict]) -> np.ndarray:
    """|A ∩ B| / √(|A| |B|), counted among the keys that both sketches reach."""
    groups = [*earlier, *later]
    sketches = [np.array(group["sketch"], dtype=np.int64) for group in groups]
    key = np.unique(np.concatenate(sketches), return_inverse=True)[1]
    holds = csr_array((np.ones(len(key)), key, np.cumsum([0, *map(len, sketches)])))
    whole = np.array([len(group["sketch"]) == group["size"] for group in groups])
    limits = np.where(whole, 2**_KEY_BITS, [sketch[-1] for sketch in sketches])
    within = np.array([sketch.searchsorted(limits, side="right") for sketch in sketches])
    old, new = slice(len(earlier)), slice(len(earlier), None)
    shared = (holds[old] @ holds[new].T).toarray()
    return np.minimum(shared / np.sqrt(np.maximum(within[old, new] * within[new, old].T, 1)), 1)


def _shared_place(earlier: Sequence[dict], later: Sequence[dict]) -> np.ndarray:
    """The overlap (Bhattacharyya's) of normal distributions with the groups' means and spreads."""
    groups = [*earlier, *later]
    if len({(frozenset(group["columns"]), group["log"]) for group in groups}) > 1:
        return np.zeros((len(earlier), len(later)))
    mean, spread = _by_column(groups, "mean"), _by_column(groups, "spread")
    # A column that is all but constant in a group must not make a small change look large.
    floor = np.maximum(0.1 * spread.mean(axis=0), 1e-9 * np.abs(mean).max(axis=0) + 1e-130)
    spread = np.hypot(spread, np.maximum(floor, _LOG_SPREAD * groups[0]["log"]))
    # What two samples of one population differ by, on average.
    noise = mean.shape[1] / 4 / np.array([max(group["size"], 10) for group in groups])
    new = slice(len(earlier), None)
    distances = []
    for old in range(len(earlier)):
        joint = np.hypot(spread[old], spread[new])
        shift = ((mean[old] - mean[new]) / joint) ** 2 / 4
        shape = -np.log(2 * (spread[old] / joint) * (spread[new] / joint)) / 2
        distances.append((shift + shape).sum(axis=1) - noise[old] - noise[new])
    return np.exp(-np.maximum(distances, 0))


def _by_column(groups: Sequence[dict], name: str) -> np.ndarray:
    return np.array([np.array(group[name])[np.argsort(group["columns"])] for group in groups])

"""Match one day's groups to another's, by their members or by where they lie."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from peakflow.clusters.lineage import Lineage, trace_overlap
from peakflow.clusters.matching import match
from peakflow.friends.algorithm.features.scaling import LARGEST, Scaling

# The member hashes stored per group (a bottom-k sketch). More estimate the overlap better, and take
# more room in each result.
SKETCH_SIZE = 128
# The bits kept of each 63-bit hash. Fewer would be shorter to store, and collide more often.
_KEY_BITS = 36
DROPPED_KEY_BITS = 63 - _KEY_BITS
# The least spread on the log scale: half the step from a count of 0 to a count of 1.
_LOG_SPREAD = 0.05
# Two groups are compared by shared members and by position. These weight the higher and the lower
# of the two scores: the higher is enough for a match, and the lower decides between rivals.
_STRONGER_WEIGHT, _WEAKER_WEIGHT = 0.8, 0.2
# A group's spread is at least this share of the groups' mean spread, so that a small change in a
# nearly constant column does not look large. More would blur tight groups together.
_LEAST_SPREAD_SHARE = 0.1
# Spreads below these are rounding noise: one relative to the mean, one absolute.
_RELATIVE_ROUNDING, _LEAST_SPREAD = 1e-9, 1e-130
# Smaller groups are allowed the sampling noise of this many rows. With fewer, a tiny group would
# match almost anything.
_LEAST_NOISE_ROWS = 10


def signature(
    size: int, keys: np.ndarray, values: np.ndarray, columns: Sequence[str], log: bool
) -> dict[str, Any]:
    """Describe a group for matching, from the members whose ids have the lowest 63-bit hashes."""
    # The values are not standardised, because that scaling is fitted anew each day.
    points = Scaling("log" if log else "none")(values).clip(-LARGEST, LARGEST)
    present = np.ma.masked_invalid(points)
    return {
        "size": size,
        "sketch": (np.sort(keys)[:SKETCH_SIZE] >> DROPPED_KEY_BITS).tolist(),
        "columns": list(columns),
        "log": log,
        "mean": present.mean(axis=0).filled(0).tolist(),
        "spread": present.std(axis=0).filled(0).tolist(),
    }


def similarity(earlier: Sequence[dict], later: Sequence[dict]) -> np.ndarray:
    """Score each earlier group against each later one, from 0 to 1. A match needs 0.5."""
    if not earlier or not later:
        return np.zeros((len(earlier), len(later)))
    members, place = _shared_members(earlier, later), _shared_place(earlier, later)
    stronger, weaker = np.maximum(members, place), np.minimum(members, place)
    return _STRONGER_WEIGHT * stronger + _WEAKER_WEIGHT * weaker


def _shared_members(earlier: Sequence[dict], later: Sequence[dict]) -> np.ndarray:
    """Estimate |A ∩ B| / √(|A| |B|) from the range of keys that both sketches cover."""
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
    """Return the Bhattacharyya coefficient of normal distributions fitted to the groups."""
    groups = [*earlier, *later]
    if len({(frozenset(group["columns"]), group["log"]) for group in groups}) > 1:
        return np.zeros((len(earlier), len(later)))
    mean, spread = _by_column(groups, "mean"), _by_column(groups, "spread")
    rounding = _RELATIVE_ROUNDING * np.abs(mean).max(axis=0) + _LEAST_SPREAD
    floor = np.maximum(_LEAST_SPREAD_SHARE * spread.mean(axis=0), rounding)
    spread = np.hypot(spread, np.maximum(floor, _LOG_SPREAD * groups[0]["log"]))
    # Two samples of one population are this far apart on average, so that much is subtracted.
    noise = (
        mean.shape[1] / 4 / np.array([max(group["size"], _LEAST_NOISE_ROWS) for group in groups])
    )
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


def trace_lineage(
    earlier: Sequence[Mapping[str, Any]],
    now_in: Mapping[int, int],
    sizes: Sequence[int],
    origins: Sequence[int | None],
) -> list[Lineage]:
    """Trace where the members sampled in the `earlier` groups' signatures have gone.

    `now_in` maps the key of each such member who is still in the table to today's group.
    """
    moved = np.zeros((len(earlier), len(sizes)))
    for old, sketch in enumerate(each["sketch"] for each in earlier):
        groups = np.array([now_in[key] for key in sketch if key in now_in], dtype=np.intp)
        moved[old] = np.bincount(groups, minlength=len(sizes)) / len(sketch)
    earlier_sizes = np.array([each["size"] for each in earlier])
    overlap = moved * earlier_sizes[:, None]
    origins = match(np.sqrt(moved * overlap / sizes), origins)
    return trace_overlap(overlap, earlier_sizes, np.array(sizes), origins)

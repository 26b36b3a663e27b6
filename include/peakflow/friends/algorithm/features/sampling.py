"""A priority sample of a table's distinct rows, which depends on their values alone.

Each distinct row draws u in 0..1 from a hash. Those with the least u / count are kept, so a row
that many users share is kept for sure (Duffield, Lund and Thorup, 2007).
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from xxhash import xxh64_intdigest

from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.features.kinds import SCORE_STEPS, counting_unit

# The constants of xxHash64.
_PRIMES = np.array(
    [
        0x9E3779B185EBCA87,
        0xC2B2AE3D27D4EB4F,
        0x165667B19E3779F9,
        0x85EBCA77C2B2AE63,
        0x27D4EB2F165667C5,
    ],
    dtype=np.uint64,
)
# The seed that Spark's `xxhash64` always uses.
SPARK_SEED = 42
# A double holds 53 bits exactly, so a 64-bit hash drops the other 11.
SPARE_HASH_BITS = 11
HASH_RANGE = 2 ** (64 - SPARE_HASH_BITS)


def priorities(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return u / count for each distinct row."""
    return (hash_rows(values) >> SPARE_HASH_BITS) / float(HASH_RANGE) / counts


def take_sample(values: np.ndarray, counts: np.ndarray, cap: int) -> tuple[np.ndarray, np.ndarray]:
    """Pick at most `cap` distinct rows, and weight them so that they act as a uniform sample.

    It is enough to pass the `cap` + 1 rows of least priority.
    """
    priority = priorities(values, counts)
    order = np.argsort(priority, kind="stable")
    rate = priority[order[cap]] if len(order) > cap else 1.0
    return order[:cap], np.maximum(1.0, counts[order[:cap]] * rate)


def dither(values: np.ndarray, weights: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
    """Return what to add to whole numbers and dates, so that their steps do not look like valleys.

    The jitter is up to half a step, divided by the number of rows that a point stands for.
    Categories, and columns with few values such as scores, are not moved.
    """
    moves, state = np.zeros_like(values), hash_rows(values)
    for column, each, move in zip(columns, values.T, moves.T, strict=True):
        state = _rotate(state * _PRIMES[0], 31)
        steps = np.unique(each[~np.isnan(each)])
        if column.levels or len(steps) <= SCORE_STEPS or not (unit := counting_unit(steps)):
            continue
        move += unit * ((state >> SPARE_HASH_BITS) / float(HASH_RANGE) - 0.5) / weights
    return moves


def id_keys(ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Hash whole numbers or texts into 0..2^63. The ids with the lowest hashes form a sample."""
    if pa.types.is_integer(ids.type):
        return (hash_rows(ids.to_numpy()[:, None]) >> 1).astype(np.int64)
    spelt = ids.cast(pa.large_binary()).to_pylist()
    return np.array([xxh64_intdigest(each, SPARK_SEED) >> 1 for each in spelt], np.int64)


def hash_rows(values: np.ndarray) -> np.ndarray:
    """Compute Spark's `xxhash64` of each row of doubles or longs, as an unsigned number.

    The shifts and rotations are those of the xxHash64 specification.
    """
    p1, p2, p3, p4, p5 = _PRIMES
    state = np.full(len(values), SPARK_SEED, dtype=np.uint64)
    for column in values.T:
        bits = (column + 0).view(np.uint64)  # -0.0 + 0 is 0.0
        state = _rotate((state + p5 + 8) ^ (_rotate(bits * p2, 31) * p1), 27) * p1 + p4
        state = (state ^ (state >> 33)) * p2
        state = (state ^ (state >> 29)) * p3
        state ^= state >> 32
    return state


def _rotate(bits: np.ndarray, by: int) -> np.ndarray:
    return (bits << by) | (bits >> (64 - by))

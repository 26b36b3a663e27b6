"""A priority sample of a table's distinct rows, which depends on their values alone.

Each distinct row draws u in 0..1 from a hash. Those with the least u / count are kept, so a row
that many users share is kept for sure (Duffield, Lund and Thorup, 2007).
"""

import numpy as np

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
_SPARK_SEED = 42


def priorities(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """u / count for each distinct row. The `find_centers` job computes the same in Spark SQL."""
    return (hash_rows(values) >> 11) / 2.0**53 / counts


def take_sample(values: np.ndarray, counts: np.ndarray, cap: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `cap` distinct rows, with weights that make them look like a uniform sample.

    Only the `cap` + 1 rows of least priority need be given.
    """
    priority = priorities(values, counts)
    order = np.argsort(priority, kind="stable")
    rate = priority[order[cap]] if len(order) > cap else 1.0
    return order[:cap], np.maximum(1.0, counts[order[:cap]] * rate)


def hash_rows(values: np.ndarray) -> np.ndarray:
    """Spark's `xxhash64` of a row of doubles, as an unsigned number."""
    p1, p2, p3, p4, p5 = _PRIMES
    state = np.full(len(values), _SPARK_SEED, dtype=np.uint64)
    for column in values.T:
        bits = (column + 0.0).view(np.uint64)  # -0.0 + 0.0 is 0.0
        state = _rotate((state + p5 + 8) ^ (_rotate(bits * p2, 31) * p1), 27) * p1 + p4
        state = (state ^ (state >> 33)) * p2
        state = (state ^ (state >> 29)) * p3
        state ^= state >> 32
    return state


def _rotate(bits: np.ndarray, by: int) -> np.ndarray:
    return (bits << by) | (bits >> (64 - by))

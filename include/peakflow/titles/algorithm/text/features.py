"""Extract titles' features: words, Chinese characters and their pairs, and letter 4-grams.

A feature is a 40-bit hash whose lowest two bits give its kind. A whole batch is hashed at once,
as one array of code points.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.text.normalization import HAN_RANGES

# Saved models hold these hashes, so any change to the hashing needs a new model format.
# More key bits would collide less, and leave fewer of the 64 for numbering a batch's titles.
_KEY_BITS = np.uint64(40)
_KIND_BITS, _KIND_MASK = np.uint64(2), np.uint64(0b11)
_CODE_POINT_BITS = np.uint64(21)
# The multiplier (2^64 over the golden ratio) and the shift that mix a hash's bits.
_MIX, _MIX_SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)
_SPACE, _NEWLINE = ord(" "), ord("\n")


class FeatureKind(IntEnum):
    WORD = 0
    CHARACTER = 1
    PAIR = 2
    FRAGMENT = 3


def kinds(features: np.ndarray) -> np.ndarray:
    return (features & _KIND_MASK).astype(np.intp)


def is_word_or_character(features: np.ndarray) -> np.ndarray:
    """Mark the features that carry meaning alone. Pairs and fragments only add to it."""
    return kinds(features) <= FeatureKind.CHARACTER


def extract(titles: Sequence[str]) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the sorted features of segmented titles, and a 0/1 matrix of titles by features."""
    codes, han = _code_points(titles)
    found = {
        FeatureKind.WORD: _words(codes),
        FeatureKind.CHARACTER: (np.flatnonzero(han), codes[han]),
        FeatureKind.PAIR: _pairs(codes, han),
        FeatureKind.FRAGMENT: _fragments(codes, han),
    }
    return _presence(codes, found, len(titles))


def mean_cosine(vectors: sparse.csr_array) -> float:
    """Return the mean product of all pairs of different rows, in time linear in the rows."""
    count = vectors.shape[0]
    products = np.square(vectors.sum(axis=0)).sum() - np.square(vectors.data).sum()
    return products / max(count * (count - 1), 1)


def _code_points(titles: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return all the titles as one array, and mark its Chinese characters."""
    text = " " + " \n ".join(titles) + " "
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.uint64)
    han = np.any([(codes >= first) & (codes <= last) for first, last in HAN_RANGES], axis=0)
    return codes, han


def _presence(
    codes: np.ndarray, found: dict[FeatureKind, tuple[np.ndarray, np.ndarray]], titles: int
) -> tuple[np.ndarray, sparse.csr_array]:
    """Build the matrix from each kind's places in `codes` and its hashes."""
    row_at = np.cumsum(codes == _NEWLINE, dtype=np.uint64)
    # One sort of (feature, row), packed in one integer, lays the matrix out by columns.
    row_bits = np.uint64(64) - _KEY_BITS
    cells = np.concatenate(
        [_key(hashes, kind) << row_bits | row_at[at] for kind, (at, hashes) in found.items()]
    )
    cells.sort()
    cells = cells[_run_starts(cells)]
    keys = cells >> row_bits
    starts = _run_starts(keys)
    rows = (cells - (keys << row_bits)).astype(np.int32)
    columns = (np.ones(len(rows), np.float32), rows, np.append(starts, len(rows)).astype(np.int32))
    return keys[starts], sparse.csc_array(columns, shape=(titles, len(starts))).tocsr()


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


def _scramble(values: np.ndarray) -> np.ndarray:
    mixed = values * _MIX
    return (mixed ^ mixed >> _MIX_SHIFT) * _MIX


def _key(hashes: np.ndarray, kind: FeatureKind) -> np.ndarray:
    dropped_bits = np.uint64(64) - _KEY_BITS + _KIND_BITS
    return _scramble(hashes) >> dropped_bits << _KIND_BITS | np.uint64(kind)


def _words(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inside = np.flatnonzero(codes > _SPACE)
    starts = np.flatnonzero(codes[inside - 1] == _SPACE)
    offsets = np.arange(len(inside)) - np.repeat(starts, np.diff(starts, append=len(inside)))
    letters = _scramble(codes[inside] | offsets.astype(np.uint64) << _CODE_POINT_BITS)
    return inside[starts], np.add.reduceat(letters, starts)


def _pairs(codes: np.ndarray, han: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hash adjacent Chinese characters, across words too, to make up for wrong segmentation."""
    solid = np.flatnonzero(codes != _SPACE)
    both = han[solid[:-1]] & han[solid[1:]]
    left, right = solid[:-1][both], solid[1:][both]
    return left, codes[left] << _CODE_POINT_BITS | codes[right]


def _fragments(codes: np.ndarray, han: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hash each four letters in a row, counting a word's edges, so `query` is like `queries`."""
    letter = (codes > ord("9")) & ~han
    edge = letter | (codes == _SPACE)
    at = np.flatnonzero(edge[:-3] & letter[1:-2] & letter[2:-1] & edge[3:])
    hashes = codes[at]
    for offset in (1, 2, 3):
        hashes = hashes * _MIX + codes[at + offset]
    return at, hashes

"""Equal titles, collapsed and weighted, and samples of them that no row order changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from peakflow.titles.algorithm.text.normalization import normalize

SAMPLE_CAP = 50_000


@dataclass(frozen=True)
class DistinctTitles:
    """Distinct normalised titles by rising priority, and each row's place among them."""

    texts: list[str]
    originals: list[str]
    weights: np.ndarray
    priorities: np.ndarray
    places: np.ndarray


def collapse(titles: Sequence[str]) -> DistinctTitles:
    """Of the ways in which a title is spelt, the first in code point order stands for all."""
    texts = [normalize(title) for title in titles]
    keys, places, weights = np.unique(text_keys(texts), return_inverse=True, return_counts=True)
    order = np.argsort(priorities(keys, weights), kind="stable")
    places = np.argsort(order)[places]
    first: dict[int, int] = {}
    for row, place in enumerate(places.tolist()):
        if titles[row] < titles[first.setdefault(place, row)]:
            first[place] = row
    rows = [first[place] for place in range(len(keys))]
    return DistinctTitles(
        [texts[row] for row in rows],
        [titles[row] for row in rows],
        weights[order],
        priorities(keys, weights)[order],
        places,
    )


def text_keys(texts: Sequence[str]) -> np.ndarray:
    """A 63-bit hash of each normalised title."""
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return (np.frombuffer(b"".join(digests), "<u8") >> np.uint64(1)).astype(np.int64)


def priorities(keys: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A sample is the titles of least priority, so a title's chance grows with its rows."""
    return keys // weights


def sample_weights(weights: np.ndarray, rows: int) -> np.ndarray:
    """Weights with which a priority sample stands for all `rows`.

    Heavy titles stand for themselves; the light ones share the rest equally.
    """
    heaviest = np.sort(weights)[::-1]
    shares = (rows - np.cumsum(heaviest) + heaviest) / np.arange(len(weights), 0, -1)
    return np.maximum(weights, shares.min(initial=rows))


def first_of_each(labels: np.ndarray, priority: np.ndarray, cap: int) -> np.ndarray:
    """Indexes of each label's `cap` titles of least priority, by label and then priority."""
    order = np.lexsort((priority, labels))
    rank = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[rank < cap]

"""Collapse equal titles into weighted ones, and sample them regardless of the rows' order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import RUN, shorten, without_numbers

# The most distinct titles that the space is fitted on. More would learn rarer words, and take more
# time and memory on the driver.
SAMPLE_CAP = 50_000


@dataclass(frozen=True)
class DistinctTitles:
    """Distinct plain texts by rising priority. `places` gives each row's index in them."""

    texts: list[str]
    originals: list[str]
    keys: np.ndarray
    weights: np.ndarray
    priorities: np.ndarray
    places: np.ndarray


def collapse(titles: Sequence[str]) -> DistinctTitles:
    """Collapse titles of one plain text. The first spelling in code point order is kept."""
    titles = [shorten(title) for title in titles]
    texts = [plain_text(title) for title in titles]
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
        keys[order],
        weights[order],
        priorities(keys, weights)[order],
        places,
    )


def text_keys(texts: Sequence[str]) -> np.ndarray:
    """Return a 63-bit hash of each plain text."""
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return (np.frombuffer(b"".join(digests), "<u8") >> np.uint64(1)).astype(np.int64)


def priorities(keys: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return hash / rows. Samples take the least, so a title's chance grows with its rows."""
    return keys // weights


def sample_weights(weights: np.ndarray, rows: int) -> np.ndarray:
    """Return the weights with which a priority sample stands for all `rows`.

    A much repeated title stands for its own rows, and the others share the rest equally.
    """
    heaviest = np.sort(weights)[::-1]
    shares = (rows - np.cumsum(heaviest) + heaviest) / np.arange(len(weights), 0, -1)
    return np.maximum(weights, shares.min(initial=rows))


def repetition(texts: Sequence[str], weights: np.ndarray, rows: int) -> tuple[float, float]:
    """Measure repetition in a sample of `rows` rows. Texts that differ only in numbers are one.

    Return the share of the rows that the commonest text holds, and that of the sample which is
    still distinct. A text without words counts for neither.
    """
    forms: dict[str, float] = defaultdict(float)
    for text, weight in zip(texts, sample_weights(weights, rows).tolist(), strict=True):
        if RUN.search(text):
            forms[without_numbers(text)] += weight
    return min(max(forms.values(), default=0) / rows, 1.0), len(forms) / len(texts)


def influence(weights: np.ndarray) -> np.ndarray:
    """Return 1 + log2(rows), rounded down: a reprint says little that the first copy did not."""
    return np.frexp(weights)[1].astype(np.int64)


def first_of_each(labels: np.ndarray, priority: np.ndarray, cap: int) -> np.ndarray:
    """Return the indexes of each label's `cap` titles of least priority, by label and priority."""
    order = np.lexsort((priority, labels))
    rank = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[rank < cap]

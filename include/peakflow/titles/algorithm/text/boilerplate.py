"""Learn which of a table's recurring affixes say nothing about its titles, such as site names.

A subject may end a title too. It is told apart in two ways: other titles name it in their running
text, and its own titles resemble each other.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb, sqrt

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.text import affixes, features
from peakflow.titles.algorithm.text.bare_affixes import bare_affixes
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.normalization import RUN
from peakflow.titles.algorithm.text.segmentation import segment

# The titles that are read. More would find rarer affixes, which do little harm, and take longer.
_MOST_TITLES = 10_000
# Affixes nest, as in `title_section_site`. Each pass finds the outermost.
_PASSES = 3
# An affix recurs from this many titles. Fewer would take chance repeats for boilerplate.
_LEAST_TITLES = 3
# The affixes that are judged in a pass, commonest first. Each costs a search of all the text.
_MOST_AFFIXES = 500
# A name is in running use if the text holds it this often for each time that it is an affix. Less
# would keep the sites that are in the news themselves.
_RUNNING_USE = 0.2
# Used this many times as often in running text, it is an ordinary word, and is never removed.
_PLAIN_WORD_USE = 3
# Cohesion is the mean cosine among an affix's titles over that among all. Titles drawn at random
# have 1, and those of one subject 2 or more.
_COHESIVE = 1.5
# Cohesion counts as above or below that limit only by this many standard errors.
_STANDARD_ERRORS = 2.5
# The titles whose pairs give that error. More would be steadier, in quadratic time.
_ERROR_TITLES = 1000
# Cohesion alone marks a subject only with this many titles. Fewer may be alike as mere reprints.
_SUBJECT_TITLES = 10
# If clear boilerplate marks this share of the titles, the feed names its publishers, and a cohesive
# affix is taken for a publisher with one field. Less would drop more subjects with them.
_SIGNED_SHARE = 0.25
# Prevents a division by zero.
_LEAST_COSINE = 1e-9


@dataclass(frozen=True)
class _Affix:
    name: str
    rows: list[int]
    is_end: bool
    running_use: float
    cohesion: float
    margin: float

    @property
    def in_running_use(self) -> bool:
        return self.running_use >= _RUNNING_USE

    @property
    def is_clear_boilerplate(self) -> bool:
        if self.running_use >= _PLAIN_WORD_USE:
            return False
        if self.in_running_use:
            return self.cohesion + self.margin < _COHESIVE
        return len(self.rows) < _SUBJECT_TITLES or self.cohesion - self.margin < _COHESIVE


def with_boilerplate(
    dictionary: Dictionary, texts: Sequence[str], known: frozenset[str] = frozenset()
) -> Dictionary:
    """Return the dictionary with these texts' boilerplate, and any `known` that still occurs."""
    texts = texts[:_MOST_TITLES]
    names = frozenset(n for text in texts if known for n in affixes.split_affixes(text, known)[1])
    for _ in range(_PASSES):
        rests = list(dict.fromkeys(affixes.strip_affixes(text, names) for text in texts))
        found = _boilerplate(rests, dictionary) - names
        if not found:
            break
        names |= found
    return replace(dictionary, boilerplate=names)


def _boilerplate(texts: list[str], dictionary: Dictionary) -> set[str]:
    judged = _measure(texts, dictionary)
    clear = [affix for affix in judged if affix.is_clear_boilerplate]
    if sum(len(affix.rows) for affix in clear if affix.is_end) >= _SIGNED_SHARE * len(texts):
        clear += [affix for affix in judged if affix.is_end and not affix.in_running_use]
    return {affix.name for affix in clear}


def _measure(texts: list[str], dictionary: Dictionary) -> list[_Affix]:
    rows_of, labels = _recurring(texts)
    marked = {row for rows in rows_of.values() for row in rows}
    rows_of |= bare_affixes({row: text for row, text in enumerate(texts) if row not in marked})
    if not rows_of:
        return []
    names = frozenset(rows_of)
    bodies = [affixes.strip_affixes(text, names) for text in texts]
    running_text, vectors = "\n".join(bodies), _word_vectors(segment(bodies, dictionary))

    def mean_cosine(rows: Sequence[int]) -> float:
        return max(features.mean_cosine(vectors[rows]), _LEAST_COSINE)

    usual = mean_cosine(range(len(texts)))
    first = vectors[:_ERROR_TITLES]
    squares = sparse.triu(first @ first.T, 1).power(2).sum() / comb(first.shape[0], 2)
    return [
        _Affix(
            name,
            rows,
            is_end=name not in labels,
            running_use=_uses(name.strip(affixes.REST), running_text) / len(rows),
            cohesion=mean_cosine(rows) / usual,
            margin=_STANDARD_ERRORS * sqrt(squares / comb(len(rows), 2)) / usual,
        )
        for name, rows in rows_of.items()
    ]


def _word_vectors(titles: list[str]) -> sparse.csr_array:
    """Return the TF-IDF vectors of segmented titles."""
    found, presence = features.extract(titles)
    words = presence[:, features.kinds(found) == features.FeatureKind.WORD].astype(float)
    idf = 1 + np.log(len(titles) / words.sum(axis=0))
    return words.multiply(idf).multiply(1 / np.sqrt(words @ idf**2).clip(1)[:, None]).tocsr()


def _recurring(texts: list[str]) -> tuple[dict[str, list[int]], set[str]]:
    """Return the rows of each recurring affix, and the names of those that are labels."""
    ends = [affixes.ends(text) for text in texts]
    counts = Counter(name for pair in ends for name in pair)
    rows_of, labels = defaultdict(list), set()
    for row, text in enumerate(texts):
        names = set(affixes.labels(text))
        labels |= names
        if ends[row]:  # only the commoner end, as a headline recurs too when many sites carry it
            names.add(max(ends[row], key=counts.__getitem__))
        for name in names:
            rows_of[name].append(row)
    recurring = [
        name
        for name, rows in rows_of.items()
        if len(rows) >= _LEAST_TITLES
        and RUN.search(name)
        and 2 * len(name) < max(len(texts[row]) for row in rows)
    ]
    recurring.sort(key=lambda name: (-len(rows_of[name]), name))
    return {name: rows_of[name] for name in recurring[:_MOST_AFFIXES]}, labels


def _uses(name: str, text: str) -> int:
    """Count a name in a text, but not inside a longer Latin word."""
    literal = re.escape(name)
    before = f"(?<![a-z]{literal})" if name[0].isascii() else ""
    return len(re.findall(literal + before + ("(?![a-z])" if name[-1].isascii() else ""), text))

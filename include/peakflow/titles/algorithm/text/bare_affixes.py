"""Find the words that many titles start or end with, though no separator sets them off."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import median

from peakflow.titles.algorithm.text.affixes import REST
from peakflow.titles.algorithm.text.normalization import HAN, RUN

# An ending must recur in this many titles, and this share of them. Fewer end alike by chance.
_LEAST_TITLES, _LEAST_SHARE = 10, 0.02
# A start must be shared by this share of all titles, since headlines lead with their subject. An
# affix is also extended for as long as this share of its titles agree.
_NEARLY_ALL = 0.9
# An affix and the rest of a usual title each need this many words, or the titles are near-copies.
_LEAST_WORDS = 3
# Titles that end in the same two words, or four Chinese characters, may share a longer end.
_REVERSED_END = re.compile(rf"{HAN.pattern}{{4}}|\S+ \S+")


def bare_affixes(texts: Mapping[int, str]) -> dict[str, list[int]]:
    """Return the rows that have each bare affix, given the texts by row."""
    by_end: dict[str, dict[int, str]] = defaultdict(dict)
    for row, text in texts.items():
        if end := _REVERSED_END.match(text[::-1]):
            by_end[end[0]][row] = text[::-1]
    least = max(_LEAST_TITLES, _LEAST_SHARE * len(texts))
    ends = (_shared_start(group) for group in by_end.values() if len(group) >= least)
    found = {REST + end[::-1]: rows for end, rows in ends if end}
    start, rows = _shared_start(texts) if len(texts) >= least else ("", [])
    return found | {start + REST: rows} if start else found


def _shared_start(texts: Mapping[int, str]) -> tuple[str, list[int]]:
    """Return the whole words that nearly all the texts start with, if enough, and their rows."""
    start, least = "", _NEARLY_ALL * len(texts)
    while following := Counter(text[0] for text in texts.values() if text).most_common(1):
        if following[0][1] < least:
            break
        start += following[0][0]
        texts = {row: text[1:] for row, text in texts.items() if text[:1] == start[-1]}
    start = re.sub(r"[a-z0-9]+$", "", start)
    has_enough = min(_words(start), median(map(_words, texts.values()))) >= _LEAST_WORDS
    return start if has_enough else "", list(texts)


def _words(text: str) -> float:
    """Count words roughly: a Chinese one has two characters, and a number is none."""
    others = [run for run in RUN.findall(HAN.sub(" ", text)) if not run.isdigit()]
    return len(HAN.findall(text)) / 2 + len(others)

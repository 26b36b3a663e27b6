"""Name a topic by its best words, and keep that name for as long as it is true.

One night's few titles give other keywords than the last night's, so a name is judged by the week's.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from peakflow.titles.algorithm.description.keywords import distinctive_terms, keywords
from peakflow.titles.algorithm.text.dictionary import PHRASE_JOINT, Dictionary
from peakflow.titles.algorithm.text.normalization import HAN
from peakflow.titles.algorithm.text.scripts import simplify, stem

# The keywords that make a name: enough to tell topics apart, and short enough for a legend.
_NAME_WORDS = 3
_JOINT = " / "
# A keyword after the first needs so many titles. A rarer one tells of those titles and not of the
# topic, and has to leave the name as soon as they are forgotten.
_WORD_TITLES = 3
# A name is true while its words score this share of what the best keywords do. More ends topics
# whose subject is the same; less keeps a name after the news has moved on.
_STILL_TRUE = 0.1
# The titles of a topic that its name is judged by. More would be steadier, and slower to segment.
_MOST_TITLES = 300
# A word is a night's subject if so many of a topic's titles have it, and half of them.
_SUBJECT_TITLES = 5
# A topic with so many titles a night is broad: three words do not cover it, so their going does
# not show that its subject has gone.
_BROAD_TITLES = 15
_SPACE_IN_CHINESE = re.compile(f"(?<={HAN.pattern}) (?={HAN.pattern})")


@dataclass(frozen=True)
class Naming:
    name: str
    has_turned: bool = False  # whether the titles now have another subject than the earlier name's


@dataclass(frozen=True)
class Subject:
    """Some segmented titles of a topic, and the scores of their keywords, best first."""

    titles: Sequence[str]
    terms: Mapping[str, float]

    @cached_property
    def name(self) -> str:
        words = keywords(self.terms)
        shared = [word for word in words[1:] if len(self._holding(word)) >= _WORD_TITLES]
        return name_of(words[:1] + shared)

    def bears_out(self, name: str) -> bool:
        scores = {_root(word): score for word, score in self.terms.items()}
        own, best = (sum(scores.get(r, 0) for r in _roots(n)) for n in (name, name_of(self.terms)))
        return own >= _STILL_TRUE * best

    def is_another_than(self, name: str) -> bool:
        """Whether the titles share their best keyword, and none of those a word of the name."""
        about, roots = self._holding(next(iter(self.terms), "")), _roots(name)
        is_shared = len(about) >= max(_SUBJECT_TITLES, len(self._stemmed) / 2)
        return is_shared and not any(root in title for title in about for root in roots)

    def _holding(self, word: str) -> list[str]:
        root = _root(word)
        return [title for title in self._stemmed if root in title]

    @cached_property
    def _stemmed(self) -> list[str]:
        return [" ".join(map(stem, text.split())) for text in _texts(self.titles)]


def name_of(terms: Iterable[str]) -> str:
    """Join the best keywords, without one that is part of another."""
    words: list[str] = []
    for word in keywords(terms):
        if not any(word in other or other in word for other in words):
            words.append(word)
    return _JOINT.join(words[:_NAME_WORDS])


def lasting_names(
    dictionary: Dictionary,
    earlier: Sequence[str],
    nights: Sequence[Subject],
    weeks: Sequence[Sequence[str]],
) -> list[Naming]:
    """Keep each topic's `earlier` name, if it has one that is true of its titles."""
    spellings = {simplify(word): word for night in nights for word in night.terms}
    recent = " ".join({stem(word) for week in weeks for t in week for word in _closed(t).split()})
    scored = distinctive_terms(dictionary, list(map(_texts, weeks)), list(map(len, weeks)))
    names = []
    for name, night, titles, terms in zip(earlier, nights, weeks, scored, strict=True):
        week = Subject(titles, {spellings.get(word, word): score for word, score in terms.items()})
        may_turn = bool(name) and len(night.titles) < _BROAD_TITLES
        # A small topic of a large table may have no title among those that are remembered.
        if night.is_another_than(name) or not (name or terms):
            names.append(Naming(night.name, may_turn))
        elif not week.bears_out(name):
            names.append(Naming(week.name, may_turn))
        else:
            # A word that no recent title holds must go, as it may be that of a deleted title.
            names.append(Naming(name if all(r in recent for r in _roots(name)) else week.name))
    return names


def _texts(titles: Sequence[str]) -> list[str]:
    return list(map(_closed, titles[:: math.ceil(len(titles) / _MOST_TITLES) or 1]))


def _closed(words: str) -> str:
    """Close segmented Chinese up again, so that the words which jieba lacks are found whole."""
    return _SPACE_IN_CHINESE.sub("", words)


def _roots(name: str) -> list[str]:
    return [_root(word) for word in name.split(_JOINT) if word]


def _root(word: str) -> str:
    return stem(simplify(word.replace(" ", PHRASE_JOINT)))

"""Name a topic by its best words, and keep that name for as long as it is true.

One night's few titles give other keywords than the last night's, so a name is judged by the week's.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from peakflow.titles.algorithm.description.keywords import distinctive_terms, keywords
from peakflow.titles.algorithm.text.dictionary import PHRASE_JOINT, Dictionary
from peakflow.titles.algorithm.text.normalization import HAN
from peakflow.titles.algorithm.text.scripts import simplify, stem

# The keywords that make a name: enough to tell topics apart, and short enough for a legend.
_NAME_WORDS = 3
_JOINT = " / "
# A name is true while its words score this share of what the best name's do. More renames topics
# whose subject is the same; less keeps a name after the news has moved on.
_STILL_TRUE = 0.1
# The titles of a topic that its name is judged by. More would be steadier, and slower to segment.
_MOST_TITLES = 300
# A word is a night's subject if so many of a topic's titles have it, and half of them.
_SUBJECT_TITLES = 5
_SPACE_IN_CHINESE = re.compile(f"(?<={HAN.pattern}) (?={HAN.pattern})")


def name_of(terms: Iterable[str]) -> str:
    """Join the best keywords, without one that is part of another."""
    words: list[str] = []
    for word in keywords(terms):
        if not any(word in other or other in word for other in words):
            words.append(word)
    return _JOINT.join(words[:_NAME_WORDS])


def misses_the_subject(name: str, terms: Iterable[str], tonight: Sequence[str]) -> bool:
    """Whether a topic's titles now share its best keyword, and none of those a word of its name."""
    subject, own = _root(next(iter(terms), "")), list(map(_root, name.split(_JOINT)))
    titles = [" ".join(map(stem, text.split())) for text in _texts(tonight)]
    about = [title for title in titles if subject in title]
    is_subject = len(about) >= max(_SUBJECT_TITLES, len(titles) / 2)
    return is_subject and not any(root in title for title in about for root in own)


def lasting_names(
    dictionary: Dictionary,
    weeks: Sequence[Sequence[str]],
    earlier: Sequence[str],
    written: Iterable[str],
) -> list[str]:
    """Return each topic's `earlier` name if it is true of its week's titles, or a new one.

    The titles are segmented. A topic without an earlier name gets none. `written` are words as the
    table spells them.
    """
    groups = list(map(_texts, weeks))
    spellings = {simplify(word): word for word in written}
    recent = " ".join({stem(word) for week in weeks for t in week for word in _closed(t).split()})
    names = []
    for name, terms in zip(
        earlier, distinctive_terms(dictionary, groups, list(map(len, weeks))), strict=True
    ):
        best = name_of(spellings.get(word, word) for word in terms)
        scores = {_root(word): score for word, score in terms.items()}
        names.append(best if name and not _is_true(name, best, scores, recent) else name)
    return names


def _texts(titles: Sequence[str]) -> list[str]:
    return list(map(_closed, titles[:: math.ceil(len(titles) / _MOST_TITLES) or 1]))


def _closed(words: str) -> str:
    """Close segmented Chinese up again, so that the words which jieba lacks are found whole."""
    return _SPACE_IN_CHINESE.sub("", words)


def _is_true(name: str, best: str, scores: Mapping[str, float], recent: str) -> bool:
    """A word that no `recent` title holds must go, as it may be that of a deleted title."""
    own, rival = ([_root(word) for word in each.split(_JOINT)] for each in (name, best))
    score, best_score = (sum(scores.get(root, 0) for root in roots) for roots in (own, rival))
    return score >= _STILL_TRUE * best_score and all(root in recent for root in own)


def _root(word: str) -> str:
    return stem(simplify(word.replace(" ", PHRASE_JOINT)))

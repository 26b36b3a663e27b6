"""Read titles as whole words, and choose the words that set a group of titles apart."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from peakflow.titles.algorithm.description.new_words import find_new_words, join_new_words
from peakflow.titles.algorithm.text.dictionary import PHRASE_JOINT, Dictionary
from peakflow.titles.algorithm.text.markup import strip_markup
from peakflow.titles.algorithm.text.normalization import HAN, normalize
from peakflow.titles.algorithm.text.scripts import runs, simplify, stem
from peakflow.titles.algorithm.text.segmentation import segmenter

# The keywords that are shown: few enough to read at a glance.
_KEYWORDS = 10
# The words that are stored to match topics across days. More match more steadily, and take room.
_TERMS = 100
# The titles that new words are found in. More would find rarer ones, which are seldom keywords.
_LEARNING_TITLES = 8_000
# Above 1, this lets frequency decide where there is no other topic to compare with, as for k = 1.
# More would admit words that are common in every topic.
_FREQUENCY_BONUS = 1.1
# Scores are rounded, so that they are short to store and rounding noise breaks no tie.
_SCORE_DIGITS, _LEAST_SCORE = 5, 1e-5


def distinctive_terms(
    dictionary: Dictionary, groups: Sequence[Sequence[str]], sizes: Sequence[int]
) -> list[dict[str, float]]:
    """Score each group's best words, from a sample of its titles and its size in rows."""
    return read_groups(dictionary, groups, sizes)[0]


def read_groups(
    dictionary: Dictionary, groups: Sequence[Sequence[str]], sizes: Sequence[int]
) -> tuple[list[dict[str, float]], list[list[set[str]]]]:
    """Return each group's `distinctive_terms`, and the stems of each of its distinct titles."""
    vocabulary = _Vocabulary(dictionary, [title for titles in groups for title in titles])
    stemmed, rows = list(map(vocabulary.stemmed, groups)), sum(sizes)
    shares = [
        {root: count / len(titles) for root, count in Counter(chain(*titles)).items()}
        for titles in stemmed
    ]
    overall: dict[str, float] = defaultdict(float)
    for size, stems in zip(sizes, shares, strict=True):
        for root, share in stems.items():
            overall[root] += share * size / rows
    return [vocabulary.terms(stems, overall) for stems in shares], stemmed


def keywords(terms: Iterable[str]) -> list[str]:
    return [word.replace(PHRASE_JOINT, " ") for word in terms][:_KEYWORDS]


def stem_of(keyword: str) -> str:
    """Return the form in which a keyword, as it is shown, stands among a title's stems."""
    return stem(simplify(keyword.replace(" ", PHRASE_JOINT)))


class _Vocabulary:
    """The whole words of some titles: new names are joined, and a word's forms count as one."""

    def __init__(self, dictionary: Dictionary, titles: Sequence[str]) -> None:
        self._dictionary, self._segmenter = dictionary, segmenter(dictionary)
        learnt = titles[:: math.ceil(len(titles) / _LEARNING_TITLES) or 1]
        texts = dict.fromkeys(map(dictionary.clean, learnt))
        chinese = [run for text in texts for run in runs(text) if HAN.search(run)]
        guesses = Counter(word for run in chinese for word in self._segmenter.cut(run, True))
        pieces = [self._segmenter.cut(run, False) for run in chinese]
        self._new_words = find_new_words(pieces, guesses)
        self._initials = {word[0] for word in self._new_words}
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)

    def stemmed(self, titles: Sequence[str]) -> list[set[str]]:
        """Return the stems of each distinct title."""
        texts = {self._dictionary.clean(title): title for title in titles}
        return [self._stems(text, title) for text, title in texts.items()]

    def terms(self, shares: Mapping[str, float], overall: Mapping[str, float]) -> dict[str, float]:
        """Score the words that are common in a group, and more common there than overall."""
        readable = [root for root in shares if len(root) > 1 and not root.isdigit()] or shares
        scores = {
            self._spelling(root): round(
                shares[root] * math.log(_FREQUENCY_BONUS * shares[root] / overall[root]),
                _SCORE_DIGITS,
            )
            for root in readable
        }
        best = sorted(scores, key=lambda word: (-scores[word], word))[:_TERMS]
        positive = {word: scores[word] for word in best if scores[word] > 0}
        return positive or dict.fromkeys(best, _LEAST_SCORE)

    def _stems(self, text: str, title: str) -> set[str]:
        """Return a title's stems, and note how it spells each."""
        written = normalize(strip_markup(title))
        simplified, stems = simplify(written), set()
        is_converted = simplified != written and len(simplified) == len(written)
        for word in self._segmenter.words(text, self._cut):
            at = simplified.find(word) if is_converted else -1
            stems.add(root := stem(word))
            self._spellings[root][word if at < 0 else written[at : at + len(word)]] += 1
        return stems

    def _cut(self, run: str) -> list[str]:
        return join_new_words(self._segmenter.cut(run, False), self._new_words, self._initials)

    def _spelling(self, root: str) -> str:
        spellings = self._spellings[root]
        return min(spellings, key=lambda word: (-spellings[word], word))

"""Cut titles into words."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import rjieba

from peakflow.titles.algorithm.text.dictionary import PHRASE_JOINT, Dictionary, packaged_text
from peakflow.titles.algorithm.text.normalization import HAN, RUN
from peakflow.titles.algorithm.text.scripts import runs

STOP_WORDS = frozenset(packaged_text("stop_words.txt").split())
# In a segmented title, this stands before the words that may be the name of the title's outlet.
BEFORE_OUTLET = " \t "
# A short last part after a dash or a bar, as in "Rates rise - Daily Planet".
_OUTLET = re.compile(r"(?: [-–—]+ |[|_丨])([^-–—|_丨]{1,40})$")
_DOTTED_ABBREVIATION = re.compile(r"(?<![a-z0-9.])[a-z](?:\.[a-z])+(?![a-z0-9])")

# As frequent as jieba's commonest nouns, so that a user's word wins over its neighbours.
_USER_WORD_FREQUENCY = 100_000
# A segmenter with user words holds its own copy of jieba's dictionary, so few are kept.
_CACHED_SEGMENTERS = 2


def segment(texts: Iterable[str], dictionary: Dictionary) -> list[str]:
    """Cut each cleaned title into words, and join them by spaces.

    Stop words are dropped and synonyms are replaced.
    """
    words = segmenter(dictionary).words

    def joined(text: str) -> str:
        outlet = _OUTLET.search(text)
        is_short = outlet and len(outlet[1]) < outlet.start()
        parts = (text[: outlet.start()], outlet[1]) if outlet and is_short else (text,)
        return BEFORE_OUTLET.join(filter(None, (" ".join(words(part)) for part in parts)))

    return list(map(joined, texts))


class Segmenter:
    def __init__(self, dictionary: Dictionary) -> None:
        self._synonyms = dict(dictionary.synonyms)
        # A built-in stop word that the user lists as a word or a synonym is meant, such as "it".
        self._stop_words = STOP_WORDS.difference(dictionary.words, self._synonyms).union(
            dictionary.stop_words
        )
        entries = [*dictionary.stop_words, *self._synonyms, *dictionary.words]
        self._phrases = {entry for entry in entries if PHRASE_JOINT in entry}
        self._longest_phrase = max((p.count(PHRASE_JOINT) + 1 for p in self._phrases), default=0)
        self._runs = runs if dictionary.cleans else RUN.findall
        # Cuts a run of Chinese. Its second argument says whether to guess at unknown words.
        self.cut = rjieba.cut
        if chinese := _chinese_parts(entries):
            jieba = rjieba.Jieba()
            for word in chinese:
                jieba.add_word(word, None, None)
            for word in _chinese_parts(dictionary.words):
                jieba.add_word(word, _USER_WORD_FREQUENCY, None)
            self.cut = jieba.cut

    def words(self, text: str, cut: Callable[[str], list[str]] | None = None) -> list[str]:
        cut = cut or self.cut
        words: list[str] = []
        if "." in text:
            text = _DOTTED_ABBREVIATION.sub(lambda found: found[0].replace(".", ""), text)
        for run in self._runs(text):
            words += cut(run) if HAN.search(run) else (run,)
        if self._phrases:
            words = self._join_phrases(words)
        kept = [word for word in words if word not in self._stop_words]
        if not self._synonyms:
            return kept
        replaced = (self._synonyms.get(word, word) for word in kept)
        return [word for word in replaced if word not in self._stop_words]

    def _join_phrases(self, words: list[str]) -> list[str]:
        joined, start = [], 0
        while start < len(words):
            end = min(start + self._longest_phrase, len(words))
            while end > start + 1 and PHRASE_JOINT.join(words[start:end]) not in self._phrases:
                end -= 1
            joined.append(PHRASE_JOINT.join(words[start:end]))
            start = end
        return joined


def _chinese_parts(entries: Iterable[str]) -> list[str]:
    return [part for entry in entries for part in entry.split(PHRASE_JOINT) if HAN.search(part)]


segmenter = lru_cache(maxsize=_CACHED_SEGMENTERS)(Segmenter)

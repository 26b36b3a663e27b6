"""Writing systems: traditional Chinese characters, English endings, and where words end."""

import re
from functools import cache, lru_cache

import opencc
import regex
import Stemmer

from peakflow.titles.algorithm.text.normalization import HAN, HAN_RANGES, RUN

_HAN_RUN = re.compile(f"{HAN.pattern}+")
_KANA = re.compile("[\u3041-\u30fa]")
# Anything but Latin letters, Chinese characters and common signs. Without it, RUN finds the runs.
_OTHER_SCRIPT = re.compile("[^\0-\u02ff\u2000-\u3004\u3008-\u3020\u3400-\u9fff]")
# Hiragana is left out: between other words, it spells particles and endings.
_RUN_OF_ANY_SCRIPT = regex.compile(
    r"""\p{Katakana}[\p{Katakana}ー]*
    | [[\p{L}\p{N}]--[\p{Katakana}\p{Hiragana}ー]]
      [[\p{L}\p{N}\p{M}\u200c\u200d]--[\p{Katakana}\p{Hiragana}\p{Variation_Selector}]]*
      (?:(?<=[a-z])(?:\+\+|\#)(?![a-z0-9]))?
    | (?<![\p{Han}\p{Katakana}\p{Hiragana}ー])\p{Hiragana}[\p{Hiragana}ー]{2,}""",
    regex.VERBOSE | regex.VERSION1,
)
# The stems that are cached: a large vocabulary, in a few megabytes.
_CACHED_STEMS = 50_000


def runs(text: str) -> list[str]:
    """Split at spaces and signs, and around kana. Vowel marks stay with their letters."""
    return (_RUN_OF_ANY_SCRIPT if _OTHER_SCRIPT.search(text) else RUN).findall(text)


def simplify(text: str) -> str:
    """Write traditional Chinese characters as simplified ones. Japanese text stays as it is."""
    if text.isascii() or not _traditional().search(text) or _KANA.search(text):
        return text
    return _HAN_RUN.sub(lambda run: _converter().convert(run[0]), text)


@lru_cache(maxsize=_CACHED_STEMS)
def stem(word: str) -> str:
    """Return an English word's Snowball stem, and any other word as it is."""
    # A stemmer must not be shared between threads, and is cheap to make without its own cache.
    return Stemmer.Stemmer("english", 0).stemWord(word) if word.isascii() else word


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


@cache
def _traditional() -> re.Pattern[str]:
    """Match a character that the converter changes. Looking for one is faster than converting."""
    first, last = HAN_RANGES[0]
    characters = [chr(code) for code in range(first, last + 1)]
    converted = _converter().convert(" ".join(characters)).split()
    changed = (old for old, new in zip(characters, converted, strict=True) if old != new)
    return re.compile(f"[{''.join(changed)}]")

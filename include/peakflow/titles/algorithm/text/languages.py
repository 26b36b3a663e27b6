"""Tell the languages of a mixed table apart, by their writing systems."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from peakflow.titles.algorithm.text import features
from peakflow.titles.algorithm.text.normalization import HAN, without_numbers

_CHINESE, _LATIN = "CJK", "LATIN"
_CHINESE_OR_KANA = re.compile(f"{HAN.pattern}|[\u3041-\u30fa]")
# A single letter of another script, as in "α test", is only a symbol.
_OTHER_LETTERS = re.compile(r"[^\W\d_\0-\u036f\u1e00-\u1eff]{2}")
# A language needs this many distinct titles, ignoring numbers, to have topics of its own.
_LEAST_TITLES = 30
# A language stands apart if its own titles hold this share of the uses of its words. The English
# titles of a Chinese feed about software do not, and belong in the same topics.
_OWN_USE = 0.6


def script_of(title: str) -> str:
    """Name a title's script. Any other outranks Latin, since all languages borrow Latin names."""
    if title.isascii():
        return _LATIN
    if _CHINESE_OR_KANA.search(title):
        return _CHINESE
    found = _OTHER_LETTERS.search(title)
    return unicodedata.name(found[0][0], _LATIN).split()[0] if found else _LATIN


def find_languages(titles: Sequence[str]) -> list[str]:
    """Return the commonest script of segmented titles, and then those that stand apart from it."""
    scripts = np.array(list(map(script_of, titles)))
    names, texts = np.unique(scripts).tolist(), np.array(titles, object)
    if len(names) < 2:
        return names
    forms = {name: len(set(map(without_numbers, texts[scripts == name]))) for name in names}
    main, *rarer = sorted(names, key=lambda name: -forms[name])
    others = [name for name in rarer if forms[name] >= _LEAST_TITLES]
    if not others:
        return [main]
    found, presence = features.extract(titles)
    words = presence[:, features.kinds(found) == features.FeatureKind.WORD]
    uses = words.sum(axis=0)

    def stands_apart(script: str) -> bool:
        own = words[scripts == script].sum(axis=0)
        recurring = own * (own > 1)
        return bool(recurring @ (own / uses) > _OWN_USE * recurring.sum())

    return [main, *filter(stands_apart, others)] if stands_apart(main) else [main]


def language_numbers(titles: Sequence[str], languages: Sequence[str]) -> np.ndarray:
    """Return each title's place in `languages`. Any other script counts as the first."""
    numbers = {script: number for number, script in enumerate(languages)}
    return np.array([numbers.get(script_of(title), 0) for title in titles], int)

"""Read segmented titles as terms, each with a kind that says how well it can tell events apart."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import rjieba
from scipy import sparse

from peakflow.titles.algorithm.stories import chinese, english
from peakflow.titles.algorithm.text.normalization import HAN
from peakflow.titles.algorithm.text.scripts import stem

Words: TypeAlias = Sequence[str] | pa.Array  # each title's words, joined by spaces


class Kind(IntEnum):
    CHARACTER = 0  # a letter or a Chinese character on its own, often a piece of a word
    EVERYDAY = 1
    ORDINARY = 2
    RARE = 3
    PLACE = 4
    NAME = 5


# A term is a hash whose lowest bits give its kind. Saved models hold these hashes.
_KIND_MASK, _NO_TERM = 0b111, 0
# The words whose terms are kept at hand: a large table's vocabulary, in some tens of megabytes.
_CACHED_WORDS = 300_000
# An unknown Chinese word of this many characters is a person's name. A longer word is rare, and
# often the title of a work.
_NAME_LENGTH = 3
_CHARACTER_BITS = 21  # of a code point

_CALENDAR = frozenset(english.CALENDAR.split())
_NUMBER_OR_DATE = re.compile(rf"\d.*|{chinese.NUMBER_OR_DATE}")
_COUNTRIES = {
    word: entry.split(":")[0]
    for entry in english.COUNTRIES.split()
    for word in re.split("[:,]", entry)
}
_LISTED_KINDS = {
    stem(word): kind
    for kind, words in (
        (Kind.PLACE, [*_COUNTRIES.values(), *(english.PLACES + chinese.PLACES).split()]),
        (Kind.ORDINARY, english.ORDINARY.split()),
        (Kind.EVERYDAY, (english.EVERYDAY + chinese.EVERYDAY).split()),
    )
    for word in words
}
# By the start of jieba's tag: places; people, organisations and other proper nouns; nouns, verbs,
# times and abbreviations.
_TAGGED_KINDS = {
    ("ns",): Kind.PLACE,
    ("nr", "nt", "nz"): Kind.NAME,
    ("n", "v", "t", "j", "x"): Kind.ORDINARY,
}


@dataclass(frozen=True)
class TitleTerms:
    terms: np.ndarray  # sorted
    presence: sparse.csr_array  # titles by terms, 0 or 1
    whole_words: sparse.csr_array  # the same, without the terms that are pieces of words
    # Every whole word in the order of reading: its title's row, its term's column, and for a long
    # Chinese word that of its start, or else -1.
    rows: np.ndarray
    columns: np.ndarray
    starts: np.ndarray

    @classmethod
    def read(cls, titles: Words) -> "TitleTerms":
        """Read the terms of segmented titles. Numbers and dates are none."""
        lists = pc.split_pattern(pa.array(titles, pa.string()), " ")
        encoded = pc.list_flatten(lists).dictionary_encode()
        rows = pc.list_parent_indices(lists).to_numpy().astype(np.int32)
        entries, numbers = _rejoined(
            _entries(encoded.dictionary.to_pylist()), encoded.indices.to_numpy(), rows
        )
        found = np.append(_NO_TERM, entries[:, :2])
        terms, places = np.unique(found, return_inverse=True)
        columns = (places[1:] - 1).astype(np.int32).reshape(-1, 2).take(numbers, axis=0).ravel()
        shape = len(titles), len(terms) - 1
        is_whole = (numbers < len(encoded.dictionary)) & (columns[::2] >= 0)
        presence = _presence(rows.repeat(2)[columns >= 0], columns[columns >= 0], shape)
        rows, columns, starts = rows[is_whole], columns[::2][is_whole], columns[1::2][is_whole]
        return cls(terms[1:], presence, _presence(rows, columns, shape), rows, columns, starts)

    def __len__(self) -> int:
        return int(self.presence.shape[0])


def kinds(terms: np.ndarray) -> np.ndarray:
    return terms & _KIND_MASK


def _presence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    presence = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
    presence.data[:] = 1
    return presence


def _rejoined(
    entries: np.ndarray, numbers: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each lone Chinese character the one that follows it.

    jieba cuts a new word in several ways. This way 核 污水 and 核污染 水 come to share 核污.
    """
    terms, _, initials = entries.T
    is_lone = (kinds(terms) == Kind.CHARACTER) & (initials > 0)
    at = np.flatnonzero(is_lone[numbers[:-1]] & (rows[:-1] == rows[1:]))
    at = at[initials[numbers[at + 1]] > 0]
    pairs = initials[numbers[at]] << _CHARACTER_BITS | initials[numbers[at + 1]]
    pairs, places = np.unique(pairs, return_inverse=True)
    numbers = numbers.copy()
    numbers[at] = len(entries) + places
    words = np.column_stack(np.divmod(pairs, 2**_CHARACTER_BITS)).astype("<u4").view("<U2")
    return np.concatenate([entries, _entries(words.ravel().tolist())]), numbers


def _entries(words: list[str]) -> np.ndarray:
    return np.frombuffer(b"".join(map(_entry, words)), "<i8").reshape(-1, 3)


@lru_cache(maxsize=_CACHED_WORDS)
def _entry(word: str) -> bytes:
    """Pack a word's term, and if it is Chinese, that of a long one's start and its initial."""
    term = _term(word)
    if term == _NO_TERM or not HAN.match(word):
        return struct.pack("<3q", term, _NO_TERM, 0)
    is_long = len(word) >= _NAME_LENGTH and term & _KIND_MASK not in (Kind.EVERYDAY, Kind.PLACE)
    return struct.pack("<3q", term, _term(word[:2]) if is_long else _NO_TERM, ord(word[0]))


def _term(word: str) -> int:
    if not word or word in _CALENDAR or _NUMBER_OR_DATE.fullmatch(word):
        return _NO_TERM
    root = stem(_COUNTRIES.get(word, word))
    digest = blake2b(root.encode(), digest_size=7).digest()
    return int.from_bytes(digest, "little") << _KIND_MASK.bit_length() | _kind(root)


def _kind(root: str) -> Kind:
    if root in _LISTED_KINDS:
        return _LISTED_KINDS[root]
    if len(root) == 1:
        return Kind.CHARACTER
    if not HAN.match(root):
        return Kind.NAME
    (_, tag), *rest = rjieba.tag(root)
    tagged = (kind for tags, kind in _TAGGED_KINDS.items() if tag.startswith(tags) and not rest)
    if len(root) > _NAME_LENGTH:
        return max([Kind.RARE, *tagged])
    return next(tagged, Kind.NAME if rest and len(root) == _NAME_LENGTH else Kind.EVERYDAY)

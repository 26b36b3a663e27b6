"""Read segmented titles as terms: their words, each with a kind, and the pieces of those words."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import rjieba
from scipy import sparse

from peakflow.titles.algorithm.text import features
from peakflow.titles.algorithm.text.dictionary import packaged_text
from peakflow.titles.algorithm.text.normalization import HAN
from peakflow.titles.algorithm.text.scripts import stem
from peakflow.titles.algorithm.text.segmentation import BEFORE_OUTLET

Words: TypeAlias = Sequence[str] | pa.Array  # each title's words, joined by spaces


class Kind(IntEnum):
    LETTER = 0  # a word of one letter or one Chinese character
    EVERYDAY = 1
    ORDINARY = 2
    RARE = 3
    PLACE = 4
    NAME = 5
    PIECE = 6  # four letters in a row, or one or two Chinese characters
    COMPOUND = 7  # an ordinary Chinese word of three characters


# A term is a hash whose lowest bits give its kind. Saved models hold these hashes.
_KIND_BITS = 3
# The words whose terms are cached: a large table's vocabulary, in some tens of megabytes.
_CACHED_WORDS = 300_000
# An unknown Chinese word of this many characters is a person's name. A longer word is rare.
_NAME_LENGTH = 3
# Rates are counted as if this many more titles had been seen, with a usual rate for each kind. So a
# small table knows which words are common, and a story that fills it still has rare ones.
_UNSEEN_TITLES, _USUAL_RATES = 5000, np.array([0.1, 0.03, 0.006, 1e-4, 1e-3, 1e-4, 1e-3, 0.006])

_ACCENTS = re.compile("[\u0300-\u036f]")
_NUMBER_OR_DATE = re.compile(
    r"\d.*|第?[〇零一二两三四五六七八九十廿百千万亿]+(?:[年月日号时点个岁元]|月份)?|[年月日号级]"
    "|(?:星期|周|礼拜)[一二三四五六日天末]|[今明昨][日天晚]|农历|[正腊]月|初[一二三四五六七八九十]|"
    + "|".join(packaged_text("calendar_words.txt").split())
)
_COUNTRIES = {
    word: entry.split(":")[0]
    for entry in packaged_text("countries.txt").split()
    for word in re.split("[:,]", entry)
}
_LISTED_KINDS = {
    stem(word): kind
    for kind, words in (
        (Kind.PLACE, [*_COUNTRIES.values(), *packaged_text("places.txt").split()]),
        (Kind.ORDINARY, packaged_text("ordinary_words.txt").split()),
        (Kind.EVERYDAY, packaged_text("everyday_words.txt").split()),
    )
    for word in words
}
# The kinds by the start of jieba's part-of-speech tag.
_TAGGED_KINDS = {
    ("ns",): Kind.PLACE,
    ("nr", "nt", "nz"): Kind.NAME,
    ("n", "v", "t", "j", "x"): Kind.ORDINARY,
}


@dataclass(frozen=True)
class Vocabulary:
    """Sorted terms, and how many of a feed's titles have each."""

    terms: np.ndarray
    counts: np.ndarray
    titles: int

    @cached_property
    def kinds(self) -> np.ndarray:
        return self.terms % 2**_KIND_BITS

    @cached_property
    def rates(self) -> np.ndarray:
        """Return the chance that a title of the feed has each term."""
        counts = self.counts + _UNSEEN_TITLES * _USUAL_RATES[self.kinds]
        return counts / (self.titles + _UNSEEN_TITLES)

    @cached_property
    def weightings(self) -> np.ndarray:
        """Return the terms' squared weights in each of the cosines that the scorer is given.

        The first three columns mark the words, the names that recur, and the places. The others
        weight words and pieces by their rarity.
        """
        is_word, kinds = self.kinds != Kind.PIECE, self.kinds
        prior, own = np.log(self.rates) ** 2, np.log((self.titles + 1) / self.counts.clip(1)) ** 2
        plain = is_word, (kinds == Kind.NAME) & (self.counts > 1), kinds == Kind.PLACE
        columns = (*plain, is_word * prior, is_word * own, ~is_word, ~is_word * own)
        return np.column_stack(columns).astype(np.float32)

    def of(self, terms: np.ndarray) -> "Vocabulary":
        """Return the counts of other terms in the same feed. An unknown term counts once."""
        counts = np.append(self.counts, 1)[columns_of(terms, self.terms)]
        return Vocabulary(terms, counts, self.titles)


def read_words(titles: Words) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the sorted terms of the titles' whole words, and a 0/1 matrix of them."""
    lists = _word_lists(titles)
    return _presence(lists.flatten(), lists.value_parent_indices().to_numpy(), len(lists))


def read_terms(titles: Words) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the sorted terms of words and pieces, and a 0/1 matrix of the titles by those."""
    lists = _word_lists(titles)
    words, has_word = _presence(*_with_starts(lists), len(lists))
    stems = _of_each(lists.flatten(), lambda word: _stem_and_term(word)[0], pa.string())
    joined = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, stems), " ")
    found, has_piece = features.extract(joined.to_pylist())
    is_piece = features.kinds(found) != features.FeatureKind.WORD
    terms = np.append(words, found[is_piece].astype(np.int64) << _KIND_BITS | Kind.PIECE)
    presence = sparse.hstack([has_word, has_piece[:, is_piece]], "csr")
    return np.sort(terms), on_terms(presence, terms, np.sort(terms)).sorted_indices()


def columns_of(terms: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return each term's place in a sorted list, or -1."""
    places = np.searchsorted(among, terms)
    return np.where(np.append(among, -1)[places] == terms, places, -1)


def on_terms(matrix: sparse.csr_array, old: np.ndarray, new: np.ndarray) -> sparse.csr_array:
    """Move a matrix's columns to their places in a sorted list. Terms that it lacks are dropped."""
    places = columns_of(old, new)
    kept = matrix[:, places >= 0]
    layout = kept.data, places[places >= 0].astype(kept.indices.dtype)[kept.indices], kept.indptr
    return sparse.csr_array(layout, shape=(matrix.shape[0], len(new)))


def _word_lists(titles: Words) -> pa.ListArray:
    """Return each title's words without its outlet's name. An empty word ends each list."""
    bodies = pc.list_element(pc.split_pattern(pa.array(titles, pa.string()), BEFORE_OUTLET), 0)
    return pc.split_pattern(pc.binary_join_element_wise(bodies, "", " "), " ")


def _with_starts(lists: pa.ListArray) -> tuple[pa.Array, np.ndarray]:
    """Return the words and the starts of Chinese words, and the row of each.

    jieba cuts a word that it does not know in several ways, as 核|污水 and 核污染|水, which would
    split one event's titles. So a lone character is replaced by the two characters that start
    there, and a long word also counts by its first two. Both cuts then have 核污.
    """
    words, rows = lists.flatten(), lists.value_parent_indices().to_numpy()
    has_start = _of_each(words, _has_start, pa.bool_()).to_numpy(zero_copy_only=False)
    at = np.flatnonzero(has_start)
    with_next = pc.binary_join_element_wise(words.take(at), words.take(at + 1), "")
    is_kept = ~has_start | (pc.utf8_length(words).to_numpy() > 1)
    parts = [words.filter(is_kept), pc.utf8_slice_codeunits(with_next, 0, 2)]
    return pa.concat_arrays(parts), np.append(rows[is_kept], rows[at])


def _has_start(word: str) -> bool:
    """Tell whether a word counts by its start. A name does not, or it would weigh twice."""
    term = _stem_and_term(word)[1]
    has_start = term % 2**_KIND_BITS in (Kind.LETTER, Kind.COMPOUND, Kind.RARE)
    return term > 0 and has_start and bool(HAN.match(word))


def _presence(
    words: pa.Array, rows: np.ndarray, titles: int
) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the words' sorted terms, and a 0/1 matrix of them. Numbers and dates are left out."""
    encoded = words.dictionary_encode()
    found = (_stem_and_term(word)[1] for word in encoded.dictionary.to_pylist())
    terms, columns = np.unique([0, *found], return_inverse=True)
    columns = columns[1:][encoded.indices.to_numpy()] - 1
    cells = np.ones(np.sum(columns >= 0), bool), (rows[columns >= 0], columns[columns >= 0])
    return terms[1:], sparse.csr_array(cells, (titles, len(terms) - 1)).astype(np.float32)


def _of_each(words: pa.Array, function: Callable[[str], Any], type: pa.DataType) -> pa.Array:
    """Apply a function to an array of words, calling it once for each distinct word."""
    encoded = words.dictionary_encode()
    return pa.array(map(function, encoded.dictionary.to_pylist()), type).take(encoded.indices)


@lru_cache(maxsize=_CACHED_WORDS)
def _stem_and_term(word: str) -> tuple[str, int]:
    if not word or _NUMBER_OR_DATE.fullmatch(word):
        return "", 0
    word = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))
    root = stem(_COUNTRIES.get(word, word))
    digest = blake2b(root.encode(), digest_size=7).digest()
    return root, int.from_bytes(digest, "little") << _KIND_BITS | _kind(root)


def _kind(root: str) -> Kind:
    """Return the kind of a word's stem, from the packaged lists or from jieba's tags."""
    if root in _LISTED_KINDS:
        return _LISTED_KINDS[root]
    if len(root) <= 1:
        return Kind.LETTER
    if not HAN.match(root):
        return Kind.NAME
    (_, tag), *rest = rjieba.tag(root)
    tagged = (kind for tags, kind in _TAGGED_KINDS.items() if tag.startswith(tags) and not rest)
    if len(root) > _NAME_LENGTH:
        return max([Kind.RARE, *tagged])
    if len(root) < _NAME_LENGTH:
        return next(tagged, Kind.EVERYDAY)
    kind = next(tagged, Kind.NAME if rest else Kind.EVERYDAY)
    return Kind.COMPOUND if kind == Kind.ORDINARY else kind

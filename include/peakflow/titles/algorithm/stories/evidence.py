"""Test whether a title belongs to a group, or shares its words by chance.

The evidence is a log odds. Either the title comes from the group, which supplies some of its
words, or it is a one-off, whose words are drawn at their rates in the whole feed.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.stories.groups import Groups
from peakflow.titles.algorithm.stories.similarity import columns_of, on_terms, row_products
from peakflow.titles.algorithm.stories.terms import Kind, TitleTerms, kinds

LEAST_TITLES = 3  # the distinct titles that make a story, or make a word one of its words

# The evidence that a title needs under the strict standard, and under the others.
_STRICT, _LENIENT = 1.0, -3.5
# A word of only two titles counts if they are this share of their group: leniently, and strictly.
_PAIR_SHARES = 0.25, 0.5
# A title must also have two words that this share of its group has.
_COMMON_SHARE = 0.1
# A group's subject is a name or a rare word, or an ordinary word that this many of its titles have.
_SUBJECT_TITLES = 15
# Under the strict standard an everyday word, or the end of a phrase, is worth less than one word.
_EVERYDAY_WORTH = 0.5
# The share of a title's words that its story supplies. More punishes a title's other words more.
_SUPPLIED = 0.2
# Rates are counted as if this many more titles had been seen, with these rates for each Kind. So a
# small table knows which words are common, and a story that fills it still has rare ones.
_UNSEEN_TITLES, _USUAL_RATES = 5000, np.array([1.0, 0.03, 0.006, 0.0001, 0.0001, 0.0001])
# Two words are a phrase if they stand together in these shares of the first's and the second's
# titles. A phrase, such as "Sri Lanka" or a name that was cut in two, counts once.
_PHRASE_SHARES = 0.5, 0.7


class Standard(IntEnum):
    STRICT = 0  # two whole words, and strong evidence
    LENIENT = 1  # two words or pieces of words, and weak evidence
    ONE_WORD = 2  # the same, or the group's subject alone


@dataclass(frozen=True)
class MemberTest:
    """What a title must share with each group to be its member."""

    groups: Groups
    rates: np.ndarray  # by term: the chance that a one-off title has it
    feed_shares: np.ndarray  # by group: its share of all titles, which is its prior
    standards: np.ndarray  # by group

    def passes(self, titles: TitleTerms, rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Test each of the titles' `rows` against the group `at`."""
        is_lenient = self.standards[at] > Standard.STRICT
        both = sparse.vstack([titles.whole_words, titles.presence], "csr")
        presence = both[rows + is_lenient * len(titles)]
        lengths = np.diff(presence.indptr)
        presence = on_terms(presence, titles.terms, self.groups.terms)
        gains, words = self._worth
        evidence = row_products(presence, gains, at) + lengths * np.log(1 - _SUPPLIED)
        evidence += np.log(self.feed_shares[at])
        has_evidence = evidence >= np.where(is_lenient, _LENIENT, _STRICT)
        shared = row_products(presence, words, at)
        shared[is_lenient] -= self._twice(titles, rows[is_lenient], at[is_lenient])
        return has_evidence & (shared >= 2)

    def _twice(self, titles: TitleTerms, rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        """What the rows gain where a word and its own start both count. They are one word."""
        places = np.full(len(titles), -1)
        places[rows] = np.arange(len(rows))
        known = np.append(columns_of(titles.terms, self.groups.terms), -1)
        long = np.array([places[titles.rows], known[titles.columns], known[titles.starts]])
        long = long[:, (long >= 0).all(axis=0)]
        if not long.size:
            return np.zeros(len(rows))
        _, words = self._worth
        own, whole, start = long[:, np.unique(long[0] * words.shape[1] + long[1], True)[1]]
        return np.bincount(own, np.minimum(words[at[own], whole], words[at[own], start]), len(rows))

    @cached_property
    def _worth(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """By group and term: the evidence from having the term, and the words that it counts as."""
        gains, words = self.groups.shares.copy(), self.groups.shares.copy()
        counts, shares = self.groups.counts.data, self.groups.shares.data
        kind, rates = kinds(self.groups.terms)[gains.indices], self.rates[gains.indices]
        standards = np.repeat(self.standards, np.diff(gains.indptr))
        is_lenient = standards > Standard.STRICT
        least = np.where(shares >= np.where(is_lenient, *_PAIR_SHARES), 2, LEAST_TITLES)
        is_shared, is_common = (counts >= least) & (kind != Kind.CHARACTER), shares >= _COMMON_SHARE
        is_subject = np.isin(kind, (Kind.RARE, Kind.NAME))
        is_subject |= (kind == Kind.ORDINARY) & (counts >= _SUBJECT_TITLES)
        gains.data = is_shared * np.log1p(_SUPPLIED / (1 - _SUPPLIED) * shares / rates)
        strict_worth = np.where((kind == Kind.EVERYDAY) | (rates == 1), _EVERYDAY_WORTH, 1)
        worth = is_common * np.where(is_lenient, 1, strict_worth)
        words.data = is_shared * np.where(is_subject & (standards == Standard.ONE_WORD), 2, worth)
        gains.eliminate_zeros()
        words.eliminate_zeros()
        return gains, words


def term_rates(titles: TitleTerms, weights: np.ndarray) -> np.ndarray:
    """Return the chance that a one-off title has each term. Each title counts by its weight.

    A phrase's second word is certain, and so is no evidence.
    """
    unseen = _UNSEEN_TITLES * weights.max(initial=1)
    counts = weights @ titles.presence + unseen * _USUAL_RATES[kinds(titles.terms)]
    return np.where(_phrase_ends(titles), 1, counts / (weights.sum() + unseen))


def unseen_rates(terms: np.ndarray, titles: int) -> np.ndarray:
    """Return the rates of terms that none of so many titles has."""
    return _UNSEEN_TITLES * _USUAL_RATES[kinds(terms)] / (titles + _UNSEEN_TITLES)


def _phrase_ends(titles: TitleTerms) -> np.ndarray:
    width, is_next = len(titles.terms), titles.rows[:-1] == titles.rows[1:]
    pairs = titles.columns[:-1][is_next].astype(np.int64) * width + titles.columns[1:][is_next]
    pairs, together = np.unique(pairs, return_counts=True)
    first, second = np.divmod(pairs, max(width, 1))
    counts = np.bincount(titles.columns, minlength=width)
    least = np.maximum(_PHRASE_SHARES[0] * counts[first], _PHRASE_SHARES[1] * counts[second])
    is_phrase = together >= np.maximum(least, LEAST_TITLES)
    # A lone character is no evidence itself, and in "Kakhovka dam" each word tells something.
    before, after = kinds(titles.terms[first]), kinds(titles.terms[second])
    is_phrase &= (before != Kind.CHARACTER) & ((before < Kind.PLACE) | (after > Kind.ORDINARY))
    first, second = first[is_phrase], second[is_phrase]
    # Near-copies are one long chain of pairs, and must keep their evidence.
    return np.isin(np.arange(width), second[~np.isin(first, second)])

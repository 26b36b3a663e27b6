"""Nominate the titles of a large table whose story may be too small to show in its sample.

Each title is filed under the pairs of its rarest words. Titles that meet under a pair which chance
would hardly give them are nominated. No two titles are compared, so the cost is that of a sort.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from peakflow.titles.algorithm.stories.evidence import LEAST_TITLES, term_rates, unseen_rates
from peakflow.titles.algorithm.stories.pool import Pool
from peakflow.titles.algorithm.stories.similarity import columns_of
from peakflow.titles.algorithm.stories.terms import TitleTerms, Words

# The most titles that are nominated, surest first. More cost the driver time and memory.
MOST_NOMINEES = 50_000

# The words of a title that are paired. More find looser stories, with more pairs to sort.
_PAIRED_WORDS = 5
# A pair is filed if chance would give it to fewer than this many of the table's titles.
_MOST_EXPECTED = 0.5
# The titles that a pair nominates. The others join their story once it is found.
_TITLES_A_PAIR = 6
# A pair nominates none if the sample holds this many of its titles on average.
_SEEN_IN_SAMPLE = 8
# A pair is a hash below its rarity, which is minus the logarithm of its expected titles, in steps.
_HASH_BITS, _RARITY_STEPS, _MOST_RARITY = 56, 4, 127
_MIX = 0x5851F42D4C957F2D  # an odd multiplier that mixes the first term's bits
# The titles that one process files at once. More would save calls and cost memory.
_TITLES_AT_ONCE = 50_000


@dataclass(frozen=True)
class Nominator:
    terms: np.ndarray
    rates: np.ndarray
    pooled: int  # the titles that the rates come from
    titles: int  # the table's distinct ones
    weight: float  # the table's titles that a sampled one stands for

    @classmethod
    def of(cls, pool: Pool, titles: int) -> "Nominator":
        terms = TitleTerms.read(pool.words)
        return cls(
            terms.terms,
            term_rates(terms, np.ones(len(terms))),
            len(terms),
            titles,
            pool.weights.max(initial=1),
        )

    def pairs(self, words: Words, keys: np.ndarray) -> np.ndarray:
        """File segmented titles: return rows of a pair and its title's key."""
        terms, rates = self._rarest(TitleTerms.read(words))
        found = []
        for first, second in combinations(range(_PAIRED_WORDS), 2):
            expected = self.titles * rates[:, first] * rates[:, second]
            rows = np.flatnonzero(expected < _MOST_EXPECTED)
            rarity = (-_RARITY_STEPS * np.log(expected[rows])).astype(np.int64)
            hashes = (terms[rows, first] * _MIX + terms[rows, second]) % 2**_HASH_BITS
            found.append(np.c_[rarity.clip(max=_MOST_RARITY) << _HASH_BITS | hashes, keys[rows]])
        return np.concatenate(found)

    def nominees(self, filed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the surest titles' keys and scores, from all the rows of some pairs."""
        ordered = np.sort(filed[:, 0])
        later = ordered[LEAST_TITLES - 1 :]
        repeated = np.unique(later[later == ordered[: len(later)]])
        pairs, keys = filed[columns_of(filed[:, 0], repeated) >= 0].T
        order = np.lexsort((keys, pairs))
        pairs, keys = pairs[order], keys[order]
        starts = np.searchsorted(pairs, pairs)
        sizes = np.searchsorted(pairs, pairs, "right") - starts
        is_nominee = np.arange(len(pairs)) - starts < _TITLES_A_PAIR
        is_nominee &= sizes < _SEEN_IN_SAMPLE * self.weight
        scores = (pairs >> _HASH_BITS) * (sizes.clip(max=_TITLES_A_PAIR) - 1)
        keys, scores = keys[is_nominee], scores[is_nominee]
        order = np.lexsort((keys, -scores))
        best = order[np.sort(np.unique(keys[order], return_index=True)[1])[:MOST_NOMINEES]]
        return keys[best], scores[best]

    def _rarest(self, titles: TitleTerms) -> tuple[np.ndarray, np.ndarray]:
        """Return each title's rarest terms and their rates. A short title's last rates are 1."""
        places = columns_of(titles.terms, self.terms)
        unseen = unseen_rates(titles.terms, self.pooled)
        rates = np.where(places >= 0, np.append(self.rates, 1)[places], unseen)
        order = np.argsort(rates, kind="stable")
        ranked = titles.whole_words[:, order].sorted_indices()
        at = ranked.indptr[:-1, None] + np.arange(_PAIRED_WORDS)
        at[at >= ranked.indptr[1:, None]] = -1
        columns = np.append(order[ranked.indices], -1)[at]
        return np.append(titles.terms, 0)[columns], np.append(rates, 1)[columns]


def nominate(pool: Pool, words: list[str], keys: np.ndarray) -> np.ndarray:
    """Return the rows of a table's nominees in the order of their keys, all in this process."""
    nominator = Nominator.of(pool, len(words))
    batches = [slice(at, at + _TITLES_AT_ONCE) for at in range(0, len(words), _TITLES_AT_ONCE)]
    filed = np.concatenate([nominator.pairs(words[batch], keys[batch]) for batch in batches])
    return np.intersect1d(keys, nominator.nominees(filed)[0], return_indices=True)[1]

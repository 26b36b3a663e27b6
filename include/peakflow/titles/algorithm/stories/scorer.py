"""Score whether two groups of titles tell one story, with a small neural network.

`python -m benchmarks.story_weights` trains the network on labelled feeds, and rewrites its weights.
"""

import json
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.stories.groups import Groups
from peakflow.titles.algorithm.stories.terms import Kind
from peakflow.titles.algorithm.text.dictionary import packaged_text

# Returns the log odds of one story for pairs: some rows of some groups, and some rows of others.
Scorer = Callable[[Groups, np.ndarray, Groups, np.ndarray], np.ndarray]

WEIGHTS_FILE = "story_weights.json"
# The scorer is told the feed's size up to this many titles, which is as far as it was trained.
_LARGEST_FEED = 5000
# With this cosine of plain words, two groups are one story. Twice it gives at least these log odds.
_SURE_COSINE, _SURE_ODDS = 0.42, 4
# Groups that have the same words but other names tell of two events of one kind. Their log odds
# fall by this much, times their cosine.
_CONFLICT_ODDS = 12
# With an embedding model, the log odds move by this weight times the difference between the
# embeddings' mean cosine and the cosine that speaks neither for nor against one story.
_EMBEDDING_WEIGHT, _NEUTRAL_COSINE = 5, 0.3


def log_odds(one: Groups, rows: np.ndarray, other: Groups, others: np.ndarray) -> np.ndarray:
    """Return the log odds that each pair tells one story. The group in `one` is the smaller."""
    weights = packaged_weights()
    features = pair_features(one, rows, other, others)
    hidden = features @ weights["hidden"] + weights["hidden_bias"]
    odds = hidden.clip(0) @ weights["output"] + weights["output_bias"]
    # The network has seen few pairs at these two extremes, so it is not trusted there alone.
    cosines, conflicts = features[:, 0], features[:, -1]
    odds = np.maximum(odds, _SURE_ODDS * (cosines / _SURE_COSINE - 1))
    odds -= _CONFLICT_ODDS * conflicts * cosines
    # In a feed far larger than those of its training, more pairs are alike by chance.
    odds -= np.log(max(other.vocabulary.titles / (2 * _LARGEST_FEED), 1))
    if one.embeddings.size and other.embeddings.size:
        products = np.einsum("ij,ij->i", one.embeddings[rows], other.embeddings[others])
        cosines = products / (one.sizes[rows] * other.sizes[others])
        odds += _EMBEDDING_WEIGHT * (cosines - _NEUTRAL_COSINE)
    return odds


@cache
def packaged_weights() -> dict[str, np.ndarray]:
    return {name: np.array(each) for name, each in json.loads(packaged_text(WEIGHTS_FILE)).items()}


def pair_features(one: Groups, rows: np.ndarray, other: Groups, others: np.ndarray) -> np.ndarray:
    """Describe each pair of groups by the terms that they share, and by their sizes.

    The first feature is the cosine of plain words, and the last is the conflict of names.
    """
    own, vocabulary = one.in_columns_of(other, one.counts[rows]), other.vocabulary
    pairs = np.repeat(np.arange(len(rows)), np.diff(own.indptr))
    theirs = other.counts[others[pairs], own.indices] if own.nnz else own.data
    shared = np.flatnonzero(theirs)
    pairs, terms, ours, theirs = (x[shared] for x in (pairs, own.indices, own.data, theirs))
    sizes, other_sizes = one.sizes[rows], other.sizes[others]
    # For each term that a pair shares: the share of each group's titles that have it, and the share
    # of the feed's titles with this term that are in the two groups.
    left, right = ours / sizes[pairs], theirs / other_sizes[pairs]
    both, held = left * right, ((ours + theirs) / vocabulary.counts[terms]).clip(max=1)
    by_term = sparse.csr_array((both, terms, shared.searchsorted(own.indptr)), own.shape)
    products = (by_term @ vocabulary.weightings).T
    lengths, other_lengths = one.lengths[rows].T, other.lengths[others].T
    cosines = products / np.where(products > 0, lengths * other_lengths, 1)
    is_piece = (vocabulary.kinds == Kind.PIECE)[terms]
    held_pieces = np.bincount(pairs, both * held * is_piece, len(rows))

    # The other features count only whole words.
    at = np.flatnonzero(~is_piece)
    pairs, terms, left, right, both, held = (x[at] for x in (pairs, terms, left, right, both, held))

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs, values, len(rows))

    def largest(values: np.ndarray) -> np.ndarray:
        found = np.zeros(len(rows))
        np.maximum.at(found, pairs, values.astype(float))  # mixed types would be ten times slower
        return found

    rates, is_name = vocabulary.rates[terms], vocabulary.weightings[terms, 1]
    surprise = -np.log(rates) * both
    amounts = [
        *products[1:3],  # the shared names and places
        lengths[0],  # the words on which each group's own titles agree
        other_lengths[0],
        total(np.minimum(left, right)),
        total(surprise),
        total(np.log1p(right / rates) * left),  # a log-likelihood ratio
        total(both * held),
        held_pieces,
        one.words[rows],
        other.words[others],
        np.full(len(rows), min(vocabulary.titles, _LARGEST_FEED)),
    ]
    strongest = map(largest, (surprise, both * held, both * is_name))
    # How far both groups have names, places or either of the two, and yet share none of them.
    mass = [np.square(each[1:3]) for each in (lengths, other_lengths)]
    ours, theirs, common = (np.vstack([x, x.sum(axis=0)]) for x in (*mass, products[1:3]))
    conflicts = np.minimum(ours, theirs).clip(max=1) * (common == 0)
    smallness = sizes**-0.5, other_sizes**-0.5
    return np.column_stack([*cosines, *np.log1p(amounts), *strongest, *smallness, *conflicts])

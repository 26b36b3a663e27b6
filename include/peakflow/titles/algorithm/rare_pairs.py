"""Find the titles of a large table whose story may be too small to show in its sample.

This is blocking, as record linkage calls it. Each title is filed under the pairs of its rarest
words, and titles that meet under an unlikely pair are added to the sample. It costs one shuffle.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pyarrow as pa

from peakflow.rows.arrow_rows import ArrowRows, Batches, Shared
from peakflow.rows.shuffle import by_number, shuffle
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.stories.terms import Vocabulary, columns_of, read_words
from peakflow.titles.algorithm.text import distinct

LEAST_TITLES = 3  # the fewest titles that make a story

# The most titles that are added, surest first. More cost the driver time and memory.
_MOST_ADDED = 50_000
# This many of a title's words are paired. More find looser stories, with more pairs to sort.
_PAIRED_WORDS = 5
# A pair is filed if chance would give it to fewer than this many of the table's titles.
_MOST_EXPECTED = 0.5
# At most this many titles are added for one pair. The others join their story once it is found.
_TITLES_PER_PAIR = 6
# No title is added for a pair if the sample holds this many of its titles on average.
_SEEN_IN_SAMPLE = 8
_MIX = 0x5851F42D4C957F2D  # an odd multiplier that mixes the first term's bits

_FILED = pa.schema({"pair": pa.int64(), "key": pa.int64(), "score": pa.float32()})


def with_rare_pairs(state: TopicState, table: ArrowRows, count: int, partitions: int) -> TopicState:
    """Add the titles that share a rare pair of words, out of a table of `count` distinct ones."""
    terms, presence = read_words(state.titles)
    vocabulary = Shared(Vocabulary(terms, presence.sum(axis=0), len(state)))
    filed = table.map_each(partial(_file, vocabulary, count), _FILED)
    repeated = partial(_repeated, _SEEN_IN_SAMPLE * count / distinct.SAMPLE_CAP)
    scores = shuffle(partitions, repeated, _FILED, (filed, by_number("pair"))).table()
    keys = _surest(scores)["key"].to_numpy()

    def select(batches: Batches) -> Batches:
        return (batch.filter(np.isin(batch["key"].to_numpy(), keys)) for batch in batches)

    added = table.map(select, table.schema).table().sort_by("key").to_pydict()
    titles = dict(zip(added["words"], added.get("embedding", added["words"]), strict=True))
    rest = state.take([row for row, title in enumerate(state.titles) if title not in titles])
    return replace(
        rest,
        titles=[*rest.titles, *titles],
        ages=rest.ages + [0] * len(titles),
        embeddings=[*rest.embeddings, *titles.values()] if state.embeddings else [],
    )


def _file(vocabulary: Shared[Vocabulary], count: int, titles: pa.RecordBatch) -> pa.RecordBatch:
    """Return a row for each unlikely pair among a title's rarest words, scored by its rarity."""
    terms, presence = read_words(titles["words"])
    rates = vocabulary.value.of(terms).rates
    order = np.argsort(rates, kind="stable")
    ranked = presence[:, order].sorted_indices()
    at = ranked.indptr[:-1, None] + np.arange(_PAIRED_WORDS)
    at[at >= ranked.indptr[1:, None]] = -1  # a short title is padded with a word of rate 1
    columns = np.append(order[ranked.indices], -1)[at]
    terms, rates = np.append(terms, 0)[columns], np.append(rates, 1)[columns]
    first, second = np.transpose(list(combinations(range(_PAIRED_WORDS), 2)))
    expected = count * rates[:, first] * rates[:, second]
    is_rare = expected < _MOST_EXPECTED
    pairs = (terms[:, first] * _MIX + terms[:, second])[is_rare]
    keys = np.repeat(titles["key"].to_numpy(), is_rare.sum(axis=1))
    return pa.record_batch([pairs, keys, -np.log(expected[is_rare], dtype=np.float32)], _FILED)


def _repeated(most_titles: float, filed: pa.Table) -> list[pa.Table]:
    """Keep a few titles of each pair that recurs, and score them by how often it does."""
    ordered = np.sort(filed["pair"].to_numpy())
    later = ordered[LEAST_TITLES - 1 :]
    recurring = np.unique(later[later == ordered[: len(later)]])
    filed = filed.filter(columns_of(filed["pair"].to_numpy(), recurring) >= 0)
    pairs, keys, scores = (column.to_numpy() for column in filed.columns)
    _, numbers, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    rows = distinct.first_of_each(pairs, keys, _TITLES_PER_PAIR)
    rows = rows[sizes[numbers[rows]] < most_titles]
    scores = scores * (sizes[numbers].clip(max=_TITLES_PER_PAIR) - 1).astype(np.float32)
    return [_surest(pa.table([pairs, keys, scores], _FILED).take(rows))]


def _surest(scored: pa.Table) -> pa.Table:
    """Keep each title's best row, for the _MOST_ADDED titles with the best scores."""
    ranked = scored.sort_by([("score", "descending"), ("key", "ascending")])
    firsts = np.unique(ranked["key"].to_numpy(), return_index=True)[1]
    return ranked.take(np.sort(firsts)[:_MOST_ADDED])

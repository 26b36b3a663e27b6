"""Find tonight's stories, and tell which of last night's each one continues."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse

from peakflow.clusters.lineage import Lineage
from peakflow.clusters.matching import match
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.titles.algorithm.rare_pairs import LEAST_TITLES, with_rare_pairs
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.stories.groups import NO_STORY, Groups
from peakflow.titles.algorithm.stories.linkage import link
from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.stories.terms import Kind
from peakflow.titles.algorithm.text import distinct

# A story's titles must share this many words on average. A name or a rare word counts twice.
_SHARED_WORDS = 1.6
# This many titles are a story even if they share only one ordinary word, such as a holiday.
_CRAZE_TITLES = 15
# A story can continue an earlier one with at least this cosine. Less gives old ids to other events.
_CONTINUING_COSINE = 0.35
# A story is a new event if tonight's titles outnumber the earlier story's, and this many of them,
# and this share, have a word that it never had, as "crash" after a week of a carmaker's launches.
_NEW_WORD_TITLES, _NEW_WORD_SHARE = 5, 0.3


def find_stories(
    state: TopicState, table: ArrowRows, count: int, partitions: int, first_id: int
) -> tuple[Stories, dict[int, Lineage]]:
    """Return the stories, and each one's lineage by its id. New ids start at `first_id`.

    `table` has the `key`, the `words` and any `embedding` of tonight's `count` distinct titles.
    """
    if count > distinct.SAMPLE_CAP:
        state = with_rare_pairs(state, table, count, partitions)
    titles = Groups.of(state.titles, state.embedding_matrix())
    labels = link(titles)
    groups, rows = titles.merged(labels), [state.copies.get(title, 1) for title in state.titles]
    is_story = (np.bincount(labels, rows) >= LEAST_TITLES) & _have_subject(groups)
    stories = groups.where(is_story).compact()
    is_tonight = np.array(state.ages) == 0
    tonight = titles.merged(np.where(is_tonight, labels, NO_STORY), len(is_story)).where(is_story)
    known = state.stories.ids.tolist()
    lineages = [each.named(known) for each in _lineages(stories, tonight, state.stories.groups)]
    is_new = np.array([each.continues is None for each in lineages], bool)
    ids = np.array([each.continues or 0 for each in lineages], np.int64)
    ids[is_new] = first_id + np.arange(is_new.sum())
    return Stories(ids, stories), dict(zip(ids.tolist(), lineages, strict=True))


def with_rows(stories: Stories, lineages: Mapping[int, Lineage], placed: Iterable[int]) -> Stories:
    """Drop the new stories in which no title was placed, since nobody has seen their ids."""
    return stories.without({id for id, each in lineages.items() if not each.continues} - {*placed})


def _have_subject(groups: Groups) -> np.ndarray:
    """Mark the groups whose titles share more than one ordinary word with each other."""
    kinds, shared = groups.vocabulary.kinds, groups.counts.multiply(groups.counts > 1)
    is_counted = ~np.isin(kinds, (Kind.PIECE, Kind.COMPOUND))  # a compound counts by its start
    worth = is_counted.astype(int) + np.isin(kinds, (Kind.RARE, Kind.NAME))
    is_exempt = (groups.sizes == 1) | (groups.sizes >= _CRAZE_TITLES)
    return (shared @ worth >= _SHARED_WORDS * groups.sizes) | is_exempt


def _lineages(stories: Groups, tonight: Groups, earlier: Groups) -> list[Lineage]:
    """Return each story's ties to the earlier ones. `tonight` holds its titles of tonight."""
    origins, heirs = _most_similar(stories, earlier), _most_similar(earlier, stories)
    pairs = {(old, new): cosine for new, (old, cosine) in origins.items()}
    pairs |= {(old, new): cosine for old, (new, cosine) in heirs.items()}
    olds, news = np.array(list(pairs), int).reshape(-1, 2).T
    # Of the pairs that are alike, those that may share most titles are matched first.
    scores = np.minimum(earlier.sizes[olds], stories.sizes[news]) * list(pairs.values())
    scores[_is_new_event(tonight, earlier, olds, news)] = 0
    alike = sparse.coo_array((scores, (olds, news)), (len(earlier), len(stories)))
    lineages = [Lineage(origin) for origin in match(alike)]
    continued = {lineage.continues for lineage in lineages}
    for new, (old, _) in origins.items():
        if lineages[new].continues is None and old in continued:
            lineages[new].split_from = old
    for old, (new, _) in sorted(heirs.items()):
        if old not in continued:
            lineages[new].absorbed.append(old)
    return lineages


def _most_similar(groups: Groups, among: Groups) -> dict[int, tuple[int, float]]:
    """Return, for each group that is like one of the others, the most similar and their cosine."""
    found = (each[::-1].tolist() for each in among.candidates(groups, np.arange(len(groups))))
    pairs = zip(*found, strict=True)
    return {row: (other, cosine) for row, other, cosine in pairs if cosine >= _CONTINUING_COSINE}


def _is_new_event(tonight: Groups, earlier: Groups, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    counts, sizes = tonight.counts[new], tonight.sizes[new]
    known = earlier.in_columns_of(tonight, earlier.counts[old])
    unknown = (counts - counts.multiply(known > 0)).tocoo()
    kinds = tonight.vocabulary.kinds[unknown.col]
    least = np.maximum(_NEW_WORD_TITLES, _NEW_WORD_SHARE * sizes)[unknown.row]
    is_telling = (unknown.data >= least) & (kinds >= Kind.ORDINARY) & (kinds != Kind.PIECE)
    return np.isin(np.arange(len(new)), unknown.row[is_telling]) & (sizes > earlier.sizes[old])

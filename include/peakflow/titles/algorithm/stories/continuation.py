"""Tell which of last night's stories each of tonight's continues."""

import numpy as np
from scipy import sparse

from peakflow.clusters.lineage import Lineage
from peakflow.clusters.matching import ALIKE, match
from peakflow.titles.algorithm.stories.groups import Groups
from peakflow.titles.algorithm.stories.similarity import on_terms
from peakflow.titles.algorithm.stories.terms import Kind, kinds

# Tonight's titles tell of a new event if they outnumber the earlier story's, and this many of them,
# and this share, have a word that it never had: a crash, after a week of a carmaker's launches.
_NEW_WORD_TITLES, _NEW_WORD_SHARE = 5, 0.3


def lineages_of(stories: Groups, tonight: Groups, earlier: Groups) -> list[Lineage]:
    """Return each story's ties to the earlier ones. `tonight` holds its titles of tonight."""
    new, old = stories.centroids, earlier.centroids
    origins, likeness = old.nearest(new, np.arange(len(stories)), ALIKE)
    heirs, inherited = new.nearest(old, np.arange(len(earlier)), ALIKE)
    has_origin, has_heir = np.flatnonzero(likeness >= ALIKE), np.flatnonzero(inherited >= ALIKE)
    rows, columns = np.r_[origins[has_origin], has_heir], np.r_[has_origin, heirs[has_heir]]
    pairs, first = np.unique(np.c_[rows, columns], axis=0, return_index=True)
    scores = np.r_[likeness[has_origin], inherited[has_heir]][first]
    # Of the pairs that are alike, those that may share most titles are matched first.
    scores *= np.minimum(earlier.sizes[pairs[:, 0]], stories.sizes[pairs[:, 1]])
    scores[_is_new_event(tonight, earlier, *pairs.T)] = 0
    alike = sparse.coo_array((scores, tuple(pairs.T)), (len(earlier), len(stories)))
    lineages = [Lineage(origin) for origin in match(alike)]
    continued = {lineage.continues for lineage in lineages}
    for story in has_origin.tolist():
        if lineages[story].continues is None and origins[story] in continued:
            lineages[story].split_from = int(origins[story])
    for story in has_heir.tolist():
        if story not in continued:
            lineages[heirs[story]].absorbed.append(story)
    return lineages


def _is_new_event(tonight: Groups, earlier: Groups, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    counts, sizes = tonight.counts[new], tonight.sizes[new]
    known = on_terms(earlier.counts[old], earlier.terms, tonight.terms)
    unknown = (counts - counts.multiply(known > 0)).tocoo()
    least = np.maximum(_NEW_WORD_TITLES, _NEW_WORD_SHARE * sizes)[unknown.row]
    is_telling = (unknown.data >= least) & (kinds(tonight.terms)[unknown.col] >= Kind.ORDINARY)
    return np.isin(np.arange(len(new)), unknown.row[is_telling]) & (sizes > earlier.sizes[old])

"""Find the stories among tonight's sample and the remembered titles, and place any title in one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from peakflow.clusters.lineage import Lineage, trace
from peakflow.titles.algorithm.state import NO_STORY, TopicState
from peakflow.titles.algorithm.stories.linkage import (
    average_linkage,
    leaders,
    mean_vectors,
    row_maxima,
)
from peakflow.titles.algorithm.text.features import extract_specific
from peakflow.titles.algorithm.text.scripts import stem

# Clusters merge down to this mean cosine. Headlines of one event often share only a name, so it is
# low. More cuts a large story into its episodes; less joins stories that share a common word.
_CUT = 0.04
# A cluster is a story if it has this many distinct titles, and this density: the mean, over its
# titles, of their summed cosines to the others. So a few titles must be much alike, and many less
# so. Lower limits call more chance overlaps stories.
_LEAST_TITLES, _LEAST_DENSITY = 3, 0.7
# In a large table any common word gathers that density, so the mean cosine must reach this too.
_LEAST_COSINE = 0.07
# IDF counts this many unrelated titles besides, or a story that fills a small table would have no
# rare word.
_BACKGROUND_TITLES = 500


@dataclass(frozen=True)
class Stories:
    """Each story's id and lineage, and what it takes to place a title."""

    ids: np.ndarray
    lineages: list[Lineage]
    features: np.ndarray
    idf: np.ndarray
    rarest_idf: float  # of a feature that only one title has, or none
    means: sparse.csr_array  # features by stories

    def place(self, titles: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return each segmented title's story id or NO_STORY, and its mean cosine to that story."""
        found, presence = _extract(titles)
        _, here, there = np.intersect1d(found, self.features, True, return_indices=True)
        idf = np.full(len(found), self.rarest_idf)
        idf[here] = self.idf[there]
        stories, cosines = row_maxima(_unit_rows(presence, idf)[:, here] @ self.means[there])
        return np.append(self.ids, NO_STORY)[np.where(cosines >= _CUT, stories, -1)], cosines


def find_stories(state: TopicState, first_id: int) -> tuple[Stories, TopicState]:
    """Return the stories, and the state with their ids. New ids start at `first_id`."""
    features, presence = _extract(state.titles)
    counts = presence.sum(axis=0).astype(float)
    titles = len(state) + _BACKGROUND_TITLES
    idf, shared = np.log(titles / counts), counts > 1
    vectors = _unit_rows(presence, idf)[:, shared]
    labels = _dense_clusters(vectors)
    members = labels != NO_STORY
    lineages = trace(np.array(state.stories, int), labels, labels.max(initial=-1) + 1)
    is_new = np.array([each.continues is None for each in lineages], bool)
    ids = np.array([each.continues or 0 for each in lineages], np.int64)
    ids[is_new] = first_id + np.arange(is_new.sum())
    means = leaders(mean_vectors(vectors[members], labels[members]))
    rarest_idf = float(np.log(titles))
    return Stories(ids, lineages, features[shared], idf[shared], rarest_idf, means), replace(
        state,
        stories=np.append(ids, NO_STORY)[labels].tolist(),
        next_story_id=first_id + int(is_new.sum()),
    )


def _dense_clusters(vectors: sparse.csr_array) -> np.ndarray:
    """Number the clusters that are stories, and label the other titles NO_STORY."""
    if not vectors.nnz:
        return np.full(vectors.shape[0], NO_STORY)
    labels = average_linkage(vectors, _CUT)
    sizes, own = np.bincount(labels), np.bincount(labels, vectors.power(2).sum(axis=1))
    density = mean_vectors(vectors, labels).power(2).sum(axis=1) * sizes - own / sizes
    is_dense = density >= np.maximum(_LEAST_DENSITY, _LEAST_COSINE * (sizes - 1))
    is_story = is_dense & (sizes >= _LEAST_TITLES)
    return np.where(is_story, np.cumsum(is_story) - 1, NO_STORY)[labels]


def _extract(titles: list[str]) -> tuple[np.ndarray, sparse.csr_array]:
    return extract_specific([" ".join(map(stem, title.split())) for title in titles])


def _unit_rows(presence: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Return TF-IDF vectors. Each row keeps its features' order, so its sums ignore the batch."""
    lengths = np.repeat(np.sqrt(presence @ idf**2), np.diff(presence.indptr))
    layout = idf[presence.indices] / lengths, presence.indices, presence.indptr
    return sparse.csr_array(layout, shape=presence.shape)

"""The stories of one night, as a saved model holds them to place titles and to continue ids."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.stories.groups import NO_STORY, Groups
from peakflow.titles.algorithm.stories.linkage import LEAST_ODDS, best_partners
from peakflow.titles.algorithm.stories.terms import Kind, Vocabulary, Words, on_terms


@dataclass(frozen=True, eq=False)
class Stories:
    ids: np.ndarray
    groups: Groups

    @classmethod
    def of_labelled(cls, words: Words = (), story_ids: Sequence[int] = ()) -> "Stories":
        """Return the stories of segmented titles whose story ids are known. By default, none."""
        known = np.array(story_ids, np.int64)
        ids = np.unique(known[known != NO_STORY])
        labels = np.where(known == NO_STORY, NO_STORY, np.searchsorted(ids, known))
        return cls(ids, Groups.of(words).merged(labels))

    def place(self, words: Words, embeddings: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return each segmented title's story id or NO_STORY, and its cosine with that story."""
        titles = Groups.of(words, embeddings, self.groups.vocabulary)
        nearest, odds, cosines = best_partners(titles, np.arange(len(titles)), self.groups)
        return np.append(self.ids, NO_STORY)[np.where(odds >= LEAST_ODDS, nearest, -1)], cosines

    def without(self, ids: Iterable[int]) -> "Stories":
        is_kept = ~np.isin(self.ids, list(ids))
        return Stories(self.ids[is_kept], self.groups.where(is_kept))

    def renumbered(self, ids: Mapping[int, int]) -> "Stories":
        """Return the stories under their published ids. One whose id goes to another is dropped."""
        kept = self.without(set(ids.values()) - set(ids))
        return replace(kept, ids=np.array([ids.get(id, id) for id in kept.ids.tolist()], np.int64))

    def to_arrays(self) -> dict[str, Any]:
        groups, vocabulary = self.groups, self.groups.vocabulary
        return {
            "ids": self.ids,
            "terms": vocabulary.terms,
            "term_counts": vocabulary.counts,
            "feed_titles": vocabulary.titles,
            "counts": groups.counts.data,
            "columns": groups.counts.indices,
            "starts": groups.counts.indptr,
            "embeddings": groups.embeddings,
            "sizes": groups.sizes,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Stories":
        terms, sizes = arrays["terms"], arrays["sizes"]
        vocabulary = Vocabulary(terms, arrays["term_counts"], int(arrays["feed_titles"]))
        layout = arrays["counts"], arrays["columns"], arrays["starts"]
        counts = sparse.csr_array(layout, shape=(len(sizes), len(terms)))
        return cls(arrays["ids"], Groups(vocabulary, counts, arrays["embeddings"], sizes))

    @classmethod
    def from_format_3(cls, arrays: Mapping[str, Any], titles: list[str]) -> "Stories":
        """Read stories that hold no pieces of words, and add those from the remembered titles."""
        old = cls.from_arrays({**arrays, "term_counts": [], "feed_titles": 0})
        feed = Groups.of(titles).vocabulary
        vocabulary = feed.of(np.union1d(feed.terms, arrays["terms"]))
        words = Groups.of(sorted({word for title in titles for word in title.split()}))
        has = on_terms(words.counts, words.vocabulary.terms, vocabulary.terms)
        pieces = (has.T @ has.multiply(vocabulary.kinds == Kind.PIECE)).sign()
        counts = on_terms(old.groups.counts, arrays["terms"], vocabulary.terms)
        counts = (counts + counts @ pieces).sorted_indices()
        counts.data = counts.data.clip(max=np.repeat(old.groups.sizes, np.diff(counts.indptr)))
        return cls(old.ids, replace(old.groups, vocabulary=vocabulary, counts=counts))

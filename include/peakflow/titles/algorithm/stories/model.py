"""The stories of one night: what it takes to place a title, and for the next night to go on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from peakflow.titles.algorithm.stories.evidence import MemberTest, Standard, term_rates
from peakflow.titles.algorithm.stories.groups import NO_STORY, PLACE_FAME, Groups
from peakflow.titles.algorithm.stories.similarity import columns_of
from peakflow.titles.algorithm.stories.terms import Kind, TitleTerms, Words, kinds

# A title is tested against its nearest story from this similarity. A large story's titles are
# further from its centroid than its parts were from each other, so this is less than ALIKE.
_NEAR = 0.12


@dataclass(frozen=True, eq=False)
class Stories:
    ids: np.ndarray
    test: MemberTest

    @classmethod
    def of_labelled(cls, words: Words = (), story_ids: Sequence[int] = ()) -> "Stories":
        """Return the stories of segmented titles whose story ids are known. By default, none."""
        terms, known = TitleTerms.read(words), np.array(story_ids, np.int64)
        ids = np.unique(known[known != NO_STORY])
        labels = np.where(known == NO_STORY, NO_STORY, np.searchsorted(ids, known))
        groups = Groups.of_pool(terms, None).merged(labels)
        rates, shares = term_rates(terms, np.ones(len(terms))), groups.sizes / max(len(terms), 1)
        return cls(ids, MemberTest(groups, rates, shares, np.full(len(ids), Standard.STRICT)))

    def place(self, words: Words, embeddings: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return each segmented title's story id or NO_STORY, and its similarity to that story."""
        terms, groups = TitleTerms.read(words), self.test.groups
        fame = np.append(groups.fame, 0)[columns_of(terms.terms, groups.terms)]
        fame = np.maximum(fame, PLACE_FAME * np.log(2) * (kinds(terms.terms) == Kind.PLACE))
        titles = Groups.of(terms, fame, embeddings)
        rows = np.arange(len(terms))
        nearest, similarities = groups.centroids.nearest(titles.centroids, rows, _NEAR)
        rows = rows[similarities >= _NEAR]
        rows = rows[self.test.passes(terms, rows, nearest[rows])]
        ids = np.full(len(terms), NO_STORY)
        ids[rows] = self.ids[nearest[rows]]
        return ids, similarities

    def without(self, ids: Iterable[int]) -> "Stories":
        is_kept, test = ~np.isin(self.ids, list(ids)), self.test
        groups = test.groups.merged(np.where(is_kept, np.cumsum(is_kept) - 1, NO_STORY))
        test = MemberTest(groups, test.rates, test.feed_shares[is_kept], test.standards[is_kept])
        return Stories(self.ids[is_kept], test)

    def renumbered(self, ids: Mapping[int, int]) -> "Stories":
        """Return the stories under their published ids. One whose id goes to another is dropped."""
        kept = self.without(set(ids.values()) - set(ids))
        return replace(kept, ids=np.array([ids.get(id, id) for id in kept.ids.tolist()], np.int64))

    def to_arrays(self) -> dict[str, Any]:
        test, groups = self.test, self.test.groups
        return {
            "ids": self.ids,
            "rates": test.rates,
            "feed_shares": test.feed_shares,
            "standards": test.standards,
            "terms": groups.terms,
            "fame": groups.fame,
            "counts": groups.counts.data,
            "columns": groups.counts.indices,
            "starts": groups.counts.indptr,
            "embeddings": groups.embeddings,
            "sizes": groups.sizes,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Stories":
        terms, sizes = arrays["terms"], arrays["sizes"]
        layout = arrays["counts"], arrays["columns"], arrays["starts"]
        counts = sparse.csr_array(layout, shape=(len(sizes), len(terms)))
        groups = Groups(terms, arrays["fame"], counts, arrays["embeddings"], sizes)
        test = MemberTest(groups, arrays["rates"], arrays["feed_shares"], arrays["standards"])
        return cls(arrays["ids"], test)

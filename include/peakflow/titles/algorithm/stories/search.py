"""Find the stories among a pool of titles, and give them their ids."""

from collections.abc import Iterable, Mapping

import numpy as np

from peakflow.clusters.lineage import Lineage
from peakflow.titles.algorithm.stories.continuation import lineages_of
from peakflow.titles.algorithm.stories.groups import NO_STORY, Groups, link
from peakflow.titles.algorithm.stories.membership import members
from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.stories.pool import Pool
from peakflow.titles.algorithm.stories.terms import TitleTerms


def find_stories(pool: Pool, earlier: Stories, first_id: int) -> tuple[Stories, dict[int, Lineage]]:
    """Return the stories, and by id their ties to last night's. New ids start at `first_id`."""
    terms = TitleTerms.read(pool.words)
    titles = Groups.of_pool(terms, pool.embeddings)
    labels, test = members(pool, terms, titles, link(titles))
    tonight = titles.merged(np.where(pool.ages == 0, labels, NO_STORY), len(test.groups))
    known = earlier.ids.tolist()
    lineages = [
        each.named(known) for each in lineages_of(test.groups, tonight, earlier.test.groups)
    ]
    is_new = np.array([each.continues is None for each in lineages], bool)
    ids = np.array([each.continues or 0 for each in lineages], np.int64)
    ids[is_new] = first_id + np.arange(is_new.sum())
    return Stories(ids, test), dict(zip(ids.tolist(), lineages, strict=True))


def with_rows(stories: Stories, lineages: Mapping[int, Lineage], placed: Iterable[int]) -> Stories:
    """Drop the new stories in which no title was placed, since nobody has seen their ids."""
    return stories.without({id for id, each in lineages.items() if not each.continues} - {*placed})

"""Write each user's list of recommendations."""

from __future__ import annotations

import math
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.ranking.candidates import nearest_needed
from peakflow.friends.algorithm.ranking.lists import with_similarity
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.pairs import PairReading
from peakflow.friends.algorithm.recommendation.approximate import mean_recall
from peakflow.friends.friendships import EXCLUSIONS, FRIENDSHIPS
from peakflow.friends.jobs.friend_graph import GraphBuilder, shards_needed
from peakflow.friends.jobs.list_input import (
    as_keys,
    both_ways,
    with_flags,
    with_friends,
)
from peakflow.friends.jobs.members import all_rows
from peakflow.friends.jobs.nearest_friends import nearest_friends, offers_schema
from peakflow.friends.jobs.ranked_friends import (
    LIST_STATE,
    describe_ranking,
    learn_method,
    write_ranked,
)
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.friends.jobs.wide_friends import wide_friends
from peakflow.friends.recommendation_summary import NEAREST, ListsSummary
from peakflow.friends.summaries import CentersSummary, ClassifySummary
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.sources.links import DATE
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings

# Ranking takes so many times the work of a plain row, for each user and for each pair.
_COST_OF_RANKING = 4
_IS_GROUPED = pc.field("group_id").is_valid()


def write_lists(
    step: Step[FriendGroupsSettings], space: PartitionedSpace, sizes: list[int]
) -> ListsSummary:
    """Write the table `recommendations`. `sizes` are the groups' sizes."""
    settings, rows = step.settings, step.upstream(ExportSummary).rows
    limits = settings.exclude_table, settings.eligible_column, settings.max_exposure
    step.output.clear(LIST_STATE)
    with ExitStack() as cached:
        writer = _Writer(step, space, sizes, cached)
        if not settings.recommendations:
            summary = writer.no_lists()
        elif settings.friends_table or any(limits):
            summary = writer.ranked()
        else:
            summary = writer.nearest_members()
    written = summary.recommendations
    if written > rows * min(settings.recommendations, rows - 1):
        raise RuntimeError(f"{written:,} recommendations are more than the users can be given.")
    if settings.recommendations:
        log.info("Made %s recommendations.", f"{written:,}")
    return summary


class _Writer:
    """The ways to write `recommendations`. What it caches stays until `cached` exits."""

    def __init__(
        self,
        step: Step[FriendGroupsSettings],
        space: PartitionedSpace,
        sizes: list[int],
        cached: ExitStack,
    ) -> None:
        self._step, self._space, self._sizes, self._cached = step, space, sizes, cached
        self._schema = with_columns(
            offers_schema(step.input.scan("members").schema),
            score=pa.float64(),
            mutual_friends=pa.int32(),
            reason=pa.string(),
        )
        self._search_recall: float | None = None  # as measured, where the search is not exact

    def no_lists(self) -> ListsSummary:
        nobody = self._schema.empty_table()
        return ListsSummary(recommendations=self._step.output.write("recommendations", nobody))

    def nearest_members(self) -> ListsSummary:
        nearest = self._search(self._users(), [], self._step.settings.recommendations)
        lists = nearest.map_each(with_similarity, self._schema)
        written = self._step.output.write("recommendations", lists)
        return ListsSummary(recommendations=written, search_recall=self._search_recall)

    def ranked(self) -> ListsSummary:
        step, settings = self._step, self._step.settings
        export = step.upstream(ExportSummary)
        links = sum(export.links.values())
        partitions = step.size_for(export.rows + links, _COST_OF_RANKING)
        pairs = step.input.scan(FRIENDSHIPS) if settings.friends_table else None
        dated = pairs is not None and DATE in pairs.schema.names
        only_exclude = pairs is not None and step.request.is_past_day and not dated
        reading = PairReading.bounded(settings.directed, export.links.get(FRIENDSHIPS, 0))
        if only_exclude:
            reading = PairReading(settings.directed, share=0)
        # Each task that ranks holds the whole graph, so there are no more than can run at once.
        tasks = step.request.partitions or (min(partitions, step.cores) if partitions > 1 else 1)
        needed = nearest_needed(settings.recommendations)
        least = shards_needed(export.rows, links, needed)
        count = step.request.partitions or math.ceil(least / tasks) * tasks
        space = self._space if step.upstream(CentersSummary).has_features else None
        shards = self._shards(GraphBuilder(space, reading, dated, count, needed), pairs)

        learnt = None if pairs is None or only_exclude else learn_method(step, shards)
        method = learnt.method if learnt else Method(NEAREST)
        # The places under a cap are shared out in one task.
        tasks = 1 if settings.max_exposure else tasks
        written = write_ranked(step, shards, method, tasks, self._schema)
        return ListsSummary(
            recommendations=written,
            ranking=describe_ranking(step, learnt, reading, export.rows) if learnt else None,
            outcome=learnt.outcome if learnt else None,
            pairs_only_exclude="undated" if only_exclude else None,
            search_recall=self._search_recall,
        )

    def _users(self) -> ArrowRows:
        """Return all rows, with their `id`, features, `group_id`, `key` and `eligible`."""
        rows = all_rows(self._step, self._step.upstream(ClassifySummary).rounds, self._space.names)
        return with_flags(self._step, rows.without("reason"))

    def _shards(self, builder: GraphBuilder, pairs: ArrowRows | None) -> ArrowRows:
        step, excluded, nearest = self._step, None, None
        users = self._cached.enter_context(self._users().cached())
        if step.settings.exclude_table:
            excluded = both_ways(as_keys(step.input.scan(EXCLUSIONS)))
        pairs = None if pairs is None else as_keys(pairs)
        if builder.space:
            # Friends that are learnt from stay among the nearest members, or their absence would
            # give hidden pairs away.
            barred = [] if excluded is None else [excluded]
            if pairs is not None and not builder.reading.share:
                barred.append(pairs if builder.reading.directed else both_ways(pairs))
            by_key = users.select(*users.without("id").schema.names, id="key")
            nearest = self._search(by_key, barred, builder.nearest)
        return self._cached.enter_context(builder.build(users, pairs, excluded, nearest).cached())

    def _search(self, users: ArrowRows, barred: list[ArrowRows], count: int) -> ArrowRows:
        """Find the nearest members of each grouped user's group, but for the `barred` pairs."""
        space = self._space
        members = with_friends(self._step.compute.partitions, users.where(_IS_GROUPED), barred)
        if space.chained:
            if space.blocks.count > 1:  # they are read three times
                members = self._cached.enter_context(members.cached())
            return nearest_friends(space, members, count)
        found = self._cached.enter_context(
            wide_friends(space, members, count, self._sizes).cached()
        )
        recalls = found.where(pc.field("id").is_null()).table().to_pylist()
        self._search_recall = mean_recall([(each["size"], each["recall"]) for each in recalls])
        return found.where(pc.field("id").is_valid()).without("size", "recall")

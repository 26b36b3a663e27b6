"""Write each user's list of recommendations."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack
from functools import reduce
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from peakflow.friends.algorithm.ranking.candidates import nearest_needed
from peakflow.friends.algorithm.ranking.lists import with_similarity
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.pairs import PairReading
from peakflow.friends.algorithm.recommendation.approximate import mean_recall
from peakflow.friends.friendships import EXCLUSIONS, FRIENDSHIPS
from peakflow.friends.jobs.friend_graph import GraphBuilder, shards_needed
from peakflow.friends.jobs.list_input import (
    KEY_OF,
    as_keys,
    both_ways,
    eligible_flags,
    refuse_strangers,
)
from peakflow.friends.jobs.members import all_rows, grouped_rows
from peakflow.friends.jobs.nearest_friends import nearest_friends, no_friends, offers_schema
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
from peakflow.sources.links import DATE
from peakflow.spark.arrow_rows import ArrowRows, arrow_schema
from peakflow.spark.parcels import small_batches
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings


def write_lists(
    step: Step[FriendGroupsSettings], space: PartitionedSpace, sizes: list[int]
) -> ListsSummary:
    """`sizes` are the groups'."""
    settings, rows = step.settings, step.upstream(ExportSummary).rows
    limits = settings.exclude_table, settings.eligible_column, settings.max_exposure
    step.output.clear(LIST_STATE)
    if not settings.recommendations:
        nobody = arrow_schema(_schema(step)).empty_table()
        return ListsSummary(recommendations=step.output.write_small("recommendations", nobody))
    rounds = step.upstream(ClassifySummary).rounds
    with ExitStack() as cached:
        writer = _Writer(step, space, grouped_rows(step, rounds), sizes, cached)
        if settings.friends_table or any(limits):
            summary = writer.ranked(all_rows(step, rounds))
        else:
            summary = writer.nearest_members()
    written = summary.recommendations
    if written > rows * min(settings.recommendations, rows - 1):
        raise RuntimeError(f"{written:,} recommendations are more than the users can be given.")
    log.info("Made %s recommendations.", f"{written:,}")
    return summary


class _Writer:
    """The two ways to write `recommendations`. What it persists stays until `cached` exits."""

    def __init__(
        self,
        step: Step[FriendGroupsSettings],
        space: PartitionedSpace,
        members: DataFrame,
        sizes: list[int],
        cached: ExitStack,
    ) -> None:
        self._step, self._space, self._members = step, space, members
        self._sizes, self._cached, self._schema = sizes, cached, _schema(step)
        self._search_recall: float | None = None  # as measured, where the search is not exact

    def nearest_members(self) -> ListsSummary:
        members = _with_friends(_keyed(self._members, None), [])
        lists = self._search(members, self._step.settings.recommendations)
        written = self._step.output.write("recommendations", lists.map(_scored, self._schema))
        return ListsSummary(recommendations=written, search_recall=self._search_recall)

    def ranked(self, users: DataFrame) -> ListsSummary:
        step, settings = self._step, self._step.settings
        export = step.upstream(ExportSummary)
        pairs = step.input.read(FRIENDSHIPS) if settings.friends_table else None
        dated = pairs is not None and DATE in pairs.columns
        only_exclude = pairs is not None and step.request.is_past_day and not dated
        reading = PairReading.bounded(settings.directed, export.links.get(FRIENDSHIPS, 0))
        if only_exclude:
            reading = PairReading(settings.directed, share=0)
        # The places under a cap are shared out in one task.
        cores = step.request.partitions or min(step.size_for(export.rows), step.cores)
        tasks = 1 if settings.max_exposure else cores
        needed = nearest_needed(settings.recommendations)
        least = shards_needed(export.rows, sum(export.links.values()), needed)
        count = step.request.partitions or math.ceil(least / cores) * cores
        space = self._space if step.upstream(CentersSummary).has_features else None
        shards = self._shards(GraphBuilder(space, reading, dated, count, needed), users, pairs)

        self._cached.enter_context(small_batches(step.spark))
        learnt = None if pairs is None or only_exclude else learn_method(step, shards)
        if pairs is not None and not (learnt and learnt.counts.pairs):
            refuse_strangers(step, "friends_table", pairs, ends=2)
        method = learnt.method if learnt else Method(NEAREST)
        written = write_ranked(step, shards, method, tasks, self._schema)
        return ListsSummary(
            recommendations=written,
            ranking=describe_ranking(step, learnt, reading, export.rows) if learnt else None,
            outcome=learnt.outcome if learnt else None,
            pairs_only_exclude="undated" if only_exclude else None,
            search_recall=self._search_recall,
        )

    def _shards(
        self, builder: GraphBuilder, users: DataFrame, pairs: DataFrame | None
    ) -> DataFrame:
        step, excluded, nearest = self._step, None, None
        flags = eligible_flags(step)
        if step.settings.exclude_table:
            refuse_strangers(step, "exclude_table", listed := step.input.read(EXCLUSIONS), ends=1)
            excluded = both_ways(as_keys(listed))
        pairs = None if pairs is None else as_keys(pairs)
        if builder.space:
            # Friends that are learnt from stay among the nearest members, or their absence would
            # give hidden pairs away.
            barred = [] if excluded is None else [excluded]
            if pairs is not None and not builder.reading.share:
                barred.append(pairs if builder.reading.directed else both_ways(pairs))
            members = _keyed(self._members, flags).withColumn("id", F.col("key"))
            nearest = self._search(_with_friends(members, barred), builder.nearest)
        return self._persisted(builder.build(_keyed(users, flags), pairs, excluded, nearest))

    def _search(self, members: DataFrame, count: int) -> ArrowRows:
        """Find each member's nearest members."""
        space = self._space
        if not space.chained:
            found = self._persisted(wide_friends(space, members, count, self._sizes))
            recalls = found.where("id IS NULL").select("size", "recall").collect()
            self._search_recall = mean_recall([(size, recall) for size, recall in recalls])
            return ArrowRows.of(found.where("id IS NOT NULL").drop("size", "recall"))
        if space.blocks.count > 1:  # they are read three times
            members = self._persisted(space.address(members))
        return nearest_friends(space, members, count)

    def _persisted(self, frame: DataFrame) -> DataFrame:
        self._cached.callback(frame.persist(StorageLevel.DISK_ONLY).unpersist)
        return frame


def _schema(step: Step) -> StructType:
    schema = offers_schema(step.input.schema("members")).add("score", "double")
    return schema.add("mutual_friends", "integer").add("reason", "string")


def _keyed(rows: DataFrame, flags: DataFrame | None) -> DataFrame:
    """Add each row's `key`, and whether it is `eligible`."""
    rows = rows.withColumn("eligible", F.lit(True)) if flags is None else rows.join(flags, "id")
    return rows.selectExpr("*", f"{KEY_OF.format('id')} AS key")


def _with_friends(rows: DataFrame, pairs: list[DataFrame]) -> DataFrame:
    """Add each row's list of `friends`, whom the search passes over."""
    if not pairs:
        return rows.withColumn("friends", no_friends(rows))
    friends = reduce(DataFrame.unionByName, pairs).groupBy("id")
    joined = rows.join(
        friends.agg(F.collect_set("friend_id").alias("friends")).hint("merge"), "id", "left"
    )
    return joined.withColumn("friends", F.coalesce("friends", no_friends(rows)))


def _scored(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return map(with_similarity, batches)

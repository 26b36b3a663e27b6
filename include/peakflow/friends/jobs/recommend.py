"""Recommend friends, and sum up the result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from peakflow.friends.algorithm.ranking.candidates import nearest_needed
from peakflow.friends.algorithm.ranking.lists import similarity
from peakflow.friends.algorithm.recommendation.approximate import mean_recall
from peakflow.friends.friendships import FRIENDSHIPS
from peakflow.friends.jobs.description import KEY, describe
from peakflow.friends.jobs.friend_graph import GraphBuilder, shards_needed
from peakflow.friends.jobs.members import all_rows, grouped_rows
from peakflow.friends.jobs.nearest_friends import nearest_friends, no_friends, offers_schema
from peakflow.friends.jobs.nights import link_nights
from peakflow.friends.jobs.ranked_friends import write_ranked
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.friends.jobs.wide_friends import wide_friends
from peakflow.friends.reasons import SIMILAR
from peakflow.friends.summaries import (
    MOST_PAIRS,
    CentersSummary,
    ClassifySummary,
    Exclusion,
    Ranking,
    RecommendSummary,
)
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings


def run(step: Step[FriendGroupsSettings]) -> RecommendSummary:
    found, loop = step.upstream(CentersSummary), step.upstream(ClassifySummary)
    if not loop.done:
        raise RuntimeError(f"The classification in {step.input.location} has not ended.")
    step.begin()
    space, rounds = PartitionedSpace.load(step), loop.rounds
    users, members = all_rows(step, rounds), grouped_rows(step, rounds)
    groups, reasons, sample = describe(step, space, users)
    groups = link_nights(step, members, groups)

    count, ranking, exclusion = step.settings.recommendations, None, None
    search = _Search(space, [group.size for group in groups])
    if not count:
        nobody = to_arrow_schema(_schema(members)).empty_table()
        written = step.output.write_small("recommendations", nobody)
    elif step.settings.friends_table and not (exclusion := _why_pairs_only_exclude(step)):
        written, ranking = _write_from_graph(step, search, users, members, found.rows)
    else:
        written = _write_nearest(step, search, members)
    circles = [found.rows] if ranking else [group.size for group in groups]
    if written > sum(size * min(count, size - 1) for size in circles):
        raise RuntimeError(f"{written:,} recommendations are more than the users can be given.")
    log.info("Made %s recommendations for %s users.", f"{written:,}", f"{sum(circles):,}")
    return step.save(
        RecommendSummary(
            rows=found.rows,
            clusters=groups,
            reasons=reasons,
            rounds=rounds,
            map=sample,
            warm=found.origins is not None,
            recommendations=written,
            ranking=ranking,
            pairs_only_exclude=exclusion,
            search_recall=search.recall,
        )
    )


class _Search:
    """Finds the nearest members in groups of these `sizes`."""

    def __init__(self, space: PartitionedSpace, sizes: list[int]) -> None:
        self.space, self._sizes = space, sizes
        self.recall: float | None = None  # as measured, where the search is not exact

    @contextmanager
    def nearest(self, members: DataFrame, count: int) -> Iterator[DataFrame]:
        members = members.selectExpr("*", f"{KEY} AS key")
        if not self.space.chained:
            found = wide_friends(self.space, members, count, self._sizes)
            found.persist(StorageLevel.DISK_ONLY)
            try:
                recalls = found.where("id IS NULL").select("size", "recall").collect()
                self.recall = mean_recall([(size, recall) for size, recall in recalls])
                yield found.where("id IS NOT NULL").drop("size", "recall")
            finally:
                found.unpersist()
            return
        if self.space.blocks.count > 1:  # they are read three times
            members = self.space.address(members).persist(StorageLevel.DISK_ONLY)
        try:
            yield nearest_friends(self.space, members, count)
        finally:
            members.unpersist()


def _why_pairs_only_exclude(step: Step[FriendGroupsSettings]) -> Exclusion | None:
    if step.request.is_past_day and not step.settings.friends_date_column:
        return "undated"
    return "too many" if _listed_pairs(step) > MOST_PAIRS else None


def _listed_pairs(step: Step) -> int:
    return step.upstream(ExportSummary).links[FRIENDSHIPS]


def _write_from_graph(
    step: Step, search: _Search, users: DataFrame, members: DataFrame, size: int
) -> tuple[int, Ranking]:
    needed = nearest_needed(step.settings.recommendations)
    shards = step.request.partitions or shards_needed(size, _listed_pairs(step), needed)
    # Friends stay among the nearest members, or their absence would give hidden pairs away.
    with search.nearest(members.withColumn("friends", no_friends(members)), needed) as nearest:
        graph = GraphBuilder(search.space, shards, needed).build(
            users, step.input.read(FRIENDSHIPS), nearest
        )
        return write_ranked(step, graph, size, _schema(members))


def _write_nearest(step: Step, search: _Search, members: DataFrame) -> int:
    with search.nearest(_with_friends(step, members), step.settings.recommendations) as nearest:
        score = similarity(F.col("distance"))
        added = {"score": score, "mutual_friends": F.lit(0), "reason": F.lit(SIMILAR)}
        return step.output.write("recommendations", nearest.withColumns(added))


def _schema(members: DataFrame) -> StructType:
    ranked = offers_schema(members).add("score", "double")
    return ranked.add("mutual_friends", "integer").add("reason", "string")


def _with_friends(step: Step, rows: DataFrame) -> DataFrame:
    """Add each row's list of `friends`, whichever way round a pair is written."""
    if not step.settings.friends_table:
        return rows.withColumn("friends", no_friends(rows))
    pairs = step.input.read(FRIENDSHIPS).dropna()
    both_ways = pairs.select("id", "friend_id").union(pairs.select("friend_id", "id"))
    friends = both_ways.groupBy("id").agg(F.collect_set("friend_id").alias("friends"))
    joined = rows.join(friends.hint("merge"), "id", "left")
    return joined.withColumn("friends", F.coalesce("friends", no_friends(rows)))

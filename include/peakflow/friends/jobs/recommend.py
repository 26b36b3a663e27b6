"""Recommend friends within each group, and sum up the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from peakflow.friends.friendships import FRIENDSHIPS
from peakflow.friends.jobs.description import KEY, describe
from peakflow.friends.jobs.members import all_rows, grouped_rows
from peakflow.friends.jobs.nearest_friends import nearest_friends, no_friends, offers_schema
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.friends.summaries import CentersSummary, ClassifySummary, RecommendSummary
from peakflow.spark.step import Step, log

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import RecommendationSettings


def run(step: Step[RecommendationSettings]) -> RecommendSummary:
    found, loop = step.upstream(CentersSummary), step.upstream(ClassifySummary)
    if not loop.done:
        raise RuntimeError(f"The classification in {step.input.location} has not ended.")
    step.begin()
    space, rounds = PartitionedSpace.load(step), loop.rounds
    groups, reasons, sample = describe(space, all_rows(step, rounds), found)
    count = step.settings.recommendations
    written = _write_recommendations(step, space, grouped_rows(step, rounds), count)
    sizes = [group.size for group in groups]
    if written > sum(size * min(count, size - 1) for size in sizes):
        raise RuntimeError(f"{written:,} recommendations are more than the groups can hold.")
    log.info("Made %s recommendations for %s members.", f"{written:,}", f"{sum(sizes):,}")
    return step.save(
        RecommendSummary(
            rows=found.rows,
            clusters=groups,
            reasons=reasons,
            rounds=rounds,
            map=sample,
            recommendations=written,
        )
    )


def _write_recommendations(step: Step, space: PartitionedSpace, rows: DataFrame, count: int) -> int:
    members = _with_friends(step, rows.selectExpr("*", f"{KEY} AS key"))
    if not count:
        nobody = to_arrow_schema(offers_schema(members)).empty_table()
        return step.output.write_small("recommendations", nobody)
    if space.blocks.count > 1:  # they are read three times
        members = space.address(members).persist(StorageLevel.DISK_ONLY)
    try:
        return step.output.write("recommendations", nearest_friends(space, members, count))
    finally:
        members.unpersist()


def _with_friends(step: Step, rows: DataFrame) -> DataFrame:
    """Add each row's list of `friends`, whichever way round a pair is written."""
    if not step.settings.friends_table:
        return rows.withColumn("friends", no_friends(rows))
    pairs = step.input.read(FRIENDSHIPS).dropna()
    both_ways = pairs.select("id", "friend_id").union(pairs.select("friend_id", "id"))
    friends = both_ways.groupBy("id").agg(F.collect_set("friend_id").alias("friends"))
    joined = rows.join(friends.hint("merge"), "id", "left")
    return joined.withColumn("friends", F.coalesce("friends", no_friends(rows)))

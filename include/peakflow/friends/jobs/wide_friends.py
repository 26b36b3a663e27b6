"""Each member's nearest members of the same group, in a table with many axes.

There, a row's neighbours lie in nearly every block. So each task holds one whole group, and answers
for a share of its members.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyspark import Accumulator, AccumulatorParam
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from peakflow.friends.algorithm.recommendation.approximate import ApproximateNeighbors
from peakflow.friends.jobs.nearest_friends import known_pairs, offers_schema, offers_table
from peakflow.friends.jobs.space import PartitionedSpace

Recalls = dict[int, tuple[int, float | None]]  # each group's size and recall


class ByGroup(AccumulatorParam[Recalls]):
    """Gathers the recalls. A group that is reported twice, as after a retry, counts once."""

    def zero(self, value: Recalls) -> Recalls:
        return {}

    def addInPlace(self, value1: Recalls, value2: Recalls) -> Recalls:
        return value1 | value2


def wide_friends(
    space: PartitionedSpace,
    members: DataFrame,
    count: int,
    sizes: Sequence[int],
    recalls: Accumulator[Recalls],
) -> DataFrame:
    """`members` has `id`, the features, `group_id`, `key` and a list of `friends`."""
    tasks, total = [], 0
    for size in sizes:
        shares = math.ceil(space.blocks.count * size / sum(sizes))
        tasks.append(list(range(total, total := total + shares)))
    copies = members.withColumn("block", F.explode(F.get(F.lit(tasks), "group_id")))
    work = partial(_offer, space, count, tasks, recalls)
    return space.in_blocks([copies], work, offers_schema(members), total)


def _offer(
    space: PartitionedSpace,
    count: int,
    tasks: list[list[int]],
    recalls: Accumulator[Recalls],
    group: pa.Table,
) -> Iterator[pa.Table]:
    number, task = group["group_id"][0].as_py(), group["block"][0].as_py()
    rings = ApproximateNeighbors(
        space.points(group), group["key"].to_numpy(), count, known_pairs(group)
    )
    recalls.add({number: (len(group), rings.recall)})
    for offers in rings.share(tasks[number].index(task), len(tasks[number])):
        yield offers_table(offers, group["id"])

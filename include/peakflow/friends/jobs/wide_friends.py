"""Each member's nearest members of the same group, in a table with many axes.

There, a row's neighbours lie in nearly every block. So each task holds one whole group, and answers
for a share of its members.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from peakflow.friends.algorithm.recommendation.approximate import ApproximateNeighbors
from peakflow.friends.jobs.nearest_friends import known_pairs, offers_schema, offers_table, seating
from peakflow.friends.jobs.space import PartitionedSpace


def wide_friends(
    space: PartitionedSpace, members: DataFrame, count: int, sizes: Sequence[int]
) -> DataFrame:
    """`members` has `id`, the features, `group_id`, `key`, `eligible` and a list of `friends`.

    Among the offers is a row for each group with no `id`, but its `size` and the search's `recall`.
    """
    tasks, total = [], 0
    for size in sizes:
        shares = math.ceil(space.blocks.count * size / sum(sizes))
        tasks.append(list(range(total, total := total + shares)))
    copies = members.withColumn("block", F.explode(F.get(F.lit(tasks), "group_id")))
    schema = offers_schema(members.schema).add("size", "long").add("recall", "double")
    work = partial(_offer, space, count, tasks, to_arrow_schema(schema))
    return space.in_blocks([copies], work, schema, total)


def _offer(
    space: PartitionedSpace, count: int, tasks: list[list[int]], schema: pa.Schema, group: pa.Table
) -> Iterator[pa.Table]:
    number, task = group["group_id"][0].as_py(), group["block"][0].as_py()
    rings = ApproximateNeighbors(space.points(group), *seating(group), count, known_pairs(group))
    if task == tasks[number][0]:
        yield pa.Table.from_pylist([{"size": len(group), "recall": rings.recall}], schema)
    for offers in rings.share(tasks[number].index(task), len(tasks[number])):
        both = [schema.empty_table(), offers_table(offers, group["id"])]
        yield pa.concat_tables(both, promote_options="default")

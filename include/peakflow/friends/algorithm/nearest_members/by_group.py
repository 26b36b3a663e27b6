"""Find each user's nearest members of the same group, in a table with many axes.

There, a row's neighbours lie in nearly every block. So each task holds one whole group, and answers
for a share of its members.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from peakflow.friends.algorithm.nearest_members.approximate import ApproximateNeighbors
from peakflow.friends.algorithm.nearest_members.by_block import (
    keys_and_flags,
    known_pairs,
    offers_schema,
    offers_table,
)
from peakflow.friends.algorithm.space import PartitionedSpace
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.rows.shuffle import by_number, shuffle


def nearest_by_group(
    space: PartitionedSpace, members: ArrowRows, count: int, sizes: Sequence[int]
) -> ArrowRows:
    """Return each member's `count` nearest members, given the columns of `nearest_by_block`.

    Among the offers is a row for each group with no `id`, but its `size` and the search's `recall`.
    """
    shares = np.array([math.ceil(space.blocks.count * size / sum(sizes)) for size in sizes])
    firsts = shares.cumsum() - shares  # each group's first task

    def to_each_task_of_the_group(rows: pa.RecordBatch) -> pa.RecordBatch:
        groups = rows["group_id"].to_numpy()
        copies = np.repeat(np.arange(len(rows)), shares[groups])
        tasks = firsts[groups[copies]] + np.arange(len(copies)) - copies.searchsorted(copies)
        return rows.take(copies).append_column("task", pa.array(tasks))

    def offer(group: pa.Table) -> Iterator[pa.Table]:
        number = group["group_id"][0].as_py()
        share = group["task"][0].as_py() - int(firsts[number])
        known = known_pairs(group)
        search = ApproximateNeighbors(space.points(group), *keys_and_flags(group), count, known)
        if share == 0:
            yield pa.Table.from_pylist([{"size": len(group), "recall": search.recall}], schema)
        for offers in search.share(share, int(shares[number])):
            both = [schema.empty_table(), offers_table(offers, group["id"])]
            yield pa.concat_tables(both, promote_options="default")

    copies = members.map_each(
        to_each_task_of_the_group, with_columns(members.schema, task=pa.int64())
    )
    schema = with_columns(offers_schema(members.schema), size=pa.int64(), recall=pa.float64())
    return shuffle(int(shares.sum()), offer, schema, (copies, by_number("task")))

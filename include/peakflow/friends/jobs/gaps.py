"""Keep each unclustered row's `gap` to its nearest clustered row, and that row's `group_id`.

Since rows carry these along, a round looks only at the rows that were clustered last, and only
in the blocks that lie within the gap.
"""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from peakflow.friends.algorithm.classification.nearest_clustered import NearestClustered
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.spark.folder import Folder


def narrow(space: PartitionedSpace, clustered: pa.Table, left: pa.Table) -> pa.Table:
    """Update the gap and group of each `left` row for which a `clustered` row is nearer."""
    if not space.chained or not len(clustered) or not len(left):
        return left
    nearest = NearestClustered(space.points(clustered), clustered["group_id"].to_numpy())
    groups, gaps = nearest.update(
        space.points(left), left["group_id"].to_numpy(), left["gap"].to_numpy()
    )
    left = left.set_column(left.column_names.index("group_id"), "group_id", pa.array(groups))
    return left.set_column(left.column_names.index("gap"), "gap", pa.array(gaps))


def narrow_by_block(space: PartitionedSpace, addressed: DataFrame) -> DataFrame:
    """Run `narrow` on the executors. The rows have a `block`, and a gap of 0 if clustered."""
    left = addressed.drop("block")
    answers = space.in_blocks([addressed], partial(_narrow_block, space), left.schema)
    best = answers.groupBy("id").agg(F.min(F.struct("gap", "group_id", *space.names)).alias("best"))
    return best.select("id", "best.*").select(left.columns)


def write_unclustered(folder: Folder, number: int, left: DataFrame) -> tuple[int, float | None]:
    """Write a round's unclustered rows, and return their count and least gap."""
    least = Observation()
    count = folder.write(
        f"iter_{number}/unclustered", left.observe(least, F.min("gap").alias("of"))
    )
    return count, least.get["of"]


def _narrow_block(space: PartitionedSpace, block: pa.Table) -> Iterator[pa.Table]:
    clustered = block["gap"].to_numpy() == 0
    yield narrow(space, block.filter(clustered), block.filter(~clustered).drop_columns("block"))

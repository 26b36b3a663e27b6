"""Keep each unclustered row's `gap` to its nearest clustered row, and that row's `group_id`.

Since rows carry these along, a round looks only at the rows that were clustered last, and only
in the blocks that lie within the gap.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.classification.nearest_clustered import NearestClustered
from peakflow.friends.algorithm.features.sampling import hash_rows
from peakflow.friends.jobs.features import values_of
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.spark.arrow_rows import ArrowRows, Batches
from peakflow.spark.parcels import shuffle, small_batches
from peakflow.spark.step import Step

# The rows that are clustered and left, and the least gap of those left.
RoundOutcome = tuple[int, int, float | None]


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


def write_round(
    step: Step, space: PartitionedSpace, number: int, rows: ArrowRows, reach: float, search: bool
) -> RoundOutcome:
    """Write `iter_<number>`, in which the rows with a gap up to `reach` are clustered.

    With `search`, the others' gaps narrow to those rows.
    """
    is_reached, folder = pc.field("gap") <= reach, step.output
    clustered = folder.write(f"iter_{number}/clustered", rows.where(is_reached).without("gap"))
    if search:
        tasks = space.blocks.count
        send, answer = partial(_to_blocks, space, reach), partial(_narrow_block, space, reach)
        answers = shuffle(rows, tasks, send, answer, rows.schema)
        left = shuffle(answers, tasks, partial(_to_one_task, space), _nearest, rows.schema)
    else:
        left = rows.where(~is_reached)
    with small_batches(step.spark):
        count = folder.write(f"iter_{number}/unclustered", left)
    least = min(folder.scan(f"iter_{number}/unclustered", ["gap"]).gather(_least))
    return clustered, count, least if count else None


def _to_blocks(
    space: PartitionedSpace, reach: float, rows: pa.RecordBatch
) -> tuple[pa.RecordBatch, np.ndarray]:
    """A clustered row goes to its own block, and any other to every block within its gap."""
    gaps = rows["gap"].to_numpy()
    copies, blocks = space.blocks.within_radius(space.points(rows), np.where(gaps > reach, gaps, 0))
    return rows.take(copies), blocks


def _narrow_block(space: PartitionedSpace, reach: float, block: pa.Table) -> pa.Table:
    is_clustered = block["gap"].to_numpy() <= reach
    return narrow(space, block.filter(is_clustered), block.filter(~is_clustered))


def _to_one_task(
    space: PartitionedSpace, rows: pa.RecordBatch
) -> tuple[pa.RecordBatch, np.ndarray]:
    return rows, hash_rows(values_of(rows, space.names)) % space.blocks.count


def _nearest(answers: pa.Table) -> pa.Table:
    """Keep the best of each row's answers. A tie goes to the lower group."""
    ordered = answers.sort_by([(name, "ascending") for name in ("id", "gap", "group_id")])
    return ordered.filter(np.append(True, pc.not_equal(ordered["id"][1:], ordered["id"][:-1])))


def _least(batches: Batches) -> float:
    return min((pc.min(each["gap"]).as_py() for each in batches if len(each)), default=np.inf)

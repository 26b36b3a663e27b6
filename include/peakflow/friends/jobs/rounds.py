"""Write each round's folder, and gather every row and its group from those folders.

An unclustered row stores the `group_id` of its nearest clustered row, and the `gap` to it. So a
round searches only the newly clustered rows, and only in the blocks that lie within the row's gap.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.classification import NearestClustered
from peakflow.friends.algorithm.space import PartitionedSpace
from peakflow.friends.summaries import CentersSummary
from peakflow.rows.arrow_rows import ArrowRows, Batches, with_columns
from peakflow.rows.shuffle import by_hash, by_number, shuffle
from peakflow.spark.step import Step
from peakflow.summaries import Round

OUTLIER = "outlier"

# The numbers of clustered and unclustered rows, and the least gap of an unclustered row.
RoundOutcome = tuple[int, int, float | None]


def write_round(
    step: Step, space: PartitionedSpace, number: int, rows: ArrowRows, reach: float, search: bool
) -> RoundOutcome:
    """Write `iter_<number>`, in which the rows with a gap up to `reach` are clustered.

    With `search`, the other rows' gaps are updated wherever a newly clustered row is nearer.
    """
    is_reached, folder = pc.field("gap") <= reach, step.output
    clustered = folder.write(f"iter_{number}/clustered", rows.where(is_reached).without("gap"))
    if search:
        tasks = space.blocks.count
        copies = rows.map_each(
            partial(_to_blocks, space, reach), with_columns(rows.schema, block=pa.int32())
        )
        narrow = partial(_narrow, space, reach)
        left = shuffle(tasks, narrow, rows.schema, (copies, by_number("block")))
        if tasks > 1:
            left = shuffle(tasks, _nearest, rows.schema, (left, by_hash("id")))
    else:
        left = rows.where(~is_reached)
    count = folder.write(f"iter_{number}/unclustered", left)
    least = min(folder.scan(f"iter_{number}/unclustered", ["gap"]).gather(_least))
    return clustered, count, least if count else None


def _to_blocks(space: PartitionedSpace, reach: float, rows: pa.RecordBatch) -> pa.RecordBatch:
    """Copy a clustered row to its own block, and any other row to every block within its gap."""
    gaps = rows["gap"].to_numpy()
    copies, blocks = space.blocks.within_radius(space.points(rows), np.where(gaps > reach, gaps, 0))
    return rows.take(copies).append_column("block", pa.array(blocks))


def _narrow(space: PartitionedSpace, reach: float, block: pa.Table) -> list[pa.Table]:
    """Return the unclustered rows, with a new gap and group where a clustered row is nearer."""
    is_clustered = block["gap"].to_numpy() <= reach
    clustered, left = block.filter(is_clustered), block.filter(~is_clustered)
    if not len(clustered) or not len(left):
        return [left]
    nearest = NearestClustered(space.points(clustered), clustered["group_id"].to_numpy())
    groups, gaps = nearest.update(
        space.points(left), left["group_id"].to_numpy(), left["gap"].to_numpy()
    )
    left = left.drop_columns(["group_id", "gap"])
    return [left.append_column("group_id", pa.array(groups)).append_column("gap", pa.array(gaps))]


def _nearest(answers: pa.Table) -> list[pa.Table]:
    """Keep the nearest of the answers that the blocks gave a row. Ties go to the lower group."""
    ordered = answers.sort_by([(name, "ascending") for name in ("id", "gap", "group_id")])
    return [ordered.filter(np.append(True, pc.not_equal(ordered["id"][1:], ordered["id"][:-1])))]


def _least(batches: Batches) -> float:
    return min((pc.min(each["gap"]).as_py() for each in batches), default=np.inf)


def all_rows(step: Step, rounds: Sequence[Round], features: Sequence[str]) -> ArrowRows:
    """Return each row's `id` and these features, with its `group_id` or else a `reason`."""
    tables = [
        (step.input, "iter_0/clustered"),
        *((step.output, f"iter_{each.round}/clustered") for each in rounds),
        (step.output, last := f"iter_{len(rounds)}/unclustered"),
        *([(step.input, "unusable")] if step.upstream(CentersSummary).unusable else []),
    ]
    known = step.output.scan(last, ["id", *features, "group_id"]).schema
    schema = with_columns(known, reason=pa.string())
    rows = step.output.scan_together(tables, with_columns(schema, gap=pa.float64()))
    return rows.map_each(_without_outliers_groups, schema)


def _without_outliers_groups(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Mark the rows that still have a gap as outliers, and clear their nearest `group_id`."""
    is_outlier = batch["gap"].is_valid()
    rows = batch.drop_columns(["group_id", "reason"])
    rows = rows.append_column("group_id", pc.if_else(is_outlier, None, batch["group_id"]))
    return rows.append_column("reason", pc.if_else(is_outlier, OUTLIER, batch["reason"]))

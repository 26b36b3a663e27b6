"""Sum up the groups for the gates, the ledger and the report, from counts and a capped sample."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.features.sampling import id_keys
from peakflow.friends.algorithm.matching import (
    DROPPED_KEY_BITS,
    SKETCH_SIZE,
    signature,
    trace_lineage,
)
from peakflow.friends.algorithm.space import PartitionedSpace, values_of
from peakflow.friends.jobs.profiles import add_profile_columns, with_profile
from peakflow.friends.jobs.rounds import all_rows
from peakflow.friends.summaries import CentersSummary, ClassifySummary, Group
from peakflow.rows.arrow_rows import ArrowRows, Batches, with_columns
from peakflow.spark.step import Step
from peakflow.summaries import Map, PreviousSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings

# More dots make a fuller map and a heavier report.
_MAP_ROWS = 4000
# A sample by hash varies in size, so a little more is drawn than the map needs.
_MAP_MARGIN = 1.1
# The values (rows times columns) that describe all groups. More give steadier profiles, and need
# more of the driver's memory.
_SAMPLE_VALUES = 1_000_000
# The fewest and the most rows sampled per group. The fewest are enough to fill its sketch of
# members.
_SAMPLE_A_GROUP = (3 * SKETCH_SIZE // 2, 25_000)


def describe(
    step: Step[FriendGroupsSettings], space: PartitionedSpace
) -> tuple[list[Group], dict[str, int], Map]:
    """Return the groups, the number of ungrouped rows for each reason, and the report's map."""
    found = step.upstream(CentersSummary)
    counts = sum(step.input.scan("members", ["group_id", "reason"]).gather(_count), Counter())
    sizes = [counts.pop(group, 0) for group in range(found.k)]
    rows = all_rows(step, step.upstream(ClassifySummary).rounds, space.names)
    sample = _sample(space, rows, sizes, found.rows - found.unusable)
    groups = sample["group_id"].fill_null(-1).to_numpy()
    described = [
        _group(space, found, number, size, sample.filter(groups == number))
        for number, size in enumerate(sizes)
    ]
    if step.settings.profile_columns:
        described = add_profile_columns(step, sample.filter(groups >= 0), described)
    return described, dict(sorted(counts.items())), _map(space, sample.slice(0, _MAP_ROWS))


def _count(batches: Batches) -> Counter:
    """Count the rows of each group and of each reason."""
    rows: Counter[int | str] = Counter()
    for column in (column for batch in batches for column in batch.columns):
        counts = column.drop_null().value_counts().to_pylist()
        rows.update({each["values"]: each["counts"] for each in counts})
    return rows


def _sample(space: PartitionedSpace, rows: ArrowRows, sizes: list[int], usable: int) -> pa.Table:
    """Sample the rows by the hash of their id: enough for the map and for each group's profile."""
    each = np.clip(_SAMPLE_VALUES / len(sizes) / len(space.names), *_SAMPLE_A_GROUP)
    shares = np.append(each / np.array(sizes), 0).clip(_MAP_MARGIN * _MAP_ROWS / usable)

    def draw(batches: Batches) -> Batches:
        for batch in batches:
            keys, groups = id_keys(batch["id"]), batch["group_id"].fill_null(-1).to_numpy()
            is_drawn = pc.and_(batch["x0"].is_valid(), keys <= 2.0**63 * shares[groups])
            yield batch.append_column("key", pa.array(keys)).filter(is_drawn)

    return rows.map(draw, with_columns(rows.schema, key=pa.int64())).table().sort_by("key")


def _group(
    space: PartitionedSpace, found: CentersSummary, number: int, size: int, members: pa.Table
) -> Group:
    values, keys = values_of(members, space.names), members["key"].to_numpy()
    group = Group(
        cluster=number,
        size=size,
        center_id=found.center_ids[number],
        profile={},
        signature=signature(size, keys, values, found.columns, space.scaling.takes_logs),
        name=found.names[number],
        kind="natural" if found.natural else "segment",
        stability=found.stability[number],
    )
    readings = [Column(**fields) for fields in found.readings if found.has_features]
    return with_profile(group, readings, values) if readings else group


def _map(space: PartitionedSpace, rows: pa.Table) -> Map:
    """Project the rows on their two principal components, if they have more than two columns."""
    points = space.points(rows)
    if points.shape[1] > 2:
        points = points - points.mean(axis=0)
        axes = np.linalg.svd(points, full_matrices=False).Vh[:2]
        points = points @ (axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)).T
    x, y = np.pad(points, [(0, 0), (0, 2 - points.shape[1])]).T.tolist()
    labels = pc.cast(rows["id"], pa.string()).to_pylist()
    return Map(x=x, y=y, cluster=rows["group_id"].to_pylist(), label=labels)


def link_nights(step: Step, groups: list[Group]) -> list[Group]:
    """Return the groups, each with its lineage: how it relates to the previous result's groups."""
    if (origins := step.upstream(CentersSummary).origins) is None:
        return groups
    previous = step.upstream(PreviousSummary)
    ids, sizes = previous.stable_ids, [each.size for each in groups]
    earlier = [previous.signatures[number] for number in range(len(ids))]
    remembered = np.array([key for each in earlier for key in each["sketch"]], np.int64)

    def find(batches: Batches) -> list:
        found = []
        for batch in batches:
            keys = id_keys(batch["id"]) >> DROPPED_KEY_BITS
            found += np.c_[keys, batch["group_id"]][np.isin(keys, remembered)].tolist()
        return found

    members = step.input.scan("members", ["id", "group_id"]).where(pc.field("group_id").is_valid())
    now_in: dict[int, int] = dict(sorted(pair for task in members.gather(find) for pair in task))
    lineages = (each.named(ids) for each in trace_lineage(earlier, now_in, sizes, origins))
    return [replace(group, **vars(each)) for group, each in zip(groups, lineages, strict=True)]

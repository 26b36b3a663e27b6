"""Find the centres among the landmarks, and write the core rows and the others to `iter_0`."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.errors import InputError
from peakflow.friends.algorithm.centers.landmarks import Landmarks
from peakflow.friends.algorithm.classification import DistanceScales
from peakflow.friends.algorithm.features.columns import NO_FEATURE, calendar_offsets
from peakflow.friends.algorithm.features.sampling import hash_rows, priorities
from peakflow.friends.algorithm.grouping import LANDMARK_CAP, Grouping, Table
from peakflow.friends.algorithm.neighbors.blocks import Blocks
from peakflow.friends.algorithm.nights.state import GroupState
from peakflow.friends.algorithm.space import PartitionedSpace, values_of
from peakflow.friends.jobs.features import Features
from peakflow.friends.jobs.rounds import write_round
from peakflow.friends.jobs.space import size_for_users
from peakflow.friends.summaries import MODEL, CentersSummary, Cores, DecisionGraph
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.rows.shuffle import by_number, shuffle
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import CenterSettings

# The points of the decision graph that the report draws. More make a heavier page, and add only
# points that do not stand out.
_GRAPH_POINTS = 3000


def run(step: Step[CenterSettings]) -> CentersSummary:
    export = step.upstream(ExportSummary)
    rows, partitions = export.rows, size_for_users(step, export.rows, len(export.columns))
    features = Features(step)
    names, settings, day = features.names, step.settings, step.request.day
    for column, reason in features.left_out.items():
        log.info("Left out of the groups: %r %s.", column, reason)
    named = _named_rows(step, features)
    candidates, gaps = _least_priority(step, features, partitions)
    table = Table(
        features.columns, values_of(candidates, names), candidates["count"].to_numpy(), rows, day
    )
    previous = step.previous(GroupState.from_bytes)
    earlier = replace(previous.model, day=previous.model.day or previous.day) if previous else None
    grouping = Grouping(table, settings.scale, settings.k, values_of(named, names), earlier)
    landmarks = grouping.landmarks
    sources = pa.concat_tables([named, candidates.drop_columns("count")], promote_options="default")
    graph = _decision_graph(sources.take(grouping.source), landmarks)
    k = len(landmarks.peaks.centers)
    log.info("Centres found: %s, among %s landmarks.", k, f"{len(graph):,}")

    scales = DistanceScales.measure(landmarks.points, landmarks.peaks)
    # The `find_centers` DAG runs no rounds, and so has no thresholds.
    thresholds = (getattr(settings, name, None) for name in ("threshold", "max_threshold"))
    state = grouping.state(scales.schedule(*thresholds), settings.shaping())

    step.begin()
    step.output.clear("unusable")
    step.output.put(MODEL, state.to_bytes())
    step.output.write("decision_graph", graph)
    centers = graph.take(landmarks.peaks.centers).drop_columns(["core", "center"])
    step.output.write("centers", centers)
    space = PartitionedSpace(
        names, landmarks.scaling, Blocks(landmarks.points, landmarks.weights, partitions)
    )
    start = _write_start(step, space, landmarks, features.usable())
    unusable = rows - start.clustered - start.unclustered
    if unusable:
        unusable = step.output.write("unusable", features.unusable())
        log.info("Rows with an unusable value: %s.", f"{unusable:,}")
    return step.save(
        CentersSummary(
            k=k,
            rows=rows,
            columns=[column.name for column in features.columns],
            scaling=asdict(landmarks.scaling),
            spans=asdict(scales),
            center_ids=list(map(str, centers["id"].to_pylist())),
            start=start,
            unusable=unusable,
            graph=_notable(graph),
            readings=list(map(asdict, features.columns)),
            treatments=grouping.treatments(gaps) if features.columns != [NO_FEATURE] else {},
            missing=grouping.missing() | dict.fromkeys(features.left_out, 1.0),
            left_out=features.left_out,
            natural=grouping.natural,
            chained=landmarks.chained,
            names=state.names,
            stability=grouping.stability(),
            origins=grouping.origins if grouping.warm else None,
        )
    )


def _least_priority(step: Step, features: Features, tasks: int) -> tuple[pa.Table, list[int]]:
    """Return the distinct rows that `take_sample` needs, and each column's missing values.

    Each distinct row comes with the number of rows that equal it, and the least of their ids.
    """
    names, offsets = features.names, calendar_offsets(features.columns, step.request.day)

    def with_hashes(rows: pa.RecordBatch) -> pa.RecordBatch:
        return rows.append_column("hash", pa.array(hash_rows(values_of(rows, names))))

    def least(rows: pa.Table) -> pa.Table:
        order = priorities(values_of(rows, names) - offsets, rows["count"].to_numpy()).argsort()
        return rows.take(order[: LANDMARK_CAP + 1])

    def distinct(rows: pa.Table) -> list[pa.Table]:
        order = pc.sort_indices(rows, [("hash", "ascending"), ("id", "ascending")]).to_numpy()
        hashes = rows["hash"].to_numpy()[order]
        starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
        counts = pa.array(np.diff(starts, append=len(rows)))
        kept = least(rows.take(order[starts]).append_column("count", counts))
        # The first row carries the task's count of missing values, which saves a pass.
        gaps = [np.isnan(values_of(rows, names)).sum(axis=0), *[None] * (len(kept) - 1)]
        return [kept.append_column("gaps", pa.array(gaps, pa.list_(pa.int64())))]

    usable = features.usable()
    hashed = usable.map_each(with_hashes, with_columns(usable.schema, hash=pa.uint64()))
    schema = with_columns(usable.schema, count=pa.int64(), gaps=pa.list_(pa.int64()))
    found = shuffle(tasks, distinct, schema, (hashed, by_number("hash"))).table()
    if not len(found):
        raise features.refusal()
    gaps = np.sum(found["gaps"].drop_null().to_pylist(), axis=0).tolist()
    return least(found.drop_columns("gaps")), gaps


def _named_rows(step: Step, features: Features) -> pa.Table:
    """Return the rows that the `centers` setting names, in its order."""
    wanted, usable = step.settings.centers, features.usable()
    if not wanted:
        return usable.schema.empty_table()
    is_wanted = pc.field("id").cast("string").isin(wanted)
    rows = usable.where(is_wanted).table()
    found = list(map(str, rows["id"].to_pylist()))
    if missing := [each for each in wanted if each not in found]:
        if faulty := features.unusable().where(is_wanted).table().to_pylist():
            raise InputError(f"Row {faulty[0]['id']!r} cannot be a centre: {faulty[0]['reason']}.")
        raise InputError(
            f"centers names {missing[0]!r}, but no row has that id. Read the ids off the "
            "decision graph, or leave centers empty."
        )
    return rows.take([found.index(each) for each in wanted])


def _decision_graph(rows: pa.Table, landmarks: Landmarks) -> pa.Table:
    peaks = landmarks.peaks
    return pa.table(
        dict(zip(rows.column_names, rows.columns, strict=True))
        | {
            "weight": landmarks.weights,
            "density": peaks.density,
            "separation": peaks.separation,
            "group_id": peaks.labels.astype(np.int32),
            "core": peaks.core,
            "center": np.isin(np.arange(len(rows)), peaks.centers),
        }
    )


def _notable(graph: pa.Table) -> DecisionGraph:
    """Return the centres, and the points that stand out most in the decision graph."""
    notability = graph["density"].to_numpy() * graph["separation"].to_numpy()
    order = np.lexsort((-notability, ~graph["center"].to_numpy()))[:_GRAPH_POINTS]
    shown = graph.take(order).select(["id", "density", "separation", "center"]).to_pydict()
    return DecisionGraph(**shown | {"id": list(map(str, shown["id"]))})


def _write_start(
    step: Step, space: PartitionedSpace, landmarks: Landmarks, rows: ArrowRows
) -> Cores:
    """Write `iter_0`: the rows in a core, and the others with their distance to the nearest."""

    def place(batch: pa.RecordBatch) -> pa.RecordBatch:
        groups, gaps = landmarks.place(space.points(batch))
        return batch.append_column("group_id", pa.array(groups)).append_column(
            "gap", pa.array(gaps)
        )

    schema = with_columns(rows.schema, group_id=pa.int32(), gap=pa.float64())
    # Unless every row is a landmark, some core row may be nearer than any core landmark.
    search = landmarks.chained and not landmarks.complete
    with rows.map_each(place, schema).cached() as placed:
        clustered, left, least_gap = write_round(step, space, 0, placed, 0, search)
    log.info("The cores hold %s rows, and %s are left.", f"{clustered:,}", f"{left:,}")
    return Cores(clustered=clustered, unclustered=left, least_gap=least_gap)

"""Find the centres on a capped set of landmarks, and part the rows into `iter_0`."""

from __future__ import annotations

from dataclasses import asdict, replace
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from peakflow.errors import InputError
from peakflow.friends.algorithm.centers.landmarks import Landmarks
from peakflow.friends.algorithm.classification.thresholds import DistanceScales
from peakflow.friends.algorithm.features.columns import NO_FEATURE, calendar_offsets
from peakflow.friends.algorithm.features.sampling import HASH_RANGE, SPARE_HASH_BITS
from peakflow.friends.algorithm.grouping import LANDMARK_CAP, Grouping, Table
from peakflow.friends.algorithm.neighbors.blocks import Blocks
from peakflow.friends.algorithm.nights.state import GroupState
from peakflow.friends.jobs.features import Features, values_of
from peakflow.friends.jobs.gaps import narrow_by_block, write_unclustered
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.friends.summaries import MODEL, CentersSummary, Cores, DecisionGraph
from peakflow.spark.step import Step, log
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import CenterSettings

# The points of the decision graph that the report draws. More make a heavier page, and add only
# points that do not stand out.
_GRAPH_POINTS = 3000


def run(step: Step[CenterSettings]) -> CentersSummary:
    rows = step.upstream(ExportSummary).rows
    partitions = step.size_for(rows)
    features = Features(step)
    names, settings, day = features.names, step.settings, step.request.day
    for column, reason in features.left_out.items():
        log.info("Left out: %r %s.", column, reason)
    named, candidates = _named_rows(step, features), _least_priority(features, day)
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
    step.output.write_small("decision_graph", graph)
    centers = graph.take(landmarks.peaks.centers).drop_columns(["core", "center"])
    step.output.write_small("centers", centers)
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
            treatments=grouping.treatments() if features.columns != [NO_FEATURE] else {},
            missing=grouping.missing() | dict.fromkeys(features.left_out, 1.0),
            left_out=features.left_out,
            natural=grouping.natural,
            chained=landmarks.chained,
            names=state.names,
            stability=grouping.stability(),
            origins=grouping.origins if grouping.warm else None,
        )
    )


def _least_priority(features: Features, day: date) -> pa.Table:
    """The distinct rows that `take_sample` needs, each with its least id and its count."""
    distinct = features.usable().groupBy(features.names)
    counted = distinct.agg(F.min("id").alias("id"), F.count("*").alias("count"))
    offsets = zip(features.names, calendar_offsets(features.columns, day).tolist(), strict=True)
    row_hash = f"xxhash64({', '.join(f'{name} - {offset}D' for name, offset in offsets)})"
    priority = f"shiftrightunsigned({row_hash}, {SPARE_HASH_BITS}) / {HASH_RANGE}D / count"
    least = counted.orderBy(F.expr(priority)).limit(LANDMARK_CAP + 1).toArrow()
    if not len(least):
        raise features.refusal()
    return least.select(["id", *features.names, "count"])


def _named_rows(step: Step, features: Features) -> pa.Table:
    """The rows that the `centers` setting names, in its order."""
    wanted, usable = step.settings.centers, features.usable()
    if not wanted:
        return to_arrow_schema(usable.schema).empty_table()
    is_wanted = F.col("id").cast("string").isin(*wanted)
    rows = usable.where(is_wanted).toArrow()
    found = list(map(str, rows["id"].to_pylist()))
    if missing := [each for each in wanted if each not in found]:
        if faulty := features.unusable().where(is_wanted).first():
            raise InputError(f"Row {faulty['id']!r} cannot be a centre: {faulty['reason']}.")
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
    """The centres, and the points that stand out most in the decision graph."""
    notability = graph["density"].to_numpy() * graph["separation"].to_numpy()
    order = np.lexsort((-notability, ~graph["center"].to_numpy()))[:_GRAPH_POINTS]
    shown = graph.take(order).select(["id", "density", "separation", "center"]).to_pydict()
    return DecisionGraph(**shown | {"id": list(map(str, shown["id"]))})


def _write_start(
    step: Step, space: PartitionedSpace, landmarks: Landmarks, rows: DataFrame
) -> Cores:
    """Write `iter_0`: the rows in a core, and the others with their gaps."""
    placed = _place(space, landmarks, rows).persist(StorageLevel.DISK_ONLY)
    try:
        cores = placed.where("gap = 0").drop("gap", "block")
        clustered = step.output.write("iter_0/clustered", cores)
        left = (
            narrow_by_block(space, placed) if _searches_rows(landmarks) else placed.where("gap > 0")
        )
        unclustered, least_gap = write_unclustered(step.output, 0, left)
    finally:
        placed.unpersist()
    log.info("The cores hold %s rows, and %s are left.", f"{clustered:,}", f"{unclustered:,}")
    return Cores(clustered=clustered, unclustered=unclustered, least_gap=least_gap)


def _searches_rows(landmarks: Landmarks) -> bool:
    """Unless every row is a landmark, some core row may be nearer than any core landmark."""
    return landmarks.chained and not landmarks.complete


def _place(space: PartitionedSpace, landmarks: Landmarks, rows: DataFrame) -> DataFrame:
    """Add `group_id` and `gap`, and in the same pass `block`, if the blocks will be searched."""

    def place(batch: pa.RecordBatch) -> pa.RecordBatch:
        groups, gaps = landmarks.place(space.points(batch))
        batch = batch.append_column("group_id", pa.array(groups, pa.int32()))
        batch = batch.append_column("gap", pa.array(gaps))
        return space.address_batch(batch) if _searches_rows(landmarks) else batch

    schema = StructType([*rows.schema]).add("group_id", "integer").add("gap", "double")
    if _searches_rows(landmarks):
        schema.add("block", "integer")
    return rows.mapInArrow(lambda batches: map(place, batches), schema)

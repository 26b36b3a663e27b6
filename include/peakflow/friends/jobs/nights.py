"""Tie tonight's groups to last night's, and leave the model that the next night builds on."""

from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame

from peakflow.friends.algorithm.matching import DROPPED_KEY_BITS
from peakflow.friends.algorithm.nights.baseline import Baseline
from peakflow.friends.algorithm.nights.lineage import trace_lineage
from peakflow.friends.jobs.description import KEY
from peakflow.friends.summaries import BASELINE, MODEL, CentersSummary, Group
from peakflow.spark.step import Step


def link_nights(step: Step, rows: DataFrame, groups: list[Group]) -> list[Group]:
    """Return the groups with their lineage. `rows` are the grouped rows."""
    sizes, sketches = [each.size for each in groups], [each.signature["sketch"] for each in groups]
    baseline = Baseline.from_bytes(step.input.get(BASELINE))
    step.output.put(MODEL, replace(baseline, sizes=sizes, sketches=sketches).to_bytes())
    origins = step.upstream(CentersSummary).origins
    if origins is None or (previous := step.previous(Baseline.from_bytes)) is None:
        return groups

    earlier, ids = previous.model, previous.stable_ids
    keyed = rows.selectExpr(f"shiftright({KEY}, {DROPPED_KEY_BITS}) AS key", "group_id")
    remembered = pa.table({"key": [key for sketch in earlier.sketches for key in sketch]})
    keys = step.spark.createDataFrame(remembered).hint("broadcast")
    now_in = {row["key"]: row["group_id"] for row in sorted(keyed.join(keys, "key").collect())}
    return [
        replace(
            group,
            continues=None if each.continues is None else ids[each.continues],
            split_from=None if each.split_from is None else ids[each.split_from],
            absorbed=[ids[old] for old in each.absorbed],
        )
        for group, each in zip(groups, trace_lineage(earlier, now_in, sizes, origins), strict=True)
    ]

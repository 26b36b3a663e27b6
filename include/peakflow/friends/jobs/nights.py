"""Tie tonight's groups to last night's."""

from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame

from peakflow.friends.algorithm.matching import DROPPED_KEY_BITS
from peakflow.friends.algorithm.nights.lineage import trace_lineage
from peakflow.friends.jobs.description import KEY
from peakflow.friends.summaries import CentersSummary, Group
from peakflow.spark.step import Step
from peakflow.summaries import PreviousSummary


def link_nights(step: Step, rows: DataFrame, groups: list[Group]) -> list[Group]:
    """Return the groups with their lineage. `rows` are the grouped rows."""
    if (origins := step.upstream(CentersSummary).origins) is None:
        return groups
    previous = step.upstream(PreviousSummary)
    ids, sizes = previous.stable_ids, [each.size for each in groups]
    earlier = [previous.signatures[number] for number in range(len(ids))]
    keyed = rows.selectExpr(f"shiftright({KEY}, {DROPPED_KEY_BITS}) AS key", "group_id")
    remembered = pa.table({"key": [key for each in earlier for key in each["sketch"]]})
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

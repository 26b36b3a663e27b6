"""Tie tonight's groups to last night's."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from peakflow.friends.algorithm.features.sampling import id_keys
from peakflow.friends.algorithm.matching import DROPPED_KEY_BITS
from peakflow.friends.algorithm.nights.lineage import trace_lineage
from peakflow.friends.summaries import CentersSummary, Group
from peakflow.rows.arrow_rows import Batches
from peakflow.spark.step import Step
from peakflow.summaries import PreviousSummary


def link_nights(step: Step, groups: list[Group]) -> list[Group]:
    """Return the groups with their lineage."""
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
    return [
        replace(
            group,
            continues=None if each.continues is None else ids[each.continues],
            split_from=None if each.split_from is None else ids[each.split_from],
            absorbed=[ids[old] for old in each.absorbed],
        )
        for group, each in zip(groups, trace_lineage(earlier, now_in, sizes, origins), strict=True)
    ]

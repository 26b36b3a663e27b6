"""The estimator's stand-in for the ledger: last night's baseline, and the stable ids."""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from peakflow.clusters.ids import IdRegistry
from peakflow.friends.algorithm.grouping import Grouping
from peakflow.friends.algorithm.matching import SKETCH_SIZE, signature, similarity
from peakflow.friends.algorithm.nights.baseline import Baseline
from peakflow.friends.algorithm.nights.lineage import trace_lineage


@dataclass(frozen=True)
class History:
    baseline: Baseline | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # those that the baseline was made with
    registry: IdRegistry = field(default_factory=IdRegistry)

    def start(self, settings: dict[str, Any]) -> Baseline | None:
        """Return the baseline to build on, unless the settings have changed."""
        return self.baseline if settings == self.settings else None

    def after(
        self,
        grouping: Grouping,
        settings: dict[str, Any],
        ids: pd.Index,
        values: np.ndarray,
        labels: np.ndarray,
    ) -> "History":
        """Return the history with one more night, in which the rows `ids` got these labels."""
        keys = pd.util.hash_pandas_object(ids.to_flat_index()).to_numpy()
        members = [np.sort(keys[labels == group]) for group in range(len(grouping.origins))]
        sizes, origins = list(map(len, members)), grouping.origins
        if self.baseline:
            known = np.isin(keys, np.fromiter(chain(*self.baseline.sketches), np.uint64)) & (
                labels >= 0
            )
            now_in = dict(zip(keys[known].tolist(), labels[known].tolist(), strict=True))
            origins = [
                each.continues for each in trace_lineage(self.baseline, now_in, sizes, origins)
            ]
        columns = [column.name for column in grouping.baseline.columns]
        takes_logs = grouping.landmarks.scaling.takes_logs
        signatures = [
            signature(size, members[group] >> 1, values[labels == group], columns, takes_logs)
            for group, size in enumerate(sizes)
        ]
        continues = [None if old is None else self.registry.ids[old] for old in origins]
        registry = self.registry.after(continues, signatures, similarity)
        sketches = [each[:SKETCH_SIZE].tolist() for each in members]
        baseline = replace(grouping.baseline, sizes=sizes, sketches=sketches)
        return History(baseline, settings, registry)

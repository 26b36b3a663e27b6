"""Describe a group's members, column by column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.features.columns import Column, choose_columns, has_levels
from peakflow.friends.algorithm.features.frames import read_columns
from peakflow.friends.algorithm.space import numbered
from peakflow.friends.jobs.features import exported_names
from peakflow.friends.jobs.survey import as_series, survey
from peakflow.friends.shown_columns import LEVELS_KEPT
from peakflow.friends.summaries import Group, Percentiles
from peakflow.spark.step import Step
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings

# A profile's low, median and high. A wider range would be set by a few extreme members.
_PERCENTILES = [10, 50, 90]


def with_profile(group: Group, columns: Sequence[Column], values: np.ndarray) -> Group:
    """Add these columns to a group's profile, from sampled members. Missing values are ignored."""
    profile, shares = dict(group.profile), dict(group.shares)
    for column, each in zip(columns, values.T, strict=True):
        if not len(each := each[np.isfinite(each)]):
            continue
        if column.levels:
            shares[column.name] = _shares(column, each)
        else:
            low, median, high = np.percentile(each, _PERCENTILES, method="inverted_cdf").tolist()
            mean = float((each / len(each)).sum())
            profile[column.name] = Percentiles(low, median, high, mean)
    return replace(group, profile=profile, shares=shares)


def add_profile_columns(
    step: Step[FriendGroupsSettings], sample: pa.Table, groups: list[Group]
) -> list[Group]:
    """Describe the groups by `profile_columns` too. The `sample` has `id` and `group_id`."""
    wanted = list(dict.fromkeys(exported_names(step, step.settings.profile_columns or ())))
    codes = step.settings.missing_codes(step.upstream(ExportSummary).columns)
    columns, _ = choose_columns(survey(step, wanted, {}), {}, {}, codes, "profile_columns")
    rows, sample = step.scan_exported(wanted, numbered(len(wanted))), sample.sort_by("id")
    members = rows.where(pc.field("id").isin(sample["id"])).table().sort_by("id")
    values = read_columns(as_series(members), columns, step.request.day)
    labels = sample["group_id"].to_numpy()
    return [with_profile(group, columns, values[labels == group.cluster]) for group in groups]


def _shares(column: Column, codes: np.ndarray) -> dict[str, float]:
    counts = has_levels(codes, column.kind, len(column.levels)).sum(axis=0)
    commonest = np.argsort(-counts, kind="stable")[:LEVELS_KEPT]
    return {column.levels[at]: float(counts[at] / len(codes)) for at in commonest if counts[at]}

"""Declare the tables, ids and gates of a friend groups result."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from peakflow.friends.recommendation_gates import recommendation_gates
from peakflow.friends.summaries import MODEL, Group
from peakflow.store.result_tables import IdType, ResultSchema, key_column
from peakflow.summaries import Gate, ResultSummary

if TYPE_CHECKING:
    import numpy as np


class FriendTables(ResultSchema):
    model_file = MODEL
    retention_options = MappingProxyType({"recommendations": "keep_recommendation_days"})

    def cluster_columns(self, id_type: IdType) -> list[sa.Column[Any]]:
        return [
            sa.Column("center_id", id_type),
            sa.Column("profile", sa.Text),
            sa.Column("kind", sa.Text),
            sa.Column("stability", sa.Double),
        ]

    def cluster_value(self, cluster: Group, column: str) -> Any:
        if column == "profile":
            categories = {name: {"shares": each} for name, each in cluster.shares.items()}
            return json.dumps(asdict(cluster)["profile"] | categories, ensure_ascii=False)
        return super().cluster_value(cluster, column)

    def other_tables(self, id_type: IdType) -> dict[str, list[sa.Column[Any]]]:
        return {
            "recommendations": [
                key_column("id", id_type),
                sa.Column("friend_id", id_type, nullable=False),
                key_column("position", sa.Integer()),
                sa.Column("distance", sa.Double),
                sa.Column("score", sa.Double),
                sa.Column("mutual_friends", sa.Integer),
                sa.Column("reason", sa.Text),
            ]
        }

    def similarity(self, earlier: Sequence[Any], later: Sequence[Any]) -> np.ndarray:
        from peakflow.friends.algorithm import matching  # numpy, which a DAG file does not need

        return matching.similarity(earlier, later)

    def published_model(self, model: bytes, ids: list[int], story_ids: dict[int, int]) -> bytes:
        from peakflow.friends.algorithm.nights.state import GroupState  # numpy again

        return GroupState.from_bytes(model).with_ids(ids).to_bytes()

    def gates(
        self, result: ResultSummary, last_result: sa.Row[Any] | None, settings: Any
    ) -> list[Gate]:
        before = (last_result.metrics or {}) if last_result else {}
        return [
            _collapse(result, last_result, settings),
            _lost_values(result, last_result, settings),
            *recommendation_gates(result.metrics, before, settings.min_list_quality),
        ]


def _collapse(result: ResultSummary, last_result: sa.Row[Any] | None, settings: Any) -> Gate:
    """Hold back a result that has collapsed to one group, unless one was asked for."""
    before, now = last_result.cluster_count if last_result else 0, len(result.clusters)
    name, override = "Collapse to one group", "max_cluster_share=1"
    if before < 2 or settings.k == 1 or len(settings.centers or ()) == 1:
        why = "no earlier result has several" if before < 2 else "one group was asked for"
        return Gate(name, "not applied", why, override)
    passes = now > 1 or settings.max_cluster_share == 1
    finding = f"the last result has {before} groups, and this one has {now}"
    return Gate(name, "passed" if passes else "failed", finding, override)


def _lost_values(result: ResultSummary, last_result: sa.Row[Any] | None, settings: Any) -> Gate:
    """Hold back a result in which a feature column has suddenly lost many of its values."""
    name, override = "Missing values", "max_new_missing=1"
    before = (last_result.metrics or {}).get("missing", {}) if last_result else {}
    now = result.metrics.get("missing", {})
    rises = {column: now[column] - before[column] for column in now if column in before}
    if not rises:
        return Gate(name, "not applied", "no earlier result has counted them", override)
    worst = max(rises, key=rises.__getitem__)
    finding = (
        f"{worst} is missing or unusable in {now[worst]:.0%} of the rows, and was in "
        f"{before[worst]:.0%} (a rise of at most {settings.max_new_missing:.0%} allowed)"
    )
    passes = rises[worst] <= settings.max_new_missing
    return Gate(name, "passed" if passes else "failed", finding, override)

"""What a result of the friend groups stores."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from peakflow.friends.lookup import UserAnswer, look_up_user
from peakflow.friends.summaries import Group
from peakflow.store.lookup import Lookup
from peakflow.store.result_tables import IdType, ResultSchema, key_column

if TYPE_CHECKING:
    import numpy as np


class FriendTables(ResultSchema):
    def cluster_columns(self, id_type: IdType) -> list[sa.Column[Any]]:
        return [sa.Column("center_id", id_type), sa.Column("profile", sa.Text)]

    def cluster_value(self, cluster: Group, column: str) -> Any:
        if column == "profile":
            return json.dumps(asdict(cluster)["profile"], ensure_ascii=False)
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

    def look_up(self, lookup: Lookup, text: str) -> UserAnswer:
        return look_up_user(lookup, text)

"""What a result of the title topics stores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from peakflow.store.result_tables import IdType, ResultSchema, key_column
from peakflow.titles.summaries import MODEL, DescribedTopic

if TYPE_CHECKING:
    import numpy as np

_LONG_TEXT = sa.Text().with_variant(sa.Text(2**24), "mysql")  # whose TEXT ends at 64 KB


class TitleTables(ResultSchema):
    model_file = MODEL
    text_setting = "text_column"
    places_text = True
    subcluster_table = "stories"

    def member_columns(self) -> list[sa.Column[Any]]:
        return [
            sa.Column("similarity", sa.Double),
            sa.Column("reason", sa.Text),
            sa.Column("story_id", sa.BigInteger),
        ]

    def other_tables(self, id_type: IdType) -> dict[str, list[sa.Column[Any]]]:
        return {
            "stories": [
                key_column("story_id", sa.BigInteger()),
                sa.Column("cluster", sa.Integer),
                sa.Column("size", sa.BigInteger, nullable=False),
                sa.Column("first_day", sa.Date, nullable=False),
                *self.cluster_columns(id_type),
                sa.Column("split_from", sa.BigInteger),
                sa.Column("absorbed", sa.Text),
            ]
        }

    def cluster_columns(self, id_type: IdType) -> list[sa.Column[Any]]:
        return [sa.Column("representative", _LONG_TEXT), sa.Column("keywords", sa.Text)]

    def cluster_value(self, cluster: DescribedTopic, column: str) -> Any:
        return {
            "representative": cluster.representative.replace("\0", ""),  # for PostgreSQL
            "keywords": ", ".join(cluster.keywords),
        }[column]

    def similarity(self, earlier: Sequence[Any], later: Sequence[Any]) -> np.ndarray:
        from peakflow.titles.algorithm import matching  # numpy, which a DAG file does not need

        return matching.similarity(earlier, later)

"""Declare the tables, ids and gates of a title topics result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from peakflow.core.text_digest import TEXT_DIGEST
from peakflow.results.gates import FEWEST_ROWS
from peakflow.store.result_tables import IdType, ResultSchema, key_column
from peakflow.summaries import Gate
from peakflow.titles.summaries import MODEL, DescribedTopic, DescribeSummary

if TYPE_CHECKING:
    import numpy as np

_LONG_TEXT = sa.Text().with_variant(sa.Text(2**24), "mysql")  # whose TEXT ends at 64 KB


class TitleTables(ResultSchema):
    model_file = MODEL
    text_setting = "text_column"
    places_text = True
    subcluster_table = "stories"
    can_hide = True

    def member_columns(self) -> list[sa.Column[Any]]:
        return [
            sa.Column("similarity", sa.Double),
            sa.Column("reason", sa.Text),
            sa.Column("story_id", sa.BigInteger),
            sa.Column(TEXT_DIGEST, sa.BigInteger),
        ]

    def other_tables(self, id_type: IdType) -> dict[str, list[sa.Column[Any]]]:
        return {
            "stories": [
                key_column("story_id", sa.BigInteger()),
                sa.Column("cluster", sa.Integer),
                sa.Column("size", sa.BigInteger, nullable=False),
                sa.Column("first_day", sa.Date, nullable=False),
                *_description_columns(),
                sa.Column("split_from", sa.BigInteger),
                sa.Column("absorbed", sa.Text),
            ]
        }

    def cluster_columns(self, id_type: IdType) -> list[sa.Column[Any]]:
        miscellaneous = sa.Column("miscellaneous", sa.Boolean, server_default=sa.false())
        return [*_description_columns(), miscellaneous]

    def cluster_value(self, cluster: DescribedTopic, column: str) -> Any:
        return {
            "representative": cluster.representative.replace("\0", ""),  # for PostgreSQL
            "keywords": ", ".join(cluster.keywords),
            "miscellaneous": cluster.miscellaneous,
        }[column]

    def similarity(self, earlier: Sequence[Any], later: Sequence[Any]) -> np.ndarray:
        from peakflow.titles.algorithm import matching  # numpy, which a DAG file does not need

        return matching.similarity(earlier, later)

    def published_model(self, model: bytes, ids: list[int], story_ids: dict[int, int]) -> bytes:
        from peakflow.clusters.ids import IdRegistry, KnownClusters
        from peakflow.titles.algorithm.model import TopicModel

        saved = TopicModel.from_bytes(model)
        known = KnownClusters(ids, [topic.signature for topic in saved.topics])
        next_id = 1 + max(filter(None, [*ids, *saved.state.topic_ids]), default=0)
        stories = saved.state.stories.renumbered(story_ids)
        saved = replace(saved, state=replace(saved.state, stories=stories))
        return saved.with_ids(IdRegistry([known], next_id)).to_bytes()

    def gates(
        self, result: DescribeSummary, last_result: sa.Row[Any] | None, settings: Any
    ) -> list[Gate]:
        """Hold back a night of copies, such as error pages, even if their numbers differ."""
        name, override, most = "Copies", "max_cluster_share=1", settings.max_cluster_share
        before = (last_result.metrics or {}).get("variety") if last_result else None
        finding = f"{result.commonest:.1%} of the rows are one title (at most {most:.0%} allowed)"
        passes = result.commonest <= most
        if passes and before and result.variety < (1 - most) * before:
            passes = False
            finding = (
                f"{result.variety:.1%} of the rows are distinct titles, "
                f"against {before:.1%} in the last result"
            )
        if result.rows < FEWEST_ROWS:
            return [Gate(name, "not applied", finding, override)]
        return [Gate(name, "passed" if passes else "failed", finding, override)]


def _description_columns() -> list[sa.Column[Any]]:
    return [sa.Column("representative", _LONG_TEXT), sa.Column("keywords", sa.Text)]

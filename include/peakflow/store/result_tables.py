"""How a pipeline declares the tables of its results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from peakflow.summaries import Gate

if TYPE_CHECKING:
    import numpy as np

IdType = sa.types.TypeEngine[Any]


class ResultSchema(ABC):
    """What a pipeline stores for each result, beside the ids and sizes that all store.

    A later release may add tables, and columns that allow NULL. The outputs that exist then gain
    them, and so do their views.
    """

    model_file: str | None = None  # a file of the run that is kept as long as its result
    text_setting: str | None = None  # the setting that names a source column to show for a row
    places_text = False  # whether its lookup answers for text that is no row's id
    # The one of `other_tables` whose rows are finer clusters, such as stories. Its key is a column
    # of `members`, and no cluster has the same id. It has a `size`, a `representative`, `keywords`
    # to be recognised by, and a `first_day`, which is the run's day for one that is new. Its views
    # gain `previous_size`, `trend` and `name`.
    subcluster_table: str | None = None
    can_hide = False  # whether an editor may hide a cluster or subcluster; the views gain `hidden`
    # The `other_tables` that a site may keep for fewer days, each with the option that says so.
    retention_options: Mapping[str, str] = {}

    def member_columns(self) -> list[sa.Column[Any]]:
        """Return the columns of the table `members` that follow the row's and the cluster's id."""
        return [sa.Column("reason", sa.Text)]

    def cluster_columns(self, id_type: IdType) -> list[sa.Column[Any]]:
        """Return the columns that describe a cluster."""
        return []

    def cluster_value(self, cluster: Any, column: str) -> Any:
        """Return the value of one of `cluster_columns` for a cluster of the result's summary."""
        return getattr(cluster, column)

    def other_tables(self, id_type: IdType) -> dict[str, list[sa.Column[Any]]]:
        """Return more Parquet tables to publish, each with a view. Each needs a `key_column`.

        A column `cluster` is filled from the cluster's number, and shown as its stable id.
        """
        return {}

    @abstractmethod
    def similarity(self, earlier: Sequence[Any], later: Sequence[Any]) -> np.ndarray:
        """Return the similarity, from 0 to 1, of two results' clusters, given their signatures.

        It has a row for each earlier cluster. From 0.5, a cluster may keep an earlier one's id.
        """

    def published_model(self, model: bytes, ids: list[int], story_ids: dict[int, int]) -> bytes:
        """Return the `model_file` in the form in which it is kept, given the clusters' stable ids.

        `story_ids` has the subclusters that publishing gave another id than the run did.
        """
        return model

    def gates(self, result: Any, last_result: sa.Row[Any] | None, settings: Any) -> list[Gate]:
        """Return the pipeline's own gates, given the result's summary and the result before it."""
        return []


def key_column(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)

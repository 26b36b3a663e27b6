"""Linked tables, whose columns refer to the ids of the exported rows."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from peakflow.sources.database_table import Batches, Source, quoted, stream_query
from peakflow.sources.period import Period
from peakflow.sources.table import SourceTable

DATE = "created_at"


@dataclass(frozen=True)
class Links:
    source: SourceTable
    columns: dict[str, str]  # by the name that each is exported under
    period: Period | None = None
    date_column: str | None = None  # exported as it is, under the name `DATE`


@dataclass(frozen=True)
class Spellings:
    """The texts that the database takes for one id, such as `alice` and `Alice`.

    The id column's collation and type decide, as they would for a foreign key. The database
    sorts the texts instead of joining the tables, so it needs no index on either.
    """

    rows: Source
    id_column: str
    links: Source
    columns: list[str]

    def stream(self, engine: sa.Engine) -> Batches:
        """Yield each text that equals another, with a number that all the equal texts share."""
        places = [(self.rows, self.id_column), *((self.links, name) for name in self.columns)]
        # SQLite gives a union the collation of its first part.
        listed = sa.union_all(*(self._texts(*place) for place in places)).subquery("listed")
        distinct = sa.select(listed).distinct().subquery("texts")
        ranked = sa.select(
            distinct.c.spelling,
            sa.func.dense_rank().over(order_by=distinct.c.compared).label("same"),
            sa.func.count().over(partition_by=distinct.c.compared).label("ways"),
        ).subquery("ranked")
        query = sa.select(ranked.c.spelling, ranked.c.same).where(ranked.c.ways > 1)
        return stream_query(engine, query)

    def _texts(self, source: Source, name: str) -> sa.Select[Any]:
        ids = self.rows.declared[self.id_column]
        text: sa.ColumnElement[Any] = sa.cast(quoted(name), sa.Text())
        exact = text.collate("C") if ids.dialect == "postgresql" else sa.func.hex(text)
        return source.select(
            ids.comparable(text).label("compared"),
            (exact if ids.dialect == "postgresql" else text).label("spelling"),
            exact.label("exact"),  # keeps the spellings apart under DISTINCT
        ).where(quoted(name).is_not(None))

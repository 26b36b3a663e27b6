"""A cluster's members: a page of them, those that fit a search, or all."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.results.queries.lookup import Lookup, as_key

PAGE_ROWS = 100
_BATCH_ROWS = 1000  # of a download; their ids fit one query on the source


@dataclass(frozen=True)
class Member:
    id: str
    values: dict[str, Any]  # the pipeline's own columns
    text: str | None


class Members:
    """The members of the cluster with this stable id. None stands for the rows without one.

    With `by`, such as `story_id`, they are those that have this id in that column.
    """

    def __init__(self, lookup: Lookup, stable_id: int | None, by: str | None = None) -> None:
        lookup.require("members")
        tables, self._lookup, self._table = lookup.tables, lookup, lookup.tables.members
        self.columns = self._table.c.keys()[3:]
        if by and (by not in tables.subcluster_tables or stable_id is None):
            raise InputError(f"Members cannot be listed by {by!r}.")
        self.noun = by.removesuffix("_id") if by else tables.kind.cluster_noun
        self.cluster = None
        if stable_id is not None:
            table = tables.subcluster_tables[by] if by else tables.clusters
            if not (found := lookup.rows(table, table.c[by or "stable_id"] == stable_id)):
                day = lookup.result.day
                raise InputError(f"The result for {day} has no {self.noun} {stable_id}.")
            self.cluster = found[0]
        column = by or "cluster"
        self._of_cluster = self._table.c[column] == getattr(self.cluster, column, None)

    def page(self, after: str | None, rows: int = PAGE_ROWS) -> list[Member]:
        """The next by id. It reads as many entries of an index as it returns."""
        ids = self._table.c.id
        later = [] if after is None else [ids > as_key(after, ids.type)]
        of_result = self._table.c.result_id == self._lookup.result.result_id
        # Asked for whole rows at once, SQLite walks the primary key past every other cluster.
        keys = sa.select(ids).where(of_result, self._of_cluster, *later).order_by(ids).limit(rows)
        found = self._lookup.rows(self._table, ids.in_(self._lookup.connection.scalars(keys).all()))
        texts = self._lookup.texts.of([row.id for row in found]) if self._lookup.texts else {}
        return [self._member(row, texts) for row in found]

    def all(self) -> Iterator[list[Member]]:
        after = None
        while batch := self.page(after, _BATCH_ROWS):
            yield batch
            after = batch[-1].id

    def search(self, words: str, skip: int) -> list[Member]:
        """A page of the members that have this id, or these words in their text."""
        return list(islice(self._matching(words), skip, skip + PAGE_ROWS))

    def _matching(self, words: str) -> Iterator[Member]:
        source = self._lookup.texts
        by_id = self._among([words])
        for row in by_id:
            yield self._member(row, source.of([row.id]) if source else {})
        for texts in source.search(words) if source else ():
            rows = self._among(list(texts))
            yield from (self._member(row, texts) for row in rows if row not in by_id)

    def _among(self, ids: list[str]) -> list[sa.Row[Any]]:
        column = self._table.c.id
        keys = [key for each in ids if (key := as_key(each, column.type)) is not None]
        return self._lookup.rows(self._table, self._of_cluster, column.in_(keys))

    def _member(self, row: sa.Row[Any], texts: dict[str, str]) -> Member:
        values = {name: getattr(row, name) for name in self.columns}
        return Member(str(row.id), values, texts.get(str(row.id)))

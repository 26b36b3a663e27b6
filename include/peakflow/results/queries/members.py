"""Listing a cluster's members: page by page, searched, filtered, sorted, or all at once."""

import heapq
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import chain, count
from typing import Any

import sqlalchemy as sa

from peakflow.core.text_digest import TEXT_DIGEST
from peakflow.errors import InputError, choices
from peakflow.results.queries.lookup import Lookup, as_key

PAGE_ROWS = 100
ID, TEXT, NOTE = "id", "text", "note"
_BATCH_ROWS = 1000  # their ids fit one query on any source

Member = dict[str, Any]  # a value for each of `Members.columns`


@dataclass(frozen=True)
class Found:
    page: list[Member]
    count: int  # on all pages


@dataclass(frozen=True)
class Filter:
    column: str
    value: str  # as it was typed; an empty one stands for a missing value


class Members:
    """The members of the cluster with this stable id. None stands for the rows without one.

    With `by`, such as `story_id`, they are those that have this id in that column.
    Each comes with its text or else the source's own keys, and with its `source_columns`. Where the
    source cannot give them, its `note` says why.
    """

    def __init__(
        self,
        lookup: Lookup,
        stable_id: int | None,
        by: str | None = None,
        source_columns: Sequence[str] = (),
    ) -> None:
        tables, self._lookup, self._table = lookup.tables, lookup, lookup.tables.members
        table = tables.described_by(by)
        if by and stable_id is None:
            raise InputError(f"Members cannot be listed by {by!r} without an id.")
        self.noun = by.removesuffix("_id") if by else tables.kind.cluster_noun
        self.cluster = None
        if stable_id is not None:
            if not (found := lookup.rows(table, table.c[by or "stable_id"] == stable_id)):
                day = lookup.result.day
                raise InputError(f"The result for {day} has no {self.noun} {stable_id}.")
            self.cluster = found[0]
        column = by or "cluster"
        self._of_cluster = self._table.c[column] == getattr(self.cluster, column, None)

        self.has_texts = lookup.source.text_column is not None
        self.stored = [name for name in self._table.c.keys()[3:] if name != TEXT_DIGEST]
        taken = {ID, TEXT, NOTE, *self.stored}
        keys = [] if self.has_texts else lookup.source.key_columns()
        self.sourced = {f"source.{n}" if n in taken else n: n for n in (*keys, *source_columns)}
        self._keys = [ID, *(label for label, name in self.sourced.items() if name in keys)]
        self.columns = [ID, *[TEXT] * self.has_texts, *self.sourced, *self.stored, NOTE]

    def page(self, after: str | None) -> list[Member]:
        """Return the page of members after an id, reading only as many index entries."""
        key = None if after is None else as_key(after, self._table.c.id.type)
        if after is not None and key is None:
            raise InputError(f"{after!r} is no id of this result.")
        return self._described(self._after(key, PAGE_ROWS))

    def all(self) -> Iterator[list[Member]]:
        key = None
        while rows := self._after(key, _BATCH_ROWS):
            yield self._described(rows)
            key = rows[-1].id

    def find(
        self,
        search: str = "",
        order: str = ID,
        descending: bool = False,
        skip: int = 0,
        having: Filter | None = None,
    ) -> Found:
        """Return one sorted page of the members that `matching` gives. This reads all of them."""
        self._check(order, "sorted")
        counter, matching = count(), chain.from_iterable(self.matching(search, having))
        counted = (member for member, _ in zip(matching, counter, strict=False))
        first = heapq.nlargest if descending else heapq.nsmallest
        page = first(skip + PAGE_ROWS, counted, key=_sort_key(order, descending))[skip:]
        return Found(page, next(counter))

    def matching(self, search: str = "", having: Filter | None = None) -> Iterator[list[Member]]:
        """Return batches of the members that a search finds, and that have a column's value.

        A search finds an id, one of the source's own keys, or a text that holds all its words.
        """
        if having:
            self._check(having.column, "filtered")
        words = _folded(search).split()
        row = self._lookup.find_member(search, self._of_cluster) if words else None

        def matches(member: Member) -> bool:
            if having and not _equals(member[having.column], having.value):
                return False
            return (
                not words
                or (row is not None and member[ID] == row.id)
                or any(_equals(member[key], search) for key in self._keys)
                or _holds(member[TEXT] or "", words)
            )

        # If only the id can match and the index found it, the other members need not be read.
        is_alone = row is not None and not self.has_texts and self._keys == [ID]
        batches = [self._described([row])] if row is not None and is_alone else self.all()
        return (list(filter(matches, batch)) for batch in batches)

    def _check(self, column: str, verb: str) -> None:
        if column not in self.columns:
            raise InputError(f"Members cannot be {verb} by {column!r}: {choices(self.columns)}.")

    def _after(self, key: Any, rows: int) -> list[sa.Row[Any]]:
        self._lookup.require("members")
        ids = self._table.c.id
        later = [] if key is None else [ids > key]
        of_result = self._table.c.result_id == self._lookup.result.result_id
        # Asked for whole rows at once, SQLite walks the primary key past every other cluster.
        keys = sa.select(ids).where(of_result, self._of_cluster, *later).order_by(ids).limit(rows)
        return self._lookup.rows(self._table, ids.in_(self._lookup.connection.scalars(keys).all()))

    def _described(self, rows: Sequence[sa.Row[Any]]) -> list[Member]:
        found = self._lookup.source.of(rows, list(self.sourced.values()))
        return [
            {ID: row.id, TEXT: source.text, NOTE: source.note}
            | {label: source.values.get(name) for label, name in self.sourced.items()}
            | {name: getattr(row, name) for name in self.stored}
            for row, source in zip(rows, found, strict=True)
        ]


def _folded(text: str) -> str:
    """Return the text without case, and with full-width letters replaced by plain ones."""
    return unicodedata.normalize("NFKC", text).casefold()


def _equals(value: Any, typed: str) -> bool:
    """Compare a number as a number, and anything else as folded text."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        with suppress(InvalidOperation):
            return Decimal(str(value)) == Decimal(typed)
    return _folded("" if value is None else str(value)).split() == _folded(typed).split()


def _holds(text: str, words: Sequence[str]) -> bool:
    folded = _folded(text)
    return all(word in folded for word in words)


def _sort_key(column: str, descending: bool) -> Callable[[Member], tuple[int, Any]]:
    """Return a key that sorts numbers, then other values as text. Missing ones are always last."""

    def key(member: Member) -> tuple[int, Any]:
        value = member[column]
        if value is None or value != value:  # NaN
            return (-1 if descending else 2), 0
        return (0, value) if isinstance(value, int | float | Decimal) else (1, _folded(str(value)))

    return key

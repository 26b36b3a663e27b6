"""Looking up one row in a published result. Each pipeline words its own answer."""

import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, Protocol

import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.results import ledger, outputs
from peakflow.results.ledger import Result
from peakflow.results.queries.source_rows import SourceRows
from peakflow.results.tables import FindKind

WHOLE_NUMBER = re.compile(r"\s*-?[0-9]{1,38}\s*")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # NUL, and bytes that did not decode


class Answer(Protocol):
    def lines(self) -> Iterator[str]:
        """Yield the lines for `peakflow show`, and for a Report tab with no `answer.html`."""


@dataclass(frozen=True)
class Membership:
    """The default answer to a lookup, which only names the row's cluster."""

    sentence: str

    def lines(self) -> Iterator[str]:
        yield self.sentence


class Lookup:
    """One published result, with the connections that are needed to query it."""

    def __init__(
        self,
        connection: sa.Connection,
        result: Result,
        read_model: Callable[[Result], bytes],
        connect_source: Callable[[str], sa.Engine],
        *,
        find_kind: FindKind,
    ) -> None:
        self.connection, self.result = connection, result
        self._read_model, self._connect_source = read_model, connect_source
        self.tables = outputs.tables_of(connection, result.output, find_kind)

    @cached_property
    def source(self) -> SourceRows:
        owner, settings = outputs.owner(self.connection, self.result.output), self.result.settings
        assert owner is not None
        text_column = settings.get(self.tables.schema.text_setting)
        return SourceRows(self._connect_source, owner, settings["id_column"], text_column)

    def rows(self, table: sa.FromClause, *conditions: sa.ColumnElement[bool]) -> list[sa.Row[Any]]:
        """Return this result's rows of one of its tables, in key order."""
        query = table.select().where(table.c.result_id == self.result.result_id, *conditions)
        return list(self.connection.execute(query.order_by(*table.primary_key)))

    def require(self, name: str) -> None:
        """Raise InputError if the database does not have this result's rows of a table."""
        if absence := self.tables.absence(self.result, name):
            raise InputError(absence)

    def find_member(self, text: str, *conditions: sa.ColumnElement[bool]) -> sa.Row[Any] | None:
        """Find a member by its id: as typed, else without outer spaces, else in any case."""
        members = self.tables.members
        for typed in dict.fromkeys([text, text.strip()]):
            key = as_key(typed, members.c.id.type)
            if key is not None and (found := self.rows(members, members.c.id == key, *conditions)):
                return found[0]
        if not isinstance(key, str) or not isinstance(members.c.id.type, sa.String):
            return None
        alike = self.rows(members, sa.func.lower(members.c.id) == key.lower(), *conditions)
        return alike[0] if len(alike) == 1 else None

    def member(self, text: str) -> sa.Row[Any]:
        """Return the member with this id, or else with this key in the source table.

        A bare number is only ever an id, since a key that is a number could be another row's id.
        """
        self.require("members")
        member = self.find_member(text)
        if member is None and not (WHOLE_NUMBER.fullmatch(text) or _UNSTORABLE.search(text)):
            row_id = self.source.id_with_key(text.strip())
            member = None if row_id is None else self.find_member(row_id)
        if member is None:
            raise InputError(f"No row has the id {text!r} in the result for {self.result.day}.")
        return member

    def cluster(self, number: int | None) -> sa.Row[Any] | None:
        clusters = self.tables.shown_clusters
        return next(iter(self.rows(clusters, clusters.c.cluster == number)), None)

    def model(self) -> bytes:
        """Return the contents of the `model_file` that was kept with the result."""
        return self._read_model(self.result)

    def membership(self, text: str) -> Membership:
        member, kind = self.member(text), self.tables.kind
        name, noun = f"{kind.row_noun.capitalize()} {member.id}", kind.cluster_noun
        if (cluster := self.cluster(member.cluster)) is None:
            return Membership(f"{name} has no {noun}.")
        named = f" ({cluster.name})" if cluster.name else ""
        return Membership(f"{name} is in {noun} {cluster.stable_id}{named}, of {cluster.size:,}.")


def open_lookups(
    connections: Sequence[sa.Connection],
    output: str | None,
    day: date | None,
    open_lookup: Callable[[sa.Connection, Result], Lookup],
) -> list[Lookup]:
    """Open the result for `day`, or the latest, of every output or only of the named one."""
    known = sorted(name for connection in connections for name in outputs.names(connection))
    if output and output not in known:
        raise InputError(f"No output {output!r}. Outputs: {choices(known)}.")
    lookups: list[Lookup] = []
    days: set[date] = set()
    for connection in connections:
        for name in [output] if output else outputs.names(connection):
            published = ledger.published(connection, name)
            days.update(each.day for each in published)
            if result := next((each for each in published if day in (None, each.day)), None):
                lookups.append(open_lookup(connection, result))
    if not days:
        raise InputError("Nothing is published yet. Run a pipeline first, with `peakflow run`.")
    if not lookups:
        listed = choices(sorted(days, reverse=True))
        raise InputError(f"Nothing is published for {day}. Published days: {listed}.")
    return lookups


def fitting(lookups: list[Lookup], text: str) -> list[Lookup]:
    """Return the results that contain this id, or accept free text.

    An id wins over free text, and a result that knows only ids wins over one that takes both.
    A lone result is always returned, since it may also know the row by a key in its source.
    """
    if len(lookups) == 1:
        return lookups
    take_text = [each for each in lookups if each.tables.schema.places_text]
    for candidates in ([each for each in lookups if each not in take_text], take_text):
        if holding := [each for each in candidates if each.find_member(text)]:
            return holding
    if take_text and not WHOLE_NUMBER.fullmatch(text):
        return take_text
    places = choices(f"{each.result.output} ({each.result.day})" for each in lookups)
    absences = filter(None, (each.tables.absence(each.result, "members") for each in lookups))
    raise InputError(" ".join([f"No row has the id {text!r} in: {places}.", *absences]))


def as_key(text: str, kind: sa.types.TypeEngine[Any]) -> Any:
    """Return the text as a value of the id column, or None if the column cannot hold it."""
    number = int(text.strip()) if WHOLE_NUMBER.fullmatch(text) else None
    if isinstance(kind, sa.Integer):
        return number if number is not None and -(2**63) <= number < 2**63 else None
    if isinstance(kind, sa.Numeric):
        return None if number is None else Decimal(number)
    if isinstance(kind, sa.Uuid):
        try:
            return str(uuid.UUID(text.strip()))
        except ValueError:
            return None
    return None if _UNSTORABLE.search(text) else text

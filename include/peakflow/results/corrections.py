"""Editors' corrections: pinned names, and what is hidden.

A correction belongs to a stable id, so it holds on every day and through reruns. Clusters and
subclusters never share an id, so the id alone says which is meant.
"""

import unicodedata
from dataclasses import dataclass, field

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.results import outputs
from peakflow.results.ledger_tables import hidden_ids, pinned_names
from peakflow.results.tables import FindKind, ResultTables
from peakflow.store.database import exclusive

LONGEST_NAME = 200  # characters; a name stands in table cells and legends

_UNPRINTABLE = {"Cc", "Cs", "Zl", "Zp"}  # control characters, undecoded bytes and line breaks


@dataclass(frozen=True)
class Corrections:
    """All the corrections of one output, by stable id."""

    names: dict[int, str] = field(default_factory=dict)
    hidden: frozenset[int] = frozenset()


def read_corrections(connection: sa.Connection, output: str) -> Corrections:
    names = connection.execute(pinned_names.select().filter_by(output=output))
    hidden = connection.scalars(sa.select(hidden_ids.c.stable_id).filter_by(output=output))
    return Corrections({row.stable_id: row.name for row in names}, frozenset(hidden))


def pin_name(
    engine: sa.Engine, output: str, stable_id: int, name: str | None, find_kind: FindKind
) -> str | None:
    """Pin a name to a cluster or a story, and return the one pinned before. None unpins."""
    values = None if name is None else {"name": _checked(name)}
    with exclusive(engine) as connection:
        tables = outputs.tables_of(connection, output, find_kind)
        before = read_corrections(connection, output).names.get(stable_id)
        _replace(connection, tables, pinned_names, stable_id, values)
    return before


def set_hidden(
    engine: sa.Engine, output: str, stable_id: int, hidden: bool, find_kind: FindKind
) -> None:
    """Hide a topic or a story from the lead lists, or show it again."""
    with exclusive(engine) as connection:
        tables = outputs.tables_of(connection, output, find_kind)
        if not tables.schema.can_hide:
            raise InputError(
                f"Only topics and stories can be hidden, and the output {output!r} holds "
                f"{tables.kind.cluster_noun}s."
            )
        _replace(connection, tables, hidden_ids, stable_id, {} if hidden else None)


def _replace(
    connection: sa.Connection,
    tables: ResultTables,
    corrections: sa.Table,
    stable_id: int,
    values: dict[str, str] | None,
) -> None:
    """Replace an id's row in a table of corrections, or with None remove it."""
    output, noun = tables.output, tables.kind.cluster_noun
    key = {"output": output, "stable_id": stable_id}
    holders = [
        tables.clusters.select().filter_by(stable_id=stable_id),
        *(t.select().where(t.c[c] == stable_id) for c, t in tables.subcluster_tables.items()),
        corrections.select().filter_by(**key),  # it outlives the results that had the id
    ]
    if not 0 < stable_id < 2**63 or not any(
        connection.execute(query.limit(1)).first() for query in holders
    ):
        nouns = [noun, *(column.removesuffix("_id") for column in tables.subcluster_tables)]
        views = filter(None, [f"{noun}s", tables.schema.subcluster_table])
        raise InputError(
            f"The output {output!r} has no {' or '.join(nouns)} {stable_id}. "
            f"Its ids are in {' and '.join(f'{output}_{view}' for view in views)}."
        )
    connection.execute(corrections.delete().filter_by(**key))
    if values is not None:
        connection.execute(corrections.insert().values(**key, **values))


def _checked(name: str) -> str:
    name = name.strip()
    is_one_line = _UNPRINTABLE.isdisjoint(map(unicodedata.category, name))
    if not (0 < len(name) <= LONGEST_NAME and is_one_line):
        raise InputError(f"A name must be one line of 1 to {LONGEST_NAME} characters.")
    return name

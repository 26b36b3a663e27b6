"""Names that people pin to clusters. A name belongs to the stable id, and so to every day."""

import unicodedata

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.results import outputs
from peakflow.results.ledger_tables import pinned_names
from peakflow.results.tables import FindKind
from peakflow.store.database import exclusive

LONGEST_NAME = 200  # characters; a name stands in table cells and legends

_UNPRINTABLE = {"Cc", "Cs", "Zl", "Zp"}  # control characters, undecoded bytes and line breaks


def pin_name(
    engine: sa.Engine, output: str, stable_id: int, name: str | None, find_kind: FindKind
) -> None:
    """Pin a name to a cluster. With None, each result's own name shows again."""
    if name is not None:
        name = _checked(name)
    with exclusive(engine) as connection:
        tables = outputs.tables_of(connection, output, find_kind)
        key = {"output": output, "stable_id": stable_id}
        if not 0 < stable_id < 2**63 or not any(
            connection.execute(query.limit(1)).first()
            for query in (
                tables.clusters.select().filter_by(stable_id=stable_id),
                pinned_names.select().filter_by(**key),
            )
        ):
            noun = tables.kind.cluster_noun
            raise InputError(
                f"The output {output!r} has no {noun} {stable_id}. "
                f"Its ids are in the view {output}_{noun}s."
            )
        connection.execute(pinned_names.delete().filter_by(**key))
        if name is not None:
            connection.execute(pinned_names.insert().values(**key, name=name))


def _checked(name: str) -> str:
    name = name.strip()
    is_one_line = _UNPRINTABLE.isdisjoint(map(unicodedata.category, name))
    if not (0 < len(name) <= LONGEST_NAME and is_one_line):
        raise InputError(f"A name must be one line of 1 to {LONGEST_NAME} characters.")
    return name

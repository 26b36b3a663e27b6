"""How much space each output takes in the results database, and how that will grow."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from peakflow.results import ledger, outputs
from peakflow.results.ledger_tables import Status, runs
from peakflow.results.tables import FindKind

# A table's bytes with its indexes, by the database's own count.
_BYTES = {
    "postgresql": "SELECT pg_total_relation_size(CAST(quote_ident(:name) AS regclass))",
    "mysql": """SELECT data_length + index_length FROM information_schema.tables
        WHERE table_schema = database() AND table_name = :name""",
    "sqlite": """SELECT sum(pgsize) FROM sqlite_master JOIN dbstat USING (name)
        WHERE tbl_name = :name AND aggregate = TRUE""",
}


@dataclass(frozen=True)
class OutputSize:
    results: int  # that are still kept
    stored: int  # bytes, as are the next two
    a_night: int  # at the size of the latest result
    level: int  # where retention stops the growth, with one result a night


def output_size(
    connection: sa.Connection,
    output: str,
    days_kept: Callable[[str | None], int],
    find_kind: FindKind,
) -> OutputSize:
    """Measure an output. `days_kept` gives a table's days from its retention option, or None."""
    tables = outputs.tables_of(connection, output, find_kind)
    gone = runs.c.status.in_([Status.EXPIRED, Status.ABANDONED])
    results = ledger.results(connection, runs.c.output == output, ~gone)
    stored = a_night = level = 0
    for table in tables.metadata.tables.values():
        name = table.name.removeprefix(f"peakflow_{output}_")
        size = int(
            connection.scalar(sa.text(_BYTES[connection.dialect.name]), {"name": table.name})
        )
        stored += size
        rows = sum(each.row_count for each in results if not tables.absence(each, name))
        if rows and not tables.absence(results[0], name):
            nightly = size * results[0].row_count // rows
            a_night += nightly
            level += nightly * days_kept(tables.schema.retention_options.get(name))
    return OutputSize(len(results), stored, a_night, level)

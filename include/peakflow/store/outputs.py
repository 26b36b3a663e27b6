"""Who owns an output: the pipeline and the source table that first published to it."""

import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.store import ledger_tables
from peakflow.store.files import Summary
from peakflow.store.ids import check_id_kind, upgrade_id_columns
from peakflow.store.ledger_tables import Status, outputs, runs
from peakflow.store.result_tables import ResultTables

# With the longest name built from it, this fits PostgreSQL's 63 bytes.
_LONGEST_OUTPUT = 32


def owner(connection: sa.Connection, output: str) -> sa.Row | None:
    if not ledger_tables.exists(connection):
        return None
    return connection.execute(outputs.select().where(outputs.c.output == output)).first()


def tables_of(connection: sa.Connection, output: str) -> ResultTables:
    if row := owner(connection, output):
        return ResultTables(output, row.dag_id, row.id_kind, connection.dialect)
    names = sa.select(outputs.c.output)
    known: list[str] = list(connection.scalars(names)) if ledger_tables.exists(connection) else []
    raise InputError(f"No output {output!r}. Outputs: {choices(sorted(known))}.")


def check(connection: sa.Connection, output: str, dag_id: str, table: str) -> None:
    """Refuse an output that belongs to another table, or whose names the user has taken."""
    if len(output.encode()) > _LONGEST_OUTPUT or not output.isprintable():
        raise InputError(f"output must be printable and at most {_LONGEST_OUTPUT} bytes long.")
    row = owner(connection, output)
    if (
        row
        and (row.dag_id, row.source_table) != (dag_id, table)
        and _has_results(connection, output)
    ):
        raise InputError(
            f"The output {output!r} holds the {row.dag_id} results of table {row.source_table}. "
            f"Give table {table} views of its own with output=ANOTHER_NAME."
        )
    inspector = sa.inspect(connection)
    taken = {*inspector.get_table_names(), *inspector.get_view_names()}
    taken -= set(tables_of(connection, output).names() if row else ())
    wanted = {n.lower() for n in ResultTables(output, dag_id, "text", connection.dialect).names()}
    if clashes := sorted(name for name in taken if name.lower() in wanted):
        raise InputError(
            f"The output {output!r} would collide with {choices(clashes)} in the database. "
            "Choose another prefix with output=ANOTHER_NAME."
        )


def claim(connection: sa.Connection, output: str, dag_id: str, export: Summary) -> ResultTables:
    """Make the output ready for a result. Call it in an `exclusive` transaction."""
    table, id_kind = export["table"], export["id_kind"]
    check(connection, output, dag_id, table)
    ledger_tables.create(connection)
    row = owner(connection, output)
    if row and _has_results(connection, output):
        check_id_kind(output, row.id_kind, export)
    elif row and (row.dag_id, row.source_table, row.id_kind) != (dag_id, table, id_kind):
        # Whoever came first never published, so the name is free again.
        tables_of(connection, output).drop(connection)
        connection.execute(runs.delete().where(runs.c.output == output))
        connection.execute(outputs.delete().where(outputs.c.output == output))
        row = None
    if row is None:
        connection.execute(
            outputs.insert().values(
                output=output, dag_id=dag_id, source_table=table, id_kind=id_kind, next_cluster_id=1
            )
        )
    tables = tables_of(connection, output)
    tables.create(connection)
    if export.get("trailing_spaces_matter"):
        for each in tables.metadata.tables.values():
            upgrade_id_columns(connection, each)
    return tables


def _has_results(connection: sa.Connection, output: str) -> bool:
    finished = runs.c.status.not_in([Status.WRITING, Status.ABANDONED])
    query = sa.select(runs.c.result_id).where(runs.c.output == output, finished).limit(1)
    return connection.scalar(query) is not None

"""Who owns an output: the pipeline and the source table that first published to it."""

import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.store import ledger_tables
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


def claim(
    connection: sa.Connection, output: str, dag_id: str, table: str, id_kind: str
) -> ResultTables:
    """Make the output ready for a result. Call it in an `exclusive` transaction."""
    check(connection, output, dag_id, table)
    ledger_tables.create(connection)
    row = owner(connection, output)
    if row and (row.dag_id, row.source_table, row.id_kind) != (dag_id, table, id_kind):
        if _has_results(connection, output):
            raise InputError(
                f"The output {output!r} holds {row.id_kind} ids, and table {table} now has "
                f"{id_kind} ids. Publish them with output=ANOTHER_NAME."
            )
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
    return tables


def _has_results(connection: sa.Connection, output: str) -> bool:
    finished = runs.c.status.not_in([Status.WRITING, Status.ABANDONED])
    query = sa.select(runs.c.result_id).where(runs.c.output == output, finished).limit(1)
    return connection.scalar(query) is not None

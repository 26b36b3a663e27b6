"""The owners of outputs. An output belongs to the pipeline and table that first published to it."""

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.errors import InputError, choices
from peakflow.results import ledger_tables
from peakflow.results.ledger_tables import SCHEMA_VERSION, Status, outputs, runs
from peakflow.results.tables import FindKind, ResultTables
from peakflow.store.ids import check_id_kind, upgrade_id_columns
from peakflow.summaries import ExportSummary

# With the longest name built from it, this fits PostgreSQL's 63 bytes.
_LONGEST_OUTPUT = 32


def names(connection: sa.Connection) -> list[str]:
    if not ledger_tables.exists(connection):
        return []
    return sorted(connection.scalars(sa.select(outputs.c.output)))


def owner(connection: sa.Connection, output: str) -> sa.Row | None:
    if not ledger_tables.exists(connection):
        return None
    return connection.execute(outputs.select().where(outputs.c.output == output)).first()


def tables_of(connection: sa.Connection, output: str, find_kind: FindKind) -> ResultTables:
    if row := owner(connection, output):
        return ResultTables(output, find_kind(row.pipeline), row.id_kind, connection.dialect)
    raise InputError(f"No output {output!r}. Outputs: {choices(names(connection))}.")


def has_results(connection: sa.Connection, output: str) -> bool:
    """Return whether any result was ever published to the output."""
    finished = runs.c.status.not_in([Status.WRITING, Status.ABANDONED])
    query = sa.select(runs.c.result_id).where(runs.c.output == output, finished).limit(1)
    return ledger_tables.exists(connection) and connection.scalar(query) is not None


def check(connection: sa.Connection, request: Request, table: str, find_kind: FindKind) -> None:
    """Refuse an output that belongs to another table, or whose names the user has taken."""
    output = request.settings.output
    if len(output.encode()) > _LONGEST_OUTPUT or not output.isprintable():
        raise InputError(f"output must be printable and at most {_LONGEST_OUTPUT} bytes long.")
    row = owner(connection, output)
    if row and has_results(connection, output):
        _check_owner(row, request, table)
    inspector = sa.inspect(connection)
    taken = {*inspector.get_table_names(), *inspector.get_view_names()}
    taken -= set(tables_of(connection, output, find_kind).names() if row else ())
    tables = ResultTables(output, find_kind(request.pipeline), "text", connection.dialect)
    wanted = {name.lower() for name in tables.names()}
    if clashes := sorted(name for name in taken if name.lower() in wanted):
        raise InputError(
            f"The output {output!r} would collide with {choices(clashes)} in the database. "
            "Choose another prefix with output=ANOTHER_NAME."
        )


def _check_owner(row: sa.Row, request: Request, table: str) -> None:
    if (row.pipeline, row.source_table) != (request.pipeline, table):
        raise InputError(
            f"The output {row.output!r} holds the {row.pipeline} results of table "
            f"{row.source_table}. Give table {table} views of its own with output=ANOTHER_NAME."
        )
    if row.source_conn_id != request.source_conn_id:
        raise InputError(
            f"The output {row.output!r} holds the results of table {table} of the connection "
            f"{row.source_conn_id!r}. Give {request.source_conn_id!r} views of its own with "
            "output=ANOTHER_NAME. If both name one database, change the output's source_conn_id "
            "in the table peakflow_outputs."
        )


def bring_up_to_date(connection: sa.Connection, tables: ResultTables) -> None:
    """Create an output's tables and views, or upgrade those of an earlier release."""
    mine = outputs.c.output == tables.output
    version = connection.scalar(sa.select(outputs.c.schema_version).where(mine))
    tables.create(connection, redefine_views=version != SCHEMA_VERSION)
    connection.execute(outputs.update().where(mine).values(schema_version=SCHEMA_VERSION))


def claim(
    connection: sa.Connection, request: Request, export: ExportSummary, find_kind: FindKind
) -> ResultTables:
    """Make the output ready for a result. Call it in an `exclusive` transaction."""
    check(connection, request, export.table, find_kind)
    ledger_tables.create(connection)
    output = request.settings.output
    claimant = {
        "pipeline": request.pipeline,
        "source_conn_id": request.source_conn_id,
        "source_table": export.table,
        "id_kind": export.id_kind,
    }
    row = owner(connection, output)
    if row and has_results(connection, output):
        check_id_kind(output, row.id_kind, export)
    elif row and any(getattr(row, name) != value for name, value in claimant.items()):
        # The earlier owner never published, so the output's name is free again.
        tables_of(connection, output, find_kind).drop(connection)
        for table in (runs, ledger_tables.pinned_names, ledger_tables.hidden_ids, outputs):
            connection.execute(table.delete().where(table.c.output == output))
        row = None
    if row is None:
        connection.execute(outputs.insert().values(output=output, next_cluster_id=1, **claimant))
    tables = tables_of(connection, output, find_kind)
    bring_up_to_date(connection, tables)
    if export.trailing_spaces_matter:
        for table in tables.metadata.tables.values():
            upgrade_id_columns(connection, table)
    return tables

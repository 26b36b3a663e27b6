"""Opening a results database, and upgrading one that an earlier release wrote.

Every step first checks whether it is needed. MySQL commits each change of a table by itself, so an
upgrade that was cut short must be able to run again.
"""

import logging

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.results import ledger_tables, outputs
from peakflow.results.ledger_tables import SCHEMA_VERSION, versions
from peakflow.results.tables import FindKind
from peakflow.store import ddl
from peakflow.store.database import connect, exclusive

log = logging.getLogger("peakflow")


def open_results(url: str, find_kind: FindKind) -> sa.Engine:
    """Connect to the results database, and upgrade its tables to this release's schema."""
    engine = connect(url)
    with engine.connect() as connection:
        is_old = _is_old(connection)
    if is_old:
        with exclusive(engine) as connection:
            if _is_old(connection):  # another process may have upgraded it meanwhile
                _upgrade(connection, find_kind)
    return engine


def _is_old(connection: sa.Connection) -> bool:
    return ledger_tables.version_of(connection) not in (None, SCHEMA_VERSION)


def _upgrade(connection: sa.Connection, find_kind: FindKind) -> None:
    log.info("Upgrading the result tables to schema version %s.", SCHEMA_VERSION)
    if "dag_id" in ddl.column_names(connection, ledger_tables.outputs.name):
        # In schema 1, each pipeline was one DAG of that name.
        connection.exec_driver_sql("ALTER TABLE peakflow_outputs RENAME COLUMN dag_id TO pipeline")
    ddl.extend_tables(connection, ledger_tables.metadata)
    for output in outputs.names(connection):
        try:
            tables = outputs.tables_of(connection, output, find_kind)
        # Its pipeline is not installed here, and upgrades it on publishing.
        except InputError as error:
            log.warning("%s", error)
        else:
            outputs.bring_up_to_date(connection, tables)
    connection.execute(versions.update().values(version=SCHEMA_VERSION))

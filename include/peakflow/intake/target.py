"""Writing the table, so that a load that fails leaves the database as it was."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import sqlalchemy as sa

from peakflow.errors import InputError, choices
from peakflow.intake.reading import MAX_COLUMNS
from peakflow.intake.sql_types import sql_rows, sql_table
from peakflow.store.bulk import insert_rows
from peakflow.store.database import exclusive

Batches = Iterable[pa.RecordBatch]

_LONGEST_NAME = 63  # bytes; PostgreSQL silently cuts a longer one
_VIEWS_ON_TABLE = sa.text("""
    SELECT DISTINCT rule.ev_class::regclass::text
    FROM pg_depend JOIN pg_rewrite AS rule ON rule.oid = objid
    WHERE classid = 'pg_rewrite'::regclass AND refobjid = to_regclass(quote_ident(:name))
""")


def existing_table(connection: sa.Connection, name: str, replace: bool) -> str | None:
    """Return the table that a load into `name` would replace, if any. Raise if it may not."""
    if name != name.strip() or not 0 < len(name.encode()) <= _LONGEST_NAME:
        raise InputError(f"A table's name takes 1 to {_LONGEST_NAME} bytes, without padding.")
    if name.lower().startswith("peakflow_"):
        raise InputError("Names that begin with peakflow_ are peakflow's own. Choose another.")
    inspector = sa.inspect(connection)
    if name.lower() in map(str.lower, inspector.get_view_names()):
        raise InputError(f"{name!r} is a view, which a load never replaces. Choose another name.")
    alike = [table for table in inspector.get_table_names() if table.lower() == name.lower()]
    if not alike:
        return None
    name = name if name in alike else alike[0]
    if not replace:
        raise InputError(f"Table {name!r} exists. Pass --replace, or choose another name.")
    referring = [
        table
        for (_, table), keys in inspector.get_multi_foreign_keys().items()
        if table != name and any(key["referred_table"].lower() == name.lower() for key in keys)
    ]
    if referring:
        raise InputError(
            f"Table {name!r} can't be replaced: foreign keys of {choices(referring)} refer to it. "
            "Load under another name."
        )
    return name


def check_names(names: list[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{len(names):,} columns are more than the {MAX_COLUMNS:,} allowed.")
    counts = Counter(name.lower() for name in names)
    if repeated := [name for name in names if counts[name.lower()] > 1]:
        raise InputError(
            f"Columns share a name: {choices(repeated)}. Rename them in the file, or with "
            "--header-line and --columns."
        )
    if "" in counts:
        raise InputError("A column has an empty name. Name it in the file.")


def write_table(
    engine: sa.Engine, name: str, schema: pa.Schema, batches: Batches, replace: bool
) -> str:
    """Make or replace the table, whole or not at all. Return its name in the database."""
    check_names(schema.names)
    too_long = [column for column in schema.names if len(column.encode()) > _LONGEST_NAME]
    if too_long and engine.dialect.name != "sqlite":
        raise InputError(f"Column names over {_LONGEST_NAME} bytes: {choices(too_long)}.")
    write = {"sqlite": _write_sqlite, "postgresql": _write_postgresql}.get(
        engine.dialect.name, _write_mysql
    )
    # SQLite has one writer, and its driver begins no transaction for a DROP by itself.
    transaction = exclusive(engine) if engine.dialect.name == "sqlite" else engine.begin()
    try:
        with transaction as connection:
            old = existing_table(connection, name, replace)
            write(connection, sql_table(old or name, schema), batches, old is not None)
    except (sa.exc.DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        cause = str(getattr(error, "orig", error)).strip()
        raise InputError(f"The database refused {name!r}, and is as it was: {cause}") from None
    return old or name


def _write_sqlite(
    connection: sa.Connection, table: sa.Table, batches: Batches, exists: bool
) -> None:
    with _checking_views(connection, table):
        if exists:
            table.drop(connection)
        table.create(connection)
    _fill(connection, table, batches)


def _write_postgresql(
    connection: sa.Connection, table: sa.Table, batches: Batches, exists: bool
) -> None:
    if views := connection.scalars(_VIEWS_ON_TABLE, {"name": table.name}).all():
        _refill(connection, table, batches, views)
        return
    stage = _staging_table(table)  # so that readers wait only for the swap
    stage.create(connection)
    _fill(connection, stage, batches)
    if exists:
        table.drop(connection)
    quoted = connection.dialect.identifier_preparer.format_table
    connection.exec_driver_sql(f"ALTER TABLE {quoted(stage)} RENAME TO {quoted(table)}")


def _refill(
    connection: sa.Connection, table: sa.Table, batches: Batches, views: Iterable[str]
) -> None:
    """Replace the rows in place, because PostgreSQL can't drop a table that has views."""
    old = {c["name"]: c["type"] for c in sa.inspect(connection).get_columns(table.name)}
    changed = set(old) ^ set(table.c.keys()) or {
        column.name for column in table.c if not _can_hold(old[column.name], column.type)
    }
    if changed:
        raise InputError(
            f"Table {table.name!r} has views ({choices(views)}), so its columns must keep their "
            f"names and types. These differ: {choices(sorted(changed))}. Drop the views first, "
            "or load under another name."
        )
    quoted = connection.dialect.identifier_preparer.format_table(table)
    connection.exec_driver_sql(f"LOCK TABLE {quoted} IN EXCLUSIVE MODE")  # readers go on
    connection.execute(table.delete())
    _fill(connection, table, batches)


def _can_hold(old: sa.types.TypeEngine, new: sa.types.TypeEngine) -> bool:
    widens = isinstance(new, sa.Integer) and isinstance(old, sa.Numeric | sa.Double | sa.String)
    return widens or old.python_type is new.python_type


def _write_mysql(
    connection: sa.Connection, table: sa.Table, batches: Batches, exists: bool
) -> None:
    """Swap in a staging table by one RENAME, since MySQL commits each CREATE and DROP."""
    stage, spare = _staging_table(table), _staging_table(table)
    quoted = connection.dialect.identifier_preparer.format_table
    ours, staged, aside = quoted(table), quoted(stage), quoted(spare)
    swap = f"RENAME TABLE {ours} TO {aside}, {staged} TO {ours}, {aside} TO {staged}"
    stage.create(connection)
    try:
        _fill(connection, stage, batches)
        if not exists:
            connection.exec_driver_sql(f"RENAME TABLE {staged} TO {ours}")
            return
        try:
            with _checking_views(connection, table):
                connection.exec_driver_sql(swap)
        except InputError:
            connection.exec_driver_sql(swap)
            raise
    except BaseException:
        connection.invalidate()  # it may be in mid-statement, and holds a lock on the stage
        raise
    finally:
        with connection.engine.begin() as fresh:
            fresh.execute(sa.schema.DropTable(stage, if_exists=True))


def _staging_table(table: sa.Table) -> sa.Table:
    return table.to_metadata(sa.MetaData(), name=f"peakflow_load_{uuid.uuid4().hex[:12]}")


def _fill(connection: sa.Connection, table: sa.Table, batches: Batches) -> None:
    for batch in batches:
        insert_rows(connection, table, sql_rows(batch))


@contextmanager
def _checking_views(connection: sa.Connection, table: sa.Table) -> Iterator[None]:
    """Raise if a view that works now does not work afterwards."""
    working = [view for view in sa.inspect(connection).get_view_names() if _works(connection, view)]
    yield
    if broken := [view for view in working if not _works(connection, view)]:
        raise InputError(
            f"Table {table.name!r} is as it was: the views {choices(broken)} need a column that "
            "the new rows lack. Drop or change the views first, or load under another name."
        )


def _works(connection: sa.Connection, view: str) -> bool:
    quoted = connection.dialect.identifier_preparer.quote_identifier(view)
    try:
        connection.exec_driver_sql(f"SELECT * FROM {quoted} LIMIT 0").close()
    except sa.exc.DBAPIError:
        return False
    return True

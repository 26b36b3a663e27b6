"""Reading a PostgreSQL table through ADBC, which turns the output of `COPY` into Arrow."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from peakflow.sources.database_table import EXPORT_SETTINGS, Source, ended_by_standby, stream_rows
from peakflow.sources.fields import Field, as_batches, schema_of
from peakflow.sources.period import Period
from peakflow.store.column_types import ColumnType
from peakflow.store.database import CONNECT_TIMEOUT

# The server spells these as text just as the driver would.
_TEXTS = ("text", "varchar", "bpchar", "citext", "uuid", "numeric")


def read(
    engine: sa.Engine,
    source: Source,
    columns: Sequence[str],
    period: Period | None,
    fields: Sequence[Field],
) -> Iterator[pa.RecordBatch]:
    """Yield the table's rows. `source.compares` must be true for the period."""
    from psycopg import ClientCursor

    query = source.query(columns, period)
    declared = [source.declared[each] for each in columns]
    with engine.connect() as connection:
        driver: Any = connection.connection.driver_connection
        # ADBC's own copy of libpq is built without Kerberos.
        if driver.pgconn.used_gssapi or not all(map(_needs_no_python, fields, declared)):
            yield from as_batches(stream_rows(connection, query), fields)
            return
        values = map(_as_exported, query.selected_columns, fields, declared)
        compiled = query.with_only_columns(*values).compile(connection)
        select = ClientCursor(driver).mogrify(str(compiled), compiled.params)
        on_standby = connection.scalar(sa.select(sa.func.pg_is_in_recovery()))
        host = driver.info.host  # without one, ADBC would look for the socket in another folder
    schema = schema_of(fields)
    try:
        for batch in _fetch(engine, host, [*EXPORT_SETTINGS, select]):
            yield batch.rename_columns(schema.names).cast(schema)
    except OSError as error:  # as Arrow reports a query that was cut short
        if on_standby:
            raise ended_by_standby(error) from None
        raise


def _needs_no_python(field: Field, declared: ColumnType) -> bool:
    is_spelled_alike = declared.name in _TEXTS or declared.kind not in ("text", "number", "binary")
    return field.takes_as_it_is(declared.kind) and is_spelled_alike


def _as_exported(value: Any, field: Field, declared: ColumnType) -> sa.ColumnElement[Any]:
    """Cast a value on the server to the type that it is exported as."""
    if field.type == pa.string() or declared.name == "float4":
        value = sa.cast(value, sa.Text())  # widened directly, a real's 0.1 would be 0.10000000149
    return (sa.cast(value, sa.Double()) if field.kind == "float" else value).label(None)


def _fetch(engine: sa.Engine, host: str, statements: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Run the statements in one transaction, and yield the last one's rows."""
    from adbc_driver_postgresql import dbapi
    from psycopg.conninfo import make_conninfo

    _, options = engine.dialect.create_connect_args(engine.url)
    options = {"host": host, "connect_timeout": CONNECT_TIMEOUT, **options}
    options["client_encoding"] = "utf8"
    options.pop("context", None)  # psycopg's own; all the others are libpq's
    with dbapi.connect(make_conninfo(**options)) as connection, connection.cursor() as cursor:

        def batches() -> Iterator[pa.RecordBatch]:
            for statement in statements:
                cursor.execute(statement)
            yield from cursor.fetch_record_batch()

        yield from _read_ahead(batches(), cursor.adbc_cancel)


def _read_ahead(
    batches: Iterator[pa.RecordBatch], cancel: Callable[[], None]
) -> Iterator[pa.RecordBatch]:
    """Fetch each batch in another thread, and cancel the query if the caller stops early.

    Python handles no signal while its main thread is inside ADBC. Without this, Airflow could not
    stop a task whose query waits for a lock.
    """
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        try:
            while (batch := coming.result()) is not None:
                coming = pool.submit(next, batches, None)
                yield batch
        finally:
            while not coming.done():  # a request that arrives before the query cancels nothing
                cancel()
                wait([coming], timeout=1)

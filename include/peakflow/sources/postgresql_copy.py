"""Reading a PostgreSQL table through ADBC, with several readers that share one snapshot."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from peakflow.sources.database_table import EXPORT_SETTINGS, Source, ended_by_standby, stream_rows
from peakflow.sources.fields import Field, as_batches, schema_of
from peakflow.sources.period import Period
from peakflow.store.column_types import ColumnType
from peakflow.store.database import CONNECT_TIMEOUT

_PAGES_A_READER = 2_000  # 16 MB; a smaller share is read before another task has started
_FIRST_WITH_PAGE_SCANS = (14,)  # before it, each reader would scan the whole table
# The server spells these as text just as the driver would.
_TEXTS = ("text", "varchar", "bpchar", "citext", "uuid", "numeric")

# The table and all its partitions and heirs, with their pages. It is NULL for one that is not
# stored here, and if the login may not read the columns `ctid` and `tableoid`.
_PAGES = sa.text("""
    WITH RECURSIVE tree (root, member) AS (
        SELECT id, CAST(id AS oid)
        FROM CAST(concat_ws('.', quote_ident(:schema), quote_ident(:table)) AS regclass) AS id
        UNION
        SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = member
    )
    SELECT oid, CASE WHEN relkind IN ('r', 'p', 'm') AND has_table_privilege(root, 'SELECT')
        THEN pg_relation_size(oid) / CAST(current_setting('block_size') AS int) END
    FROM tree JOIN pg_class ON oid = member
""")


@dataclass(frozen=True)
class Share:
    """What one reader reads: some pages of the table in a snapshot, or else all of it."""

    snapshot: str | None = None
    tables: tuple[int, ...] = ()  # the table's and its partitions' oids, as of the snapshot
    first_page: int = 0
    end_page: int | None = None

    def restrict(self, query: sa.Select[Any]) -> sa.Select[Any]:
        if self.snapshot:
            # The planner ignores the snapshot, and would take in a partition attached since.
            tables = ", ".join(map(str, self.tables))
            query = query.where(sa.text(f"ctid >= '({self.first_page},0)'"))
            query = query.where(sa.text(f"tableoid IN ({tables})"))
        if self.end_page is not None:
            query = query.where(sa.text(f"ctid < '({self.end_page},0)'"))
        return query

    @property
    def opening(self) -> list[str]:
        """The statements that a reader's transaction begins with."""
        if not self.snapshot:
            return []
        return [
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            f"SET TRANSACTION SNAPSHOT '{self.snapshot}'",
            # Whoever waits to alter the table stands between the holder's lock and ours.
            "SET LOCAL lock_timeout = '10s'",
        ]

    @contextmanager
    def connect(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        with engine.connect() as connection:
            for statement in self.opening:
                connection.exec_driver_sql(statement)
            yield connection


@contextmanager
def shared_snapshot(
    engine: sa.Engine, source: Source, most_readers: Callable[[], int]
) -> Iterator[list[Share]]:
    """Shares that together hold each row once, as it was at one moment. They last until exit."""
    with engine.connect() as holder:
        shares = _shares(holder, source, most_readers)
        if shares and _all_can_connect(engine, shares):
            yield shares
            return
    yield [Share()]


def _shares(holder: sa.Connection, source: Source, most_readers: Callable[[], int]) -> list[Share]:
    if (holder.dialect.server_version_info or ()) < _FIRST_WITH_PAGE_SCANS:
        return []
    tables = _pages_by_table(holder, source)
    pages = 0 if None in tables.values() else max(tables.values())
    wanted = pages // _PAGES_A_READER
    readers = min(wanted, most_readers()) if wanted > 1 else wanted
    if readers < 2:
        return []
    holder.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    # The lock comes first: to a snapshot from before a TRUNCATE, the table looks empty.
    holder.execute(source.select(sa.literal(1)).limit(1))
    snapshot = holder.scalar(sa.select(sa.func.pg_export_snapshot()))
    if _pages_by_table(holder, source).keys() != tables.keys():
        return []  # the snapshot may or may not hold the partition that came or went
    starts = [pages * reader // readers for reader in range(readers)]
    return [
        Share(snapshot, (*tables,), first or 0, end) for first, end in pairwise([*starts, None])
    ]


def _pages_by_table(holder: sa.Connection, source: Source) -> dict[int, Any]:
    rows = holder.execute(_PAGES, {"schema": source.schema, "table": source.table})
    return dict(rows.all())


def _all_can_connect(engine: sa.Engine, shares: Sequence[Share]) -> bool:
    """A login may have too few connections, and a load balancer may lead to other servers."""
    try:
        with ExitStack() as connections:
            for share in shares:
                connections.enter_context(share.connect(engine))
    except sa.exc.DBAPIError:
        return False
    return True


def read(
    engine: sa.Engine,
    source: Source,
    columns: Sequence[str],
    period: Period | None,
    fields: Sequence[Field],
) -> Iterator[pa.RecordBatch]:
    return read_share(engine, source, columns, period, fields, Share())


def read_share(
    engine: sa.Engine,
    source: Source,
    columns: Sequence[str],
    period: Period | None,
    fields: Sequence[Field],
    share: Share,
) -> Iterator[pa.RecordBatch]:
    """Yield the share's rows. The period must be one that the source `compares`."""
    from psycopg import ClientCursor

    query = share.restrict(source.query(columns, period))
    declared = [source.declared[each] for each in columns]
    with share.connect(engine) as connection:
        driver: Any = connection.connection.driver_connection
        # ADBC's own copy of libpq is built without Kerberos.
        if driver.pgconn.used_gssapi or not all(map(_needs_no_python, fields, declared)):
            yield from as_batches(stream_rows(connection, query), fields)
            return
        values = map(_as_exported, query.selected_columns, fields, declared)
        compiled = query.with_only_columns(*values).compile(connection)
        select = ClientCursor(driver).mogrify(str(compiled), compiled.params)
        on_standby = connection.scalar(sa.select(sa.func.pg_is_in_recovery()))
    schema = schema_of(fields)
    try:
        for batch in _fetch(engine, [*share.opening, *EXPORT_SETTINGS, select]):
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


def _fetch(engine: sa.Engine, statements: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Run the statements in one transaction, and yield the last one's rows."""
    from adbc_driver_postgresql import dbapi
    from psycopg.conninfo import make_conninfo

    _, options = engine.dialect.create_connect_args(engine.url)
    options = {"connect_timeout": CONNECT_TIMEOUT, **options, "client_encoding": "utf8"}
    options.pop("context", None)  # psycopg's own; all the others are libpq's
    with dbapi.connect(make_conninfo(**options)) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        yield from cursor.fetch_record_batch()

"""Reading a PostgreSQL table by COPY, and with several readers that share one snapshot."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from pyarrow import csv

from peakflow.sources.database_table import Source, long_read, stream_rows
from peakflow.sources.fields import Field, as_batches, schema_of
from peakflow.sources.period import Period

_PAGES_A_READER = 2_000  # 16 MB; a smaller share is read before another task has started
_FIRST_WITH_PAGE_SCANS = (14,)  # before it, each reader would scan the whole table
_CHUNK_BYTES = 4 * 2**20  # of text, parsed at once
# Besides these, COPY spells booleans, dates and floats as the driver would read them.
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

    @contextmanager
    def connect(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        with engine.connect() as connection:
            if self.snapshot:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                connection.exec_driver_sql(f"SET TRANSACTION SNAPSHOT '{self.snapshot}'")
                # Whoever waits to alter the table stands between the holder's lock and ours.
                connection.exec_driver_sql("SET LOCAL lock_timeout = '10s'")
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
    holder.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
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
    """The share's rows. The period must be one that the source `compares`."""
    query = share.restrict(source.query(columns, period))
    is_plain = all(
        field.takes_as_it_is(declared.kind)
        and (declared.name in _TEXTS or declared.kind not in ("text", "number", "binary"))
        for field, declared in zip(fields, (source.declared[each] for each in columns), strict=True)
    )
    with share.connect(engine) as connection:
        if not is_plain:
            yield from as_batches(stream_rows(connection, query), fields)
            return
        with long_read(connection), closing(_copy(connection, query)) as chunks:
            for text in chunks:
                yield from _parse(text, schema_of(fields))


def _copy(connection: sa.Connection, query: sa.Select[Any]) -> Generator[bytearray, None, None]:
    """The query's rows as CSV, in chunks that each hold a blank line and then whole rows.

    psycopg's own loop takes several times as long for a row as the server does.
    """
    import psycopg

    driver: Any = connection.connection.driver_connection
    compiled = query.compile(connection)
    select = psycopg.ClientCursor(driver).mogrify(str(compiled), compiled.params)
    outcome = driver.pgconn.exec_(f"COPY ({select}) TO STDOUT (FORMAT csv)".encode())
    if outcome.status == psycopg.pq.ExecStatus.COPY_OUT:
        # The blank line keeps a first value's U+FEFF from being taken for a byte order mark.
        text, next_row = bytearray(b"\n"), driver.pgconn.get_copy_data
        try:
            while (row := next_row(0))[0] > 0:
                text += row[1]
                if len(text) > _CHUNK_BYTES:
                    yield text
                    text = bytearray(b"\n")
        except BaseException:
            connection.invalidate()  # it takes no ROLLBACK in the middle of a COPY
            raise
        yield text
        outcome = driver.pgconn.get_result()
        driver.pgconn.get_result()  # None, which ends the statement
    if outcome.status != psycopg.pq.ExecStatus.COMMAND_OK:
        connection.invalidate()
        raise psycopg.errors.error_from_result(outcome)


def _parse(text: bytearray, schema: pa.Schema) -> list[pa.RecordBatch]:
    if len(text) == 1:
        return []
    names = [f"c{at}" for at in range(len(schema))]
    # An instant arrives in UTC, without its zone.
    types = [pa.timestamp("us") if pa.types.is_timestamp(each) else each for each in schema.types]
    table = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(
            use_threads=False, block_size=len(text) + 1, skip_rows=1, column_names=names
        ),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    return table.rename_columns(schema.names).cast(schema).to_batches()

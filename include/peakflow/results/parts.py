"""Writing one part of a table's rows to the database, exactly once."""

from collections.abc import Iterable

import pyarrow as pa
import sqlalchemy as sa

from peakflow.results.ledger_tables import parts
from peakflow.store.bulk import insert_batch
from peakflow.store.database import allow_long_statements, connect


def write_part(
    url: str,
    table: sa.Table,
    result_id: str,
    name: str,
    part: int,
    batches: Iterable[pa.RecordBatch],
) -> None:
    """Insert a part's rows and its number in one transaction. Skip a part that is already there."""
    with connect(url).connect() as connection:
        allow_long_statements(connection)
        try:
            connection.execute(parts.insert().values(result_id=result_id, name=name, part=part))
        except sa.exc.IntegrityError:
            return
        for batch in batches:
            results = pa.repeat(result_id, len(batch))
            insert_batch(connection, table, batch.add_column(0, "result_id", results))
        connection.commit()

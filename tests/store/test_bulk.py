from datetime import date

import pyarrow as pa
import sqlalchemy as sa

from peakflow.store.bulk import insert_batch
from peakflow.store.database import connect

TEXTS = ["", None, 'say "hi", 用户', "a\n\\.\nb", "\\N", "NULL", " \r\t", "?1 %s :x"]


def test_a_batch_arrives_as_it_is(database_url):
    rows = 1003  # several statements on SQLite, and a rest
    batch = pa.record_batch(
        {
            "id": [2**53 + at for at in range(rows)],
            "100% same": ["it's"] * rows,
            "text": [TEXTS[at % len(TEXTS)] for at in range(rows)],
            "empty": pa.nulls(rows, pa.int32()),
            "share": [None if at == 5 else 1 / (at + 3) for at in range(rows)],
            "day": [date(2026, 1, 1 + at % 2) for at in range(rows)],
        }
    )
    types = sa.BigInteger, sa.Text, sa.Text, sa.Integer, sa.Double, sa.Date
    columns = map(sa.Column, batch.schema.names, types)
    table = sa.Table("rows", sa.MetaData(), *columns, mysql_charset="utf8mb4")
    with connect(database_url).begin() as connection:
        table.create(connection)
        for part in (batch[:0], batch[:1], batch[1:]):
            insert_batch(connection, table, part)
        stored = connection.execute(table.select().order_by(table.c.id)).mappings().all()
    assert stored == batch.to_pylist()

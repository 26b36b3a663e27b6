"""Writing one Spark partition's rows to the database, exactly once."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from peakflow.store.bulk import insert_rows
from peakflow.store.database import connect
from peakflow.store.ledger_tables import parts


def write_part(
    url: str,
    table: sa.Table,
    result_id: str,
    name: str,
    part: int,
    batches: Iterable[Iterable[Sequence[Any]]],
) -> None:
    """The rows commit together with the part's number, which a second attempt finds taken."""
    with connect(url).connect() as connection:
        try:
            connection.execute(parts.insert().values(result_id=result_id, name=name, part=part))
        except sa.exc.IntegrityError:
            return
        for rows in batches:
            insert_rows(connection, table, rows)
        connection.commit()

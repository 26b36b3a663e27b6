"""Reading the source's tables from a database."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from pyspark.sql import DataFrame

from peakflow.core.request import SOURCE_URL
from peakflow.pipeline import plan_export
from peakflow.sources import postgresql_copy
from peakflow.sources.database_table import Batches, Source
from peakflow.sources.export_plan import Extract
from peakflow.sources.fields import Field, as_batches, schema_of
from peakflow.sources.links import Spellings
from peakflow.sources.table import SourceTable
from peakflow.spark.arrow_rows import ArrowRows
from peakflow.spark.database_io import most_connections, read_database
from peakflow.spark.step import Step, log
from peakflow.store import provider
from peakflow.store.database import OWN_DIALECTS, connect

Connect = Callable[[], sa.Engine]


class DatabaseReader:
    def __init__(self, step: Step) -> None:
        self._step = step
        # A provider's hook needs Airflow, which the driver has and the executors lack.
        self._on_driver = SOURCE_URL not in step.secrets
        self._connect: Connect = (
            partial(provider.engine, step.secrets[provider.CONNECTION])
            if self._on_driver
            else partial(connect, step.secrets[SOURCE_URL])
        )
        self.engine = self._connect()
        self.plan = plan_export(self.engine, step.request)

    @contextmanager
    def read(self, extract: Extract, fields: Sequence[Field]) -> Iterator[ArrowRows]:
        """One snapshot of the table. Use the rows once, before exit."""
        source, columns, period = extract.source, extract.columns, extract.period
        assert isinstance(source, Source)
        can_copy = self.engine.dialect.name == "postgresql" and not self._on_driver
        if not can_copy or (period and not source.compares(period)):
            yield self._stream(partial(source.stream, columns=columns, period=period), fields)
            return
        most = partial(most_connections, self._step)  # Spark's first answer takes a second
        with postgresql_copy.shared_snapshot(self.engine, source, most) as shares:
            if len(shares) > 1:
                log.info("%s readers share one snapshot of %s.", len(shares), source.name)
            read = partial(_read_share, self._connect, source, columns, period, fields)
            reads = [partial(read, share) for share in shares]
            yield read_database(self._step, reads, schema_of(fields))

    def spellings(self, links: SourceTable, columns: list[str]) -> DataFrame | None:
        """Each `spelling` that the database takes for another, which has the `same` number."""
        rows = self.plan.rows.source
        assert isinstance(rows, Source) and isinstance(links, Source)
        if self.engine.dialect.name not in OWN_DIALECTS:
            return None
        spellings = Spellings(rows, self.plan.id_column, links, columns)
        fields = [Field("spelling", "text"), Field("same", "integer")]
        return self._stream(spellings.stream, fields).frame().localCheckpoint()

    def _stream(self, stream: Callable[[sa.Engine], Batches], fields: Sequence[Field]) -> ArrowRows:
        read = partial(_read_stream, self._connect, stream, fields)
        return read_database(self._step, [read], schema_of(fields), self._on_driver)


def _read_stream(
    connect: Connect, stream: Callable[[sa.Engine], Batches], fields: Sequence[Field]
) -> Iterator[pa.RecordBatch]:
    return as_batches(stream(connect()), fields)


def _read_share(connect: Connect, *arguments: Any) -> Iterator[pa.RecordBatch]:
    return postgresql_copy.read_share(connect(), *arguments)

"""Reading the source's tables from a database.

Each table is one query, so it is one snapshot. The job's own process streams its rows to the
storage root, so the source's password reaches no executor.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from peakflow.core.request import SOURCE_URL
from peakflow.pipeline import plan_export
from peakflow.rows.arrow_rows import ArrowRows, Batches
from peakflow.sources import postgresql_copy
from peakflow.sources.database_table import Source
from peakflow.sources.export_plan import Extract
from peakflow.sources.fields import Field, as_batches, schema_of
from peakflow.sources.links import Spellings
from peakflow.sources.table import SourceTable
from peakflow.spark.step import Step
from peakflow.store import provider
from peakflow.store.database import OWN_DIALECTS, connect


class DatabaseReader:
    def __init__(self, step: Step) -> None:
        self._url = step.secrets.get(SOURCE_URL)
        self.engine = (
            connect(self._url) if self._url else provider.engine(step.secrets[provider.CONNECTION])
        )
        self.plan = plan_export(self.engine, step.request)

    @contextmanager
    def read(self, extract: Extract, fields: Sequence[Field]) -> Iterator[ArrowRows]:
        """Yield the table's rows. Each use of them runs the query."""
        yield ArrowRows(schema_of(fields), lambda: self._batches(extract, fields))

    def spellings(self, links: SourceTable, columns: list[str]) -> pa.Table | None:
        """Return the texts that the database takes for equal, as `spelling` and `same`."""
        rows = self.plan.rows.source
        assert isinstance(rows, Source) and isinstance(links, Source)
        if self.engine.dialect.name not in OWN_DIALECTS:
            return None
        found = Spellings(rows, self.plan.id_column, links, columns).stream(self.engine)
        fields = [Field("spelling", "text"), Field("same", "integer")]
        return pa.Table.from_batches(as_batches(found, fields), schema_of(fields))

    def _batches(self, extract: Extract, fields: Sequence[Field]) -> Batches:
        source, columns, period = extract.source, extract.columns, extract.period
        assert isinstance(source, Source)
        can_copy = self.engine.dialect.name == "postgresql" and self._url
        if can_copy and (not period or source.compares(period)):
            return postgresql_copy.read(self.engine, source, columns, period, fields)
        return as_batches(source.stream(self.engine, columns=columns, period=period), fields)

"""What a run will copy, checked against the tables that are there."""

from dataclasses import dataclass
from typing import Any

from peakflow.errors import InputError
from peakflow.request import Request
from peakflow.store.links import Links
from peakflow.store.period import Period
from peakflow.store.source import Source
from peakflow.store.table import SourceTable


@dataclass(frozen=True)
class Extract:
    """Some columns of a table."""

    source: SourceTable
    columns: list[str]
    period: Period | None = None


@dataclass(frozen=True)
class ExportPlan:
    rows: Extract
    id_column: str
    links: dict[str, Links]  # by the name that each is exported under

    @classmethod
    def of(cls, engine: Any, request: Request, kind: type[SourceTable] = Source) -> "ExportPlan":
        """Reads few rows, so it is quick enough to run before any job starts."""
        pipeline, settings = request.pipeline, request.settings
        source = kind.find(engine, settings.table)
        key = source.column(settings.id_column)
        needed = pipeline.source_columns(settings) if pipeline.source_columns else None
        wanted = [source.column(name) for name in (source.declared if needed is None else needed)]
        if repeated := [name for name in wanted if wanted.count(name) > 1]:
            raise InputError(
                f"The column {repeated[0]!r} of table {source.name} is named twice. "
                "Name each column once."
            )
        if pipeline.check_source:
            pipeline.check_source(engine, settings, source)
        period = None
        if settings.date_column:
            dated = source.column(settings.date_column)
            period = Period.of(request, "date_column", dated, settings.window_days)
        links = pipeline.links(engine, request, source, key) if pipeline.links else {}
        columns = wanted if key in wanted else [key, *wanted]
        return cls(Extract(source, columns, period), key, links)

"""What a run will copy, checked against the tables that are there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.sources.links import Links
from peakflow.sources.period import Period
from peakflow.sources.table import SourceTable


@dataclass(frozen=True)
class Extract:
    """Some columns of a table."""

    source: SourceTable
    columns: list[str]
    period: Period | None = None

    def count_undated(self, engine: Any) -> int:
        """Count the rows that are left out because they have no date."""
        return self.source.count_undated(engine, self.period) if self.period else 0


@dataclass(frozen=True)
class ExportPlan:
    rows: Extract
    id_column: str
    links: dict[str, Links]  # by the name that each is exported under
    left_out: dict[str, str] = field(default_factory=dict)  # why a column is not copied


def rows_to_export(request: Request, source: SourceTable, needed: Sequence[str] | None) -> Extract:
    """Return the extract of the id and the needed columns, or all, for the request's period."""
    settings = request.settings
    key = source.column(settings.id_column)
    wanted = [source.column(name) for name in (source.declared if needed is None else needed)]
    if repeated := [name for name in wanted if wanted.count(name) > 1]:
        raise InputError(
            f"The column {repeated[0]!r} of table {source.name} is named twice. "
            "Name each column once."
        )
    period = None
    if settings.date_column:
        dated = source.column(settings.date_column)
        period = Period.of(request, "date_column", dated, settings.window_days)
    return Extract(source, wanted if key in wanted else [key, *wanted], period)

"""What a run will copy from the database, checked against the tables that are there."""

from dataclasses import dataclass

import sqlalchemy as sa

from peakflow.errors import InputError
from peakflow.request import Request
from peakflow.store.source import Period, Source


@dataclass(frozen=True)
class Extract:
    """Some columns of a table."""

    source: Source
    columns: list[str]
    period: Period | None = None


@dataclass(frozen=True)
class ExportPlan:
    rows: Extract
    id_column: str
    friendships: Extract | None

    @classmethod
    def of(cls, engine: sa.Engine, request: Request) -> "ExportPlan":
        """Reads no rows, so it is quick enough to run before any job starts."""
        settings = request.settings
        source = Source.find(engine, settings.table)
        key = source.column(settings.id_column)
        # A pipeline copies only what it needs; `db_to_hdfs` copies every column.
        needed = {"friend_groups": settings.feature_columns, "title_topics": [settings.text_column]}
        wanted = [source.column(name) for name in needed.get(request.dag_id, source.declared)]
        if len(set(wanted)) < len(wanted):
            raise InputError(f"feature_columns names a column twice: {', '.join(wanted)}.")
        period = None
        if settings.date_column:
            period = Period.of(request, source.column(settings.date_column))
        friendships = None
        if settings.friends_table:
            pairs = Source.find(engine, settings.friends_table)
            friendships = Extract(pairs, [pairs.column("id"), pairs.column("friend_id")])
        columns = wanted if key in wanted else [key, *wanted]
        return cls(Extract(source, columns, period), key, friendships)

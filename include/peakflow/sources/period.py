"""The days whose rows a run reads."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.store.column_types import ColumnType

# How MySQL and PostgreSQL write "no date". Their dumps carry it into text columns.
_UNDATED = re.compile(r"(0000-\d\d-\d\d|\d{4}-00-\d\d|\d{4}-\d\d-00)\b.*|[-+]?infinity|")


@dataclass(frozen=True)
class Period:
    """The rows dated from `start`, if there is one, up to but not including `end`."""

    setting: str  # the one that names the column
    column: str
    start: datetime | None
    end: datetime
    keeps_undated: bool = False  # whether it also holds the rows that have no date

    @classmethod
    def of(cls, request: Request, setting: str, column: str, days: int | None = None) -> "Period":
        """Return the period that ends with the run's day, and is `days` long if that is given."""
        end = datetime.combine(request.day + timedelta(days=1), time(), ZoneInfo(request.timezone))
        return cls(setting, column, end - timedelta(days=days) if days else None, end)

    def only_undated(self) -> "Period":
        """Return a period that holds no day, and so only the rows that have no date."""
        return replace(self, start=self.end, keeps_undated=True)

    def condition(
        self, column: sa.ColumnElement[Any], declared: ColumnType
    ) -> sa.ColumnElement[bool]:
        within = declared.is_dated(column) & (column < declared.bound(self.end))
        if self.start:
            within &= column >= declared.bound(self.start)
        return within | declared.value(column).is_(None) if self.keeps_undated else within

    def holds(self, value: object) -> bool:
        """Return whether a date stored as text, which SQL cannot compare, is in the period."""
        text = "" if value is None else str(value).strip()
        if _UNDATED.fullmatch(text):
            return self.keeps_undated
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise InputError(
                f"{self.setting} {self.column!r} holds {value!r}, which is not a date such as "
                "2026-01-31 or 2026-01-31 23:59:00."
            ) from None
        moment = moment if moment.tzinfo else moment.replace(tzinfo=self.end.tzinfo)
        return moment < self.end and (self.start is None or moment >= self.start)

"""Which day a run is for, according to its DAG's timetable."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from airflow.sdk import Context
from croniter import croniter

from peakflow.errors import InputError
from peakflow.flow import config

BY_TIMETABLE = ("scheduled", "backfill")
_ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class RunTimes:
    """The dates that Airflow gives a run, from which the run's day is worked out."""

    now: datetime
    timezone: str
    logical_date: datetime | None = None
    interval_end: datetime | None = None  # set only for a scheduled or backfilled run

    @property
    def day(self) -> date:
        """Return the logical date's day, or today. For a long interval, its last whole day."""
        day = self._date(self.logical_date or self.now)
        return max(day, self._date(self.interval_end) - _ONE_DAY) if self.interval_end else day

    def check(self, day: date, rows_are_dated: bool) -> None:
        """Refuse a future day, and a past day if the table's rows have no dates."""
        today = self._date(self.now)
        if day > today:
            raise InputError(
                f"The day {day} is in the future: today is {today} in {self.timezone}."
            )
        if self.is_past(day) and not rows_are_dated:
            raise InputError(
                f"The day {day} is before yesterday, and without date_column today's rows would "
                "be filed as history. Set date_column to the column that dates each row, or set "
                "day to today."
            )

    def is_past(self, day: date) -> bool:
        """Tell whether the day is before yesterday, and so too old for undated rows."""
        # A run that was due at 23:30 is not history yet when it starts after midnight.
        is_due = self.interval_end and day == self.day and self.now < self.interval_end + _ONE_DAY
        return day < self._date(self.now) - _ONE_DAY and not is_due

    def _date(self, moment: datetime) -> date:
        return moment.astimezone(ZoneInfo(self.timezone)).date()


def run_times(context: Context, settings: Any) -> RunTimes:
    dag, dag_run = context["dag"], context["dag_run"]
    timetable = getattr(dag.timetable, "timetable", dag.timetable)  # inside AssetOrTimeSchedule
    zone = _timezone(getattr(timetable, "timezone", dag.timezone))
    # For a manual run, Airflow makes up the last interval that has ended.
    start = dag_run.logical_date
    end = dag_run.data_interval_end if dag_run.run_type in BY_TIMETABLE else None
    if end and end == dag_run.data_interval_start and getattr(settings, "window_days", None):
        # A plain cron has no interval, and its window would end with a day that has just begun.
        start = _due_before(timetable, end.astimezone(ZoneInfo(zone)))
    return RunTimes(datetime.now(UTC), zone, start, end)


def _due_before(timetable: Any, due: datetime) -> datetime:
    if expression := getattr(timetable, "expression", None):
        return croniter(expression, due).get_prev(datetime)
    return due - getattr(timetable, "delta", timedelta(days=1))


def _timezone(zone: Any) -> str:
    """Return the DAG's time zone if that has a name, and else the site's."""
    name = str(getattr(zone, "name", zone))
    return name if name in available_timezones() else config.timezone()

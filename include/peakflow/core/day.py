"""Which day a run is for."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from peakflow.errors import InputError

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

"""Which day a run is for."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from peakflow.errors import InputError
from peakflow.settings import Settings


def day_of(settings: Settings, interval_start: datetime | None, now: datetime, zone: str) -> date:
    """The day to file a result under. `interval_start` is a scheduled or backfilled run's."""
    day = (interval_start or now).astimezone(ZoneInfo(zone)).date()
    day = date.fromisoformat(settings.day) if settings.day else day
    check_day(day, settings, now, zone)
    return day


def check_day(day: date, settings: Settings, now: datetime, zone: str) -> None:
    """Refuse a day that the table's present rows cannot stand for."""
    today = now.astimezone(ZoneInfo(zone)).date()
    if day > today:
        raise InputError(f"The day {day} is in the future: today is {today} in {zone}.")
    if day < today - timedelta(days=1) and not settings.date_column:
        raise InputError(
            f"The day {day} is before yesterday, and without date_column today's rows would be "
            "filed as history. Set date_column to the column that dates each row."
        )

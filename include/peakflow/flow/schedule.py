"""When DAGs run, and which day a run is for."""

from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pendulum
from airflow.sdk import CronDataIntervalTimetable

from peakflow.errors import InputError
from peakflow.flow import site
from peakflow.settings import Settings


def on_demand() -> dict[str, Any]:
    """DAG arguments for a step that people trigger."""
    return {
        "schedule": None,
        "is_paused_upon_creation": False,
        "tags": ["peakflow", "step"],
        "default_args": {
            "owner": "peakflow",
            "retries": int(site.option("retries")),
            "retry_delay": timedelta(seconds=30),
        },
    }


def nightly() -> dict[str, Any]:
    """DAG arguments for a pipeline that runs at midnight, for the day that has just ended."""
    zone = site.timezone()
    return on_demand() | {
        "schedule": CronDataIntervalTimetable("0 0 * * *", timezone=zone),
        "start_date": pendulum.datetime(2000, 1, 1, tz=zone),  # how far back a backfill may go
        "catchup": False,
        "is_paused_upon_creation": True,
        "tags": ["peakflow", "nightly"],
    }


def day_of(settings: Settings, interval_start: datetime | None, now: datetime, zone: str) -> date:
    """The day to file a result under. `interval_start` is a scheduled or backfilled run's."""
    today = now.astimezone(ZoneInfo(zone)).date()
    day = interval_start.astimezone(ZoneInfo(zone)).date() if interval_start else today
    day = date.fromisoformat(settings.day) if settings.day else day
    if day > today:
        raise InputError(f"The day {day} is in the future: today is {today} in {zone}.")
    if day < today - timedelta(days=1) and not settings.date_column:
        raise InputError(
            f"The day {day} is before yesterday, and without date_column today's rows would be "
            "filed as history. Set date_column to the column that dates each row."
        )
    return day

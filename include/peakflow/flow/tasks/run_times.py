"""When a run is, by its DAG's timetable."""

from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from airflow.sdk import Context
from croniter import croniter

from peakflow.core.day import RunTimes
from peakflow.flow import config

BY_TIMETABLE = ("scheduled", "backfill")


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

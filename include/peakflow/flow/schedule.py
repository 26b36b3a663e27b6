"""When DAGs run."""

from datetime import timedelta
from typing import Any

import pendulum
from airflow.sdk import CronDataIntervalTimetable

from peakflow.flow import site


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

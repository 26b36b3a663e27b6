from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest
from airflow.sdk import DAG

from peakflow.flow.tasks.run_times import run_times


@pytest.mark.parametrize(
    ("schedule", "hour", "window_days", "day"),
    [
        ("0 2 * * *", 2, 1, 11),
        ("@daily", 0, 7, 11),
        ("0 2 * * 1", 2, 7, 11),
        (timedelta(days=1), 2, 1, 11),
        ("0 * * * *", 0, 1, 11),
        ("0 * * * *", 14, 1, 12),
        ("0 2 * * *", 2, None, 12),
    ],
)
def test_a_window_in_a_plain_dag_ends_as_in_a_pipelines_own(schedule, hour, window_days, day):
    due = datetime(2026, 1, 12, hour, tzinfo=UTC)  # a Monday
    times = dict.fromkeys(("logical_date", "data_interval_start", "data_interval_end"), due)
    context = {
        "dag": DAG("plain", schedule=schedule),
        "dag_run": SimpleNamespace(run_type="scheduled", **times),
    }
    assert run_times(context, SimpleNamespace(window_days=window_days)).day == date(2026, 1, day)

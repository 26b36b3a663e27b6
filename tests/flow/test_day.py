from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from peakflow.errors import InputError
from peakflow.flow.tasks.run_times import RunTimes

ZONE = "Asia/Shanghai"


def at(day, hour=0, minute=0):
    """A time on Shanghai's clocks, in UTC as Airflow gives it."""
    return datetime(2026, 1, day, hour, minute, tzinfo=ZoneInfo(ZONE)).astimezone(ZoneInfo("UTC"))


@pytest.mark.parametrize(
    ("logical_date", "interval_end", "day"),
    [
        pytest.param(None, None, 11, id="a manual run or an Asset's"),
        pytest.param(at(5, 7), None, 5, id="a manual run with a logical date"),
        pytest.param(at(10), at(11), 10, id="nightly at midnight"),
        pytest.param(at(9, 2), at(10, 2), 9, id="nightly at 02:00"),
        pytest.param(at(10, 13), at(10, 14), 10, id="hourly"),
        pytest.param(at(10, 23), at(11), 10, id="the last hour of a day"),
        pytest.param(at(4, 2), at(11, 2), 10, id="weekly"),
        pytest.param(at(10, 2), at(10, 2), 10, id="a timetable without intervals"),
    ],
)
def test_which_day_a_run_is_for(logical_date, interval_end, day):
    assert RunTimes(at(11, 2, 1), ZONE, logical_date, interval_end).day == date(2026, 1, day)


def test_yesterday_is_not_yet_a_past_day():
    times = RunTimes(at(11, 0, 1), ZONE)
    assert [times.is_past(date(2026, 1, day)) for day in (9, 10, 11)] == [True, False, False]


def test_a_future_day_is_refused():
    with pytest.raises(InputError, match="in the future"):
        RunTimes(at(11, 0, 1), ZONE).check(date(2026, 1, 12), rows_are_dated=True)


def test_history_needs_a_date_column():
    times = RunTimes(at(11, 0, 1), ZONE, logical_date=at(9))
    times.check(times.day, rows_are_dated=True)
    times.check(date(2026, 1, 10), rows_are_dated=False)
    with pytest.raises(InputError, match=r"Set date_column .* or set day"):
        times.check(times.day, rows_are_dated=False)


def test_a_late_evening_run_may_start_after_midnight_but_not_a_day_later():
    interval = at(9, 23, 30), at(10, 23, 30)
    RunTimes(at(11, 0, 15), ZONE, *interval).check(date(2026, 1, 9), rows_are_dated=False)
    with pytest.raises(InputError, match="before yesterday"):
        late = RunTimes(at(11, 0, 15) + timedelta(days=1), ZONE, *interval)
        late.check(date(2026, 1, 9), rows_are_dated=False)

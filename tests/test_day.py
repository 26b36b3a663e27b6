from datetime import UTC, date, datetime

import pytest

from peakflow.day import day_of
from peakflow.errors import InputError
from peakflow.settings import Settings

NOW = datetime(2026, 1, 10, 16, 1, tzinfo=UTC)  # 00:01 on the 11th in Shanghai


def day(interval_start=None, **settings):
    return day_of(Settings(**settings), interval_start, NOW, "Asia/Shanghai")


def test_a_manual_run_is_for_today_in_the_sites_zone():
    assert day() == date(2026, 1, 11)


def test_a_scheduled_run_is_for_its_intervals_first_day():
    assert day(datetime(2026, 1, 9, 16, tzinfo=UTC)) == date(2026, 1, 10)


def test_a_future_day_is_refused():
    with pytest.raises(InputError, match="in the future"):
        day(day="2026-01-12")


def test_history_needs_a_date_column():
    assert day(day="2026-01-09", date_column="at") == date(2026, 1, 9)
    with pytest.raises(InputError, match="Set date_column"):
        day(day="2026-01-09")

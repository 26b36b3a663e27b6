"""Parsing dates and times as people write them, a whole array of text at a time."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from peakflow.intake.numbers import all_match, matching

ORDERS = ("day-first", "month-first", "year-first")
ORDER_MATTERS = r"^\D*\d\d?\D"  # a date that does not begin with a four-digit year

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_PART = rf"(\d{{1,4}}|{_MONTH})(?:st|nd|rd|th)?"
_GAP = r"(?:[-/.年月,] ?| |\., )"
_DATE = re.compile(
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}{_GAP}{_PART}{_GAP}{_PART}日?"
    r"(?:(?:T|,? +)?(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)?"
    r" ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_ISO = r"^[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?)?$"
_DIGITS = r"^((?:19|20)\d\d)(\d\d)(\d\d)$"
_SERIAL = r"^[2-7]\d{4}(\.\d*)?$"  # 1954 to 2119; other numbers are unlikely to be days
_SERIAL_ZERO = datetime(1899, 12, 30)  # Excel's day 0
# POSIX and spreadsheets agree that the year 69 is 1969. They disagree about lower years.
_FIRST_AGREED_YEAR = "1969"


def standardize(cells: pa.Array, order: str, short_years: str | None = None) -> pa.Array:
    """Rewrite each date in ISO 8601, given the order of 01/02/2024. Anything else becomes NULL.

    A year of two digits is this year or an earlier one, unless `short_years` is `2000s`.
    """
    if all_match(cells, _ISO):
        with suppress(pa.ArrowInvalid):
            cells.cast(pa.timestamp("us"))  # fails on a day that does not exist
            return pc.replace_substring(cells, "T", " ")
    coded = matching(cells, _DATE.pattern).dictionary_encode()
    last_year = 2099 if short_years == "2000s" else date.today().year
    distinct = [_iso(text, order, last_year) for text in coded.dictionary.to_pylist()]
    return pa.array(distinct, pa.string()).take(coded.indices)


def have_doubtful_century(cells: pa.Array, standardized: pa.Array) -> pa.Array:
    """Mark the dates whose year of two digits may as well lie in the future, as in 3/22/58."""
    is_written_out = pc.match_substring_regex(cells, r"(^|\D)[01]\d{3}(\D|$)")
    return pc.and_not(pc.less(standardized, _FIRST_AGREED_YEAR), is_written_out)


def from_serial(numbers: pa.Array) -> pa.Array:
    """Rewrite a spreadsheet's day numbers in ISO 8601. Anything else becomes NULL."""
    days = matching(numbers, _SERIAL).cast(pa.float64()).to_pylist()
    moments = (day and str(_SERIAL_ZERO + timedelta(seconds=round(day * 86400))) for day in days)
    return pc.replace_substring(pa.array(moments, pa.string()), " 00:00:00", "")


def from_digits(cells: pa.Array) -> pa.Array:
    """Rewrite 20240131 in ISO 8601. Anything else becomes NULL."""
    dashed = pc.replace_substring_regex(matching(cells, _DIGITS), _DIGITS, r"\1-\2-\3")
    return standardize(dashed, "year-first")


def _iso(text: str, order: str, last_year: int) -> str | None:
    if not (found := _DATE.match(text)):
        return None
    first, second, third, hour, minute, seconds, fraction, half, zone = found.groups()
    try:
        day = _day(first, second, third, order, last_year, slashes="/" in text)
        if hour is None:
            return str(day)
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        offset = "Z" if zone and zone.isalpha() else zone or ""
        clock = f"{hours:02}:{minute}:{seconds or '00'}.{fraction or 0}{offset}"
        return str(datetime.fromisoformat(f"{day}T{clock}"))
    except ValueError:
        return None


def _day(first: str, second: str, third: str, order: str, last_year: int, slashes: bool) -> date:
    if len(first) == 4 and first.isdigit():
        order = "year-first"
    elif first.isalpha():
        order = "month-first"
    elif second.isalpha():
        order = "day-first"
    elif len(third) != 4 and not slashes:
        raise ValueError("1.2.10 is more likely a version than a date")
    year, month, day = {
        "day-first": (third, second, first),
        "month-first": (third, first, second),
        "year-first": (first, second, third),
    }[order]
    if len(year) not in (2, 4) or len(day) > 2:
        raise ValueError("no year, or two")
    whole_year = int(year) if len(year) == 4 else last_year - (last_year - int(year)) % 100
    number = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
    return date(whole_year, number, int(day))

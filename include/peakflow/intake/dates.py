"""Dates and times, as people spell them. Each public function takes a whole array of text."""

import re
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from peakflow.intake.numbers import every

ORDERS = ("day-first", "month-first", "year-first")
OPEN_ORDER = r"^\D*\d\d?\D"  # what does not begin with a whole year may depend on the order

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_PART = rf"(\d{{1,4}}|{_MONTH})(?:st|nd|rd|th)?"
_GAP = r"(?:[-/.年月,] ?| |\., )"
_SPELLING = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}{_GAP}{_PART}{_GAP}{_PART}日?"
    r"(?:(?:T|,? +)?(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)?"
    r" ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_DATE = re.compile(_SPELLING)
_ISO = r"^[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?)?$"
_DIGITS = r"^((?:19|20)\d\d)(\d\d)(\d\d)$"
_SERIAL_ZERO = datetime(1899, 12, 30)


def iso(cells: pa.Array, order: str) -> pa.Array:
    """Each date as ISO 8601 text; NULL for what is not a date. `order` is that of 01/02/2024."""
    if _all_iso(cells):
        return pc.replace_substring(cells, "T", " ")
    coded = pc.if_else(pc.match_substring_regex(cells, _SPELLING), cells, None).dictionary_encode()
    spelled = [_iso(text, order) for text in coded.dictionary.to_pylist()]
    return pa.array(spelled, pa.string()).take(coded.indices)


def from_serial(days: pa.Array) -> pa.Array:
    """A spreadsheet's day numbers, as ISO 8601 text."""
    moments = (
        day and str(_SERIAL_ZERO + timedelta(seconds=round(day * 86400))).removesuffix(" 00:00:00")
        for day in days.to_pylist()
    )
    return pa.array(moments, pa.string())


def from_digits(cells: pa.Array) -> pa.Array:
    """20240131 as ISO 8601 text; NULL for anything else."""
    cells = pc.if_else(pc.match_substring_regex(cells, _DIGITS), cells, None)
    return iso(pc.replace_substring_regex(cells, _DIGITS, r"\1-\2-\3"), "year-first")


def _all_iso(cells: pa.Array) -> bool:
    if not every(pc.match_substring_regex(cells, _ISO)):
        return False
    try:
        cells.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return False
    return True


def _iso(text: str, order: str) -> str | None:
    if not (found := _DATE.match(text)):
        return None
    first, second, third, hour, minute, seconds, fraction, half, zone = found.groups()
    try:
        day = _day(first, second, third, order, slashes="/" in text)
        if hour is None:
            return str(day)
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        offset = "Z" if zone and zone.isalpha() else zone or ""
        clock = f"{hours:02}:{minute}:{seconds or '00'}.{fraction or 0}{offset}"
        return str(datetime.fromisoformat(f"{day}T{clock}"))
    except ValueError:
        return None


def _day(first: str, second: str, third: str, order: str, slashes: bool) -> date:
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
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # as POSIX has it
    number = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
    return date(century + int(year), number, int(day))

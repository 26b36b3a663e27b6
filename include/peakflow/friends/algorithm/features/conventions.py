"""Infer what a column means from its name, or from how its values are written."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from peakflow.core.names import fold

# These patterns match a date, a list, and one item of a list.
DATE_PATTERN = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T].*)?$"
DAY_NUMBER_PATTERN = r"^([0-9]{4})([0-9]{2})([0-9]{2})$"
LIST_PATTERN = r"^(\[.*\]|\{[^:]*\})$"
TAG_PATTERN = r"""[^,\[\]{}"'\s](?:[^,\[\]{}"]*[^,\[\]{}"'\s])?"""

# A name is judged by its last noun, except after "of": `lines_of_code` is a count, not a code.
_CODE_NAME = re.compile(r"((?<!of)code|zip|zip5|postal|plz|邮编)$")
_IDENTIFIER_NAME = re.compile(
    r"(phone(no|num)?|fax|msisdn|ssn|number|手机|电话|号|号码"
    r"|^(mobile|cell|tel|contact|account|acct|card)(no|num)?)[0-9]?$"
)
# What pandas, `peakflow load` and spreadsheets call a column of row numbers.
_ROW_NUMBER_NAME = re.compile(
    r"(unnamed:?0(\.[0-9])?|column1|index|(index)?level0|row(num|number)?|)"
)
_LONGITUDE_NAME = re.compile(r"(?i:longitude|经度|(^|[\s_-])(lon|lng)$|^long$)|[a-z](Lon|Lng)$")
# The least number with as many digits as a phone number.
_LEAST_IDENTIFIER = 1_000_000
_BAND = re.compile(r"([0-9]+) ?(\+|[-–] ?[0-9]+)")
_LADDERS = [
    "none verylow low medium mid high veryhigh",
    "bronze silver gold platinum diamond",
    "xs s m l xl xxl",
    "small medium large",
    "verypoor poor fair average good verygood excellent",
    "never rarely sometimes often always",
    "stronglydisagree disagree neutral agree stronglyagree",
]


def count_day_numbers(numbers: np.ndarray) -> int:
    """Count the numbers of the form 20251231."""
    near = numbers[(numbers >= 19000101) & (numbers <= 21001231)]
    whole, rows = np.unique(near[near % 1 == 0].astype(int), return_counts=True)
    return int(rows @ pd.to_datetime(whole.astype(str), format="%Y%m%d", errors="coerce").notna())


def is_code_name(name: str) -> bool:
    return bool(_CODE_NAME.search(fold(name)))


def is_longitude_name(name: str) -> bool:
    return bool(_LONGITUDE_NAME.search(name))


def is_identifier(name: str, high: float) -> bool:
    """Tell whether whole numbers up to `high` are phone or account numbers, by their name."""
    return high >= _LEAST_IDENTIFIER and bool(_IDENTIFIER_NAME.search(fold(name)))


def is_row_number(name: str, low: float, high: float, rows: int) -> bool:
    """Tell whether whole numbers in this range are an index that was saved with the table."""
    return high - low + 1 >= rows and bool(_ROW_NUMBER_NAME.fullmatch(fold(name)))


def usual_order(levels: Iterable[str]) -> list[str]:
    """Sort levels that have a well-known order, as low to high or 18-24 to 65+, or return []."""
    levels = sorted(levels)
    starts = {level: int(band[1]) for level in levels if (band := _BAND.fullmatch(level))}
    if len(starts) == len(levels):
        return sorted(levels, key=starts.__getitem__)
    orders = (in_order(levels, ladder.split()) for ladder in _LADDERS)
    return next((order for order in orders if len(order) == len(levels)), [])


def in_order(levels: Iterable[str], order: Iterable[str]) -> list[str]:
    """Return those of the levels that `order` lists, in that order."""
    places = {_folded(level): at for at, level in enumerate(order)}
    listed = sorted(level for level in levels if _folded(level) in places)
    return sorted(listed, key=lambda level: places[_folded(level)])


def _folded(level: str) -> str:
    """Spell a level without case, spaces or the `<` that separates levels in an order."""
    return re.sub(r"[\s_<]", "", level.casefold())

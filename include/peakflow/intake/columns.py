"""Deciding what a column of text holds, from all of its values.

Each way to read the column (numbers with a decimal point, dates with the day first, ...) is tried
on every value. The one that reads most wins. Two that read as many, differently, are a question
for the user.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from peakflow.intake import dates, numbers
from peakflow.intake.numbers import every, some
from peakflow.intake.reading import Reading, shown
from peakflow.names import fold

Convert = Callable[[pa.Array], pa.Array]
Example = tuple[int, str]  # line, value

_IDENTIFIER = re.compile(r"(?i:(^|[\s_-])id)$|[a-z](Id|ID)$")
_DATE_NAME = re.compile(r"(?i:(^|[\s_-])(date|day|at|created))$|[a-z](Date|At)$|日期|时间")
_NUMBERED = r"^(0|0\.0|-?[1-9][\d.,\p{Zs}]*)$"
_CODE = r"^(-?0\d|\+\d+$)"
_PAST_DOUBLE = r"^-?\d{16,}(\.0*)?$"
_OFFSET = r"[-+]\d\d:\d\d$"
_BOOLEAN = "(?i)^(true|false)$"
_SERIAL_DAYS = (20_000, 80_000)  # 1954 to 2119


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(name))


def tidy(cells: pa.Array) -> pa.Array:
    """Text without padding or NULs, which PostgreSQL can't store. An empty cell is NULL."""
    cells = pc.utf8_trim(pc.replace_substring(cells, "\0", ""), " \xa0\u3000")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _example(cells: pa.Array, lines: Sequence[int], mask: pa.Array) -> Example | None:
    at = pc.index(mask, True).as_py()
    return None if at < 0 else (lines[at], cells[at].as_py())


@dataclass
class Spelling:
    """One way to read a column, and how it has fared."""

    read: Convert  # to the standard spelling, or NULL
    fits: int = 0
    stray: Example | None = None  # the first value that it can't read
    whole: bool = True  # numbers: all are 64-bit integers; dates: none has a time
    exact: bool = True  # a double, or a timestamp without a zone, would lose nothing

    def record(self, cells: pa.Array, values: pa.Array, lines: Sequence[int]) -> None:
        self.fits += len(values) - values.null_count
        if values.null_count > cells.null_count and not self.stray:
            self.stray = _example(cells, lines, pc.and_(cells.is_valid(), values.is_null()))


class Column:
    """Sees every value of a column, then says how to convert it."""

    def __init__(self, name: str, reading: Reading) -> None:
        self.name, self.reading = name, reading
        options = reading.options
        marks = options.decimal or numbers.MARKS
        orders = [options.dates] if options.dates in dates.ORDERS else dates.ORDERS
        self.numbers = {mark: Spelling(partial(numbers.plain, mark=mark)) for mark in marks}
        self.dates = {order: Spelling(partial(dates.iso, order=order)) for order in orders}
        self.values = 0
        self.blanks = 0  # NA, null and the like
        self.blank: Example | None = None
        self.first: Example | None = None
        self.two_numbers: Example | None = None  # reads as either of two numbers
        self.two_dates: Example | None = None
        self.codes = False  # 007 or +86: as a number it would lose a character
        self.booleans = True
        self.serials = self.digit_dates = bool(_DATE_NAME.search(name))

    def see(self, cells: pa.Array, lines: Sequence[int]) -> None:
        counts = not (self.serials or self.digit_dates) and numbers.small_integers(cells)
        if not counts:
            blanks = numbers.missing(cells)
            self.blanks += blanks.true_count
            self.blank = self.blank or _example(cells, lines, blanks)
            cells = _values(cells)
        if cells.null_count == len(cells):
            return
        self.values += len(cells) - cells.null_count
        self.first = self.first or _example(cells, lines, cells.is_valid())
        self.booleans = self.booleans and every(pc.match_substring_regex(cells, _BOOLEAN))
        self.digit_dates = (
            self.digit_dates and dates.from_digits(cells).null_count == cells.null_count
        )
        if counts:  # the usual case, which needs no closer look
            for spelling in self.numbers.values():
                spelling.record(cells, cells, lines)
            for spelling in self.dates.values():
                spelling.record(cells, pa.nulls(len(cells)), lines)
        else:
            self._see_numbers(cells, lines)
            self._see_dates(cells, lines)

    def _see_numbers(self, cells: pa.Array, lines: Sequence[int]) -> None:
        if is_identifier(self.name):  # (7) and 7e0 are other ids than -7 and 7
            self.codes |= not every(pc.match_substring_regex(cells, _NUMBERED))
        readings = [spelling.read(cells) for spelling in self.numbers.values()]
        for spelling, values in zip(self.numbers.values(), readings, strict=True):
            spelling.record(cells, values, lines)
            spelling.whole = spelling.whole and numbers.integers(values) is not None
            spelling.exact &= not some(pc.match_substring_regex(values, _PAST_DOUBLE))
            self.codes |= some(pc.match_substring_regex(values, _CODE))
        differ = pc.not_equal(readings[0], readings[-1])
        self.two_numbers = self.two_numbers or _example(cells, lines, differ)
        if self.serials:
            days = pc.min_max(pc.coalesce(*readings).cast(pa.float64())).as_py()
            low, high = _SERIAL_DAYS
            self.serials = days["min"] is not None and low <= days["min"] <= days["max"] <= high

    def _see_dates(self, cells: pa.Array, lines: Sequence[int]) -> None:
        spellings = list(self.dates.values())
        first = spellings[0].read(cells)
        order_matters = some(pc.match_substring_regex(cells, dates.OPEN_ORDER))
        for spelling in spellings:
            values = spelling.read(cells) if order_matters else first
            spelling.record(cells, values, lines)
            spelling.whole = spelling.whole and not some(pc.match_substring(values, ":"))
            spelling.exact &= not some(pc.match_substring_regex(values, _OFFSET))
            self.two_dates = self.two_dates or _example(cells, lines, pc.not_equal(first, values))

    def proven_mark(self) -> str | None:
        """The decimal mark, if this column's numbers allow only one."""
        best = _best(self.numbers)
        proven = len(best) == 1 and self.numbers[best[0]].fits == self.values
        return best[0] if proven else None

    def proven_order(self) -> str | None:
        best = _best(self.dates)
        return best[0] if len(best) == 1 and self.dates[best[0]].fits == self.values else None

    def decide(self, columns: Sequence["Column"]) -> Convert:
        """How to convert it. The file's other `columns` may settle how it spells things."""
        if not self.values:
            if not self.blanks:
                self.reading.notes.append(f"Column {self.name!r} has no values.")
            return _unchanged
        if is_identifier(self.name):
            return self._as_identifiers(columns)
        if self.booleans:
            return lambda cells: pc.equal(pc.utf8_lower(_values(cells)), "true")
        if self.digit_dates:
            return lambda cells: dates.from_digits(_values(cells)).cast(pa.date32())
        if self._mostly(self.dates):
            return self._as_dates(self._choose_order(columns))
        if self._mostly(self.numbers) and not self.codes:
            spelling = self._choose_mark(columns)
            if self.serials and not spelling.stray:
                return self._as_serials(spelling)
            return self._as_numbers(spelling)
        return _unchanged

    def _mostly(self, spellings: dict[str, Spelling]) -> bool:
        return 2 * max(spelling.fits for spelling in spellings.values()) > self.values

    def _choose_mark(self, columns: Sequence["Column"]) -> Spelling:
        best = _best(self.numbers)
        if len(best) == 1 or not self.two_numbers:
            return self.numbers[best[0]]
        line, value = self.two_numbers
        proven = {column.proven_mark() for column in columns} - {None}
        if proven == {"."} or not (proven or "," in value or self.reading.semicolons):
            return self.numbers["."]
        if proven == {","} and self.reading.semicolons:
            return self.numbers[","]
        raise self.reading.problem(
            line,
            f"{shown(value)} in column {self.name!r} may have a decimal mark or a thousands "
            "mark. Name the decimal mark with --decimal point or --decimal comma.",
        )

    def _choose_order(self, columns: Sequence["Column"]) -> Spelling:
        best = _best(self.dates)
        if len(best) == 1 or not self.two_dates:
            return self.dates[best[0]]
        proven = list({order for column in columns if (order := column.proven_order())})
        if len(proven) == 1 and proven[0] in best:
            return self.dates[proven[0]]
        line, value = self.two_dates
        raise self.reading.problem(
            line,
            f"{shown(value)} in column {self.name!r} can be more than one date. Pass "
            f"{' or '.join(f'--dates {order}' for order in best)}.",
        )

    def _as_identifiers(self, columns: Sequence["Column"]) -> Convert:
        """Integers if all are, else text exactly as it is."""
        whole = any(each.whole and not each.stray for each in self.numbers.values())
        if not whole or self.codes or (self.blanks and fold(self.name) == "id"):
            return _unchanged
        spelling = self._choose_mark(columns)
        return self._as_numbers(spelling) if spelling.whole else _unchanged

    def _as_numbers(self, spelling: Spelling) -> Convert:
        self._note_oddities(spelling, "number")
        if spelling.stray or not (spelling.whole or spelling.exact):
            return partial(_respell, spelling)
        if spelling.whole:
            return partial(_integers, spelling)
        return lambda cells: spelling.read(_values(cells)).cast(pa.float64())

    def _as_dates(self, spelling: Spelling) -> Convert:
        rivals = [each for each in self.dates.values() if each.stray != spelling.stray]
        if spelling.stray and any(_reads(each, spelling.stray[1]) for each in rivals):
            raise self.reading.problem(
                spelling.stray[0],
                f"{shown(spelling.stray[1])} in column {self.name!r} has its day and month in "
                f"another order than the rest. Mend it, or pass --text {self.name}.",
            )
        self._note_oddities(spelling, "date")
        if spelling.stray or not spelling.exact:
            return partial(_respell, spelling)
        kind = pa.date32() if spelling.whole else pa.timestamp("us")
        return lambda cells: spelling.read(_values(cells)).cast(kind)

    def _as_serials(self, spelling: Spelling) -> Convert:
        if self.reading.options.dates != "serial":
            assert self.first
            raise self.reading.problem(
                self.first[0],
                f"{shown(self.first[1])} in column {self.name!r} looks like a spreadsheet's day "
                f"number. Pass --dates serial if it is, or --text {self.name} to keep it as it is.",
            )
        kind = pa.date32() if spelling.whole else pa.timestamp("us")
        return lambda cells: dates.from_serial(
            spelling.read(_values(cells)).cast(pa.float64())
        ).cast(kind)

    def _note_oddities(self, spelling: Spelling, kind: str) -> None:
        if spelling.stray:
            line, value = spelling.stray
            self.reading.notes.append(
                f"Column {self.name!r} is stored as text: {self.values - spelling.fits:,} of its "
                f"values can't be read as a {kind}, first {shown(value)} on line {line}."
            )
        if self.blank:
            line, value = self.blank
            self.reading.notes.append(
                f"Column {self.name!r} has NULL for {self.blanks:,} of its values, "
                f"first {shown(value)} on line {line}."
            )


def _best(spellings: dict[str, Spelling]) -> list[str]:
    most = max(spelling.fits for spelling in spellings.values())
    return [name for name, spelling in spellings.items() if spelling.fits == most]


def _reads(spelling: Spelling, value: str) -> bool:
    return not spelling.read(pa.array([value])).null_count


def _values(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(numbers.missing(cells), None, cells)


def _unchanged(cells: pa.Array) -> pa.Array:
    return cells


def _respell(spelling: Spelling, cells: pa.Array) -> pa.Array:
    """Text that the jobs can read wherever it is a number or a date. The rest stays as it is."""
    cells = _values(cells)
    return pc.coalesce(spelling.read(cells), cells)


def _integers(spelling: Spelling, cells: pa.Array) -> pa.Array:
    if numbers.small_integers(cells):
        return cells.cast(pa.int64())
    return numbers.integers(spelling.read(_values(cells)))

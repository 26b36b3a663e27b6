"""Inferring a column's type from all of its values.

Each notation (numbers with a decimal point, dates with the day first, ...) is tried on every value,
and the one that parses most wins. If two parse as many, with different results, the user is asked.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from peakflow.core.names import ID_NAME, fold
from peakflow.errors import InputError, choices
from peakflow.intake import dates, numbers
from peakflow.intake.numbers import MISSING, all_match, any_match, matching
from peakflow.intake.reading import InputFile, excerpt

Convert = Callable[[pa.Array], pa.Array]


_DATE_NAME = re.compile(r"(?i:(^|[\s_-])(date|day|at|created))$|[a-z](Date|At)$|日期|时间")
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,14})$"  # a double holds 15 digits exactly
_NUMERIC_ID = r"^(0|0\.0|-?[1-9][\d.,\p{Zs}]*)$"  # (7) and 7e0 are other ids than -7 and 7
_CODE = r"^(-?0\d|\+\d+$)"  # as a number, 007 or +86 would lose a character
_LOSSY = r"^-?\d{16,}(\.0*)?$|[-+]\d\d:\d\d$"  # a double would lose digits, a timestamp its offset
_NUMBER_TYPES = (pa.int64(), pa.float64())
_DATE_TYPES = (pa.date32(), pa.timestamp("us"))


class Occurrences:
    """A count of the values that had some property, with the first such value and its line."""

    count, line, value = 0, 0, ""

    def add(self, mask: pa.Array, cells: pa.Array, lines: Sequence[int]) -> None:
        if mask.true_count and not self.count:
            at = pc.index(mask, True).as_py()
            self.line, self.value = lines[at], cells[at].as_py()
        self.count += mask.true_count

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        return f"{self.count:,} of its values, first {excerpt(self.value)} on line {self.line}"


class Notation:
    """One way to parse a column, and how well it has fitted so far."""

    def __init__(self, parse: Convert, narrow: pa.DataType, wide: pa.DataType) -> None:
        self.parse = parse  # to standard text, or NULL
        self.narrow, self.wide = narrow, wide
        self.fits_narrow = self.fits_wide = True
        self.failures = Occurrences()

    def add(self, cells: pa.Array, parsed: pa.Array, lines: Sequence[int]) -> None:
        self.failures.add(pc.and_(cells.is_valid(), parsed.is_null()), cells, lines)
        self.fits_wide &= not any_match(parsed, _LOSSY)
        try:
            if self.fits_narrow:
                _cast(parsed, self.narrow)
        except pa.ArrowInvalid:
            self.fits_narrow = False

    def convert(self, cells: pa.Array) -> pa.Array:
        """Convert to the narrowest type that loses nothing, or else to standardized text."""
        if self.fits_narrow and self.narrow == pa.int64() and all_match(cells, _PLAIN_INTEGER):
            return cells if self.failures else cells.cast(pa.int64())
        cells = _missing_as_null(cells)
        if self.failures or not (self.fits_narrow or self.fits_wide):
            return pc.coalesce(self.parse(cells), cells)
        return _cast(self.parse(cells), self.narrow if self.fits_narrow else self.wide)


class ColumnProfile:
    """The evidence about a column's type, which is gathered batch by batch."""

    def __init__(self, name: str, file: InputFile) -> None:
        self.name, self.file = name, file
        order = file.options.dates
        self.numbers = {
            mark: Notation(partial(numbers.standardize, mark=mark), *_NUMBER_TYPES)
            for mark in file.options.decimal or numbers.DECIMAL_MARKS
        }
        standardize = partial(dates.standardize, short_years=file.options.short_years)
        self.dates = {
            order: Notation(partial(standardize, order=order), *_DATE_TYPES)
            for order in ([order] if order in dates.ORDERS else dates.ORDERS)
        }
        # These apply only if they parse every value, and are dropped at their first failure.
        self.strict = {"boolean": Notation(_parse_booleans, pa.bool_(), pa.bool_())}
        if _DATE_NAME.search(name):
            self.strict["digits"] = Notation(dates.from_digits, *_DATE_TYPES)
            self.strict["serial"] = Notation(self._parse_serials, *_DATE_TYPES)
        self.values, self.missing = Occurrences(), Occurrences()
        self.ambiguous_numbers, self.ambiguous_dates = Occurrences(), Occurrences()
        self.doubtful_centuries = {order: Occurrences() for order in self.dates}
        self.has_codes = False
        self.units: set[str] = set()

    def add(self, cells: pa.Array, lines: Sequence[int]) -> None:
        if not (plain := all_match(cells, _PLAIN_INTEGER)):
            self.missing.add(pc.match_substring_regex(cells, MISSING), cells, lines)
            cells = _missing_as_null(cells)
        self.values.add(cells.is_valid(), cells, lines)
        for notation in self.strict.values():
            notation.add(cells, notation.parse(cells), lines)
        self.strict = {name: each for name, each in self.strict.items() if not each.failures}
        if plain:  # the usual case, which needs no parsing
            for notation in self.dates.values():
                notation.failures.add(cells.is_valid(), cells, lines)
        else:
            self._add_numbers(cells, lines)
            self._add_dates(cells, lines)

    def _add_numbers(self, cells: pa.Array, lines: Sequence[int]) -> None:
        parsed = [notation.parse(cells) for notation in self.numbers.values()]
        for notation, values in zip(self.numbers.values(), parsed, strict=True):
            notation.add(cells, values, lines)
        self.ambiguous_numbers.add(pc.not_equal(parsed[0], parsed[-1]), cells, lines)
        self.units |= numbers.units(cells.filter(pc.coalesce(*parsed).is_valid()))
        self.has_codes |= any(any_match(each, _CODE) for each in parsed)
        self.has_codes |= bool(ID_NAME.search(self.name)) and not all_match(cells, _NUMERIC_ID)

    def _add_dates(self, cells: pa.Array, lines: Sequence[int]) -> None:
        first = next(iter(self.dates.values())).parse(cells)
        order_matters = any_match(cells, dates.ORDER_MATTERS)
        for order, notation in self.dates.items():
            parsed = notation.parse(cells) if order_matters else first
            if parsed.null_count < len(parsed):
                doubtful = dates.have_doubtful_century(cells, parsed)
                self.doubtful_centuries[order].add(doubtful, cells, lines)
            notation.add(cells, parsed, lines)
            self.ambiguous_dates.add(pc.not_equal(first, parsed), cells, lines)

    def converter(self, columns: Sequence["ColumnProfile"]) -> Convert | None:
        """Return the column's conversion, if it needs one. Other `columns` may settle a doubt."""
        if not self.values:
            if not self.missing:
                self.file.notes.append(f"Column {self.name!r} has no values.")
            return None
        if ID_NAME.search(self.name):
            return self._as_ids(columns)
        if "serial" in self.strict and self.file.options.dates != "serial":
            raise self._error(
                self.values,
                "looks like a spreadsheet's day number. Pass --dates serial if it is, or "
                f"--text {self.name} to keep it as it is.",
            )
        if self.strict:
            return next(iter(self.strict.values())).convert
        if self._mostly(self.dates):
            return self._with_notes(self._date_notation(columns), "date")
        if not self._mostly(self.numbers) or self.has_codes:
            return None
        if self.units:
            signs = choices(sorted(self.units))
            if len(self.units) > 1:
                self.file.notes.append(f"Column {self.name!r} is stored as text: it mixes {signs}.")
                return None
            read_as = "fractions: 47% is 0.47" if signs == "%" else f"numbers, without {signs}"
            self.file.notes.append(f"Column {self.name!r} is read as {read_as}.")
        return self._with_notes(self._number_notation(columns), "number")

    def _as_ids(self, columns: Sequence["ColumnProfile"]) -> Convert | None:
        """Return a conversion to integers if all ids are integers, or else None to keep them."""
        integers = any(each.fits_narrow and not each.failures for each in self.numbers.values())
        if not integers or self.has_codes or (self.missing and fold(self.name) == "id"):
            return None
        notation = self._number_notation(columns)
        return self._with_notes(notation, "number") if notation.fits_narrow else None

    def _mostly(self, notations: dict[str, Notation]) -> bool:
        return any(2 * each.failures.count < self.values.count for each in notations.values())

    def _number_notation(self, columns: Sequence["ColumnProfile"]) -> Notation:
        best = _best(self.numbers)
        if len(best) == 1 or not self.ambiguous_numbers:
            return self.numbers[best[0]]
        proven = _sole_fits([column.numbers for column in columns if column.values])
        semicolons = self.file.separator == ";"  # the separator where 1.234 means a thousand
        if proven == {"."} or not (proven or semicolons or "," in self.ambiguous_numbers.value):
            return self.numbers["."]
        if proven == {","} and semicolons:
            return self.numbers[","]
        raise self._error(
            self.ambiguous_numbers,
            "may have a decimal mark or a thousands mark. Name the decimal mark with "
            "--decimal point or --decimal comma.",
        )

    def _date_notation(self, columns: Sequence["ColumnProfile"]) -> Notation:
        best = _best(self.dates)
        if len(best) > 1 and self.ambiguous_dates:
            proven = list(_sole_fits([column.dates for column in columns if column.values]))
            if len(proven) != 1 or proven[0] not in best:
                options = " or ".join(f"--dates {order}" for order in best)
                raise self._error(self.ambiguous_dates, f"is an ambiguous date. Pass {options}.")
            best = proven
        failures = self.dates[best[0]].failures
        first_failure = pa.array([failures.value])
        if any(not each.parse(first_failure).null_count for each in self.dates.values()):
            raise self._error(
                failures,
                "has its day and month in another order than the rest. Mend it, or pass "
                f"--text {self.name}.",
            )
        if (doubtful := self.doubtful_centuries[best[0]]) and not self.file.options.short_years:
            raise self._error(
                doubtful,
                "does not say its century. Pass --short-years past, as for birth dates, or "
                "--short-years 2000s.",
            )
        return self.dates[best[0]]

    def _with_notes(self, notation: Notation, kind: str) -> Convert:
        if notation.failures:
            self.file.notes.append(
                f"Column {self.name!r} is stored as text: no {kind} fits {notation.failures}."
            )
        if self.missing:
            self.file.notes.append(f"Column {self.name!r} has NULL for {self.missing}.")
        return notation.convert

    def _parse_serials(self, cells: pa.Array) -> pa.Array:
        return dates.from_serial(pc.coalesce(*(n.parse(cells) for n in self.numbers.values())))

    def _error(self, at: Occurrences, cause: str) -> InputError:
        return self.file.error(at.line, f"{excerpt(at.value)} in column {self.name!r} {cause}")


def _best(notations: dict[str, Notation]) -> list[str]:
    fewest = min(notation.failures.count for notation in notations.values())
    return [name for name, notation in notations.items() if notation.failures.count == fewest]


def _sole_fits(columns: list[dict[str, Notation]]) -> set[str]:
    """Return each notation that is the only one to parse all the values of some column."""
    fitting = ([name for name, each in column.items() if not each.failures] for column in columns)
    return {names[0] for names in fitting if len(names) == 1}


def _missing_as_null(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.match_substring_regex(cells, MISSING), None, cells)


def _parse_booleans(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(matching(cells, "(?i)^(true|false)$"))


def _cast(parsed: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == pa.int64():
        parsed = pc.replace_substring_regex(parsed, r"\.0*$", "")  # 12.0 is a whole number
    return parsed.cast(kind)

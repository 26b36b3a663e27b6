"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl

from peakflow.errors import InputError, choices
from peakflow.intake.grid import read_grid
from peakflow.intake.header import HEAD_ROWS, Row
from peakflow.intake.reading import Batch, Reading
from peakflow.names import match

_ESCAPE = re.compile("_x(00[01][0-9A-F])_")  # how Excel stores a control character


def read_workbook(reading: Reading) -> Iterator[Batch]:
    try:
        with reading.path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                sheet = _choose_sheet(reading, book.worksheets)
                yield from read_grid(reading, _rows(reading, sheet), ragged=True)
    except (BadZipFile, KeyError, ParseError):
        raise InputError(
            f"{reading.path.name} is not an .xlsx workbook, or is damaged or has a password. "
            "Save it again as .xlsx or CSV."
        ) from None


def _choose_sheet(reading: Reading, sheets: list[Any]) -> Any:
    by_name = {sheet.title: sheet for sheet in sheets}
    if reading.options.sheet:
        return by_name[match(reading.options.sheet, list(by_name), "sheet", reading.path.name)]
    widths = {sheet.title: _width(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    filled = [name for name, width in widths.items() if width]
    tables = [name for name in filled if widths[name] > 1] or filled or list(by_name)[:1]
    if len(tables) > 1:
        raise InputError(
            f"{reading.path.name} has several sheets: {choices(tables)}. Choose one with --sheet."
        )
    if len(filled) > 1:
        reading.notes.append(f"Read the sheet {tables[0]!r}; --sheet chooses another.")
    return by_name[tables[0]]


def _width(sheet: Any) -> int:
    """The most cells that two of its first rows fill."""
    rows = islice(sheet.iter_rows(values_only=True), HEAD_ROWS)
    filled = sorted(sum(value is not None for value in row) for row in rows)
    return filled[-2] if len(filled) > 1 else 0


def _rows(reading: Reading, sheet: Any) -> Iterator[Row]:
    claimed = sheet.max_row or 0
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the rows short
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield line, [_spell(reading, cell) for cell in cells]
        if line % 1000 == 0:
            reading.progress("Reading", line, max(line, claimed))


def _spell(reading: Reading, cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
        case bool():
            return str(value).lower()
        case int() if set(cell.number_format) == {"0"}:  # 7, shown as 007
            return str(value).zfill(len(cell.number_format))
        case float():
            return reading.spell_fraction(repr(value).removesuffix(".0"))
        case datetime() if value.time() == time():
            return str(value.date())
        case _:
            return str(value)

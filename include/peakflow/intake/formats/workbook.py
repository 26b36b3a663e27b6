"""Excel workbooks: .xlsx through openpyxl, and the older .xls through xlrd."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import Any, BinaryIO, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, is_zipfile

import openpyxl
import xlrd

from peakflow.core.names import match
from peakflow.errors import InputError, choices
from peakflow.intake.formats.grid import find_grid, grid_batches
from peakflow.intake.formats.header import HEAD_ROWS
from peakflow.intake.reading import Batch, InputFile

Cells = Iterable[tuple[Any, str]]  # the value and the number format of each cell in a row

_ESCAPE = re.compile("_x(00[01][0-9A-F])_")  # how Excel stores a control character


class Sheet(NamedTuple):
    visible: bool
    rows: Callable[[], Iterator[Cells]]


def read_workbook(file: InputFile) -> Iterator[Batch]:
    try:
        with file.open() as stream, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            sheet = _choose_sheet(file, _xlsx(stream) if is_zipfile(stream) else _xls(stream))
            mark = file.options.decimal or "."
            rows = (tuple(_as_text(*cell, mark) for cell in row) for row in sheet.rows())
            if grid := find_grid(file, enumerate(rows, 1)):
                yield from grid_batches(file, grid, ragged=True)
    except (BadZipFile, KeyError, ParseError, OverflowError, xlrd.XLRDError):
        raise InputError(
            f"{file.name} is not an Excel workbook, or is damaged or has a password. "
            "Save it again as .xlsx or CSV."
        ) from None


def _xlsx(stream: BinaryIO) -> dict[str, Sheet]:
    def rows(sheet: Any) -> Iterator[Cells]:
        sheet.reset_dimensions()  # some programs write a wrong size, which would cut the rows short
        return ([(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows())

    sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
    return {s.title: Sheet(s.sheet_state == "visible", partial(rows, s)) for s in sheets}


def _xls(stream: BinaryIO) -> dict[str, Sheet]:
    def read(cell: Any) -> tuple[Any, str]:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(value, book.datemode)
            value = moment.time() if 0 <= value < 1 else moment
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        return value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""

    def rows(sheet: Any) -> Iterator[Cells]:
        return (map(read, row) for row in sheet.get_rows())

    try:
        book = xlrd.open_workbook(stream.name, io.StringIO(), formatting_info=True)
    except Exception as error:  # on a damaged file, xlrd fails in many ways
        raise xlrd.XLRDError from error
    return {s.name: Sheet(not s.visibility, partial(rows, s)) for s in book.sheets()}


def _choose_sheet(file: InputFile, sheets: dict[str, Sheet]) -> Sheet:
    if file.options.sheet:
        return sheets[match(file.options.sheet, list(sheets), "sheet", file.name)]
    widths = {name: _width(sheet) for name, sheet in sheets.items() if sheet.visible}
    filled = [name for name, width in widths.items() if width]
    tables = [name for name in filled if widths[name] > 1] or filled or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(f"{file.name} has several sheets: {choices(tables)}. Choose with --sheet.")
    if len(filled) > 1:
        file.notes.append(f"Read the sheet {tables[0]!r}; --sheet chooses another.")
    return sheets[tables[0]]


def _width(sheet: Sheet) -> int:
    """Return the second-highest count of filled cells in the first rows, as one row is no table."""
    rows = islice(sheet.rows(), HEAD_ROWS)
    filled = sorted(sum(value not in (None, "") for value, _ in row) for row in rows)
    return filled[-2] if len(filled) > 1 else 0


def _as_text(value: Any, number_format: str, decimal_mark: str) -> str:
    match value:
        case None:
            return ""
        case str():
            return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
        case bool():
            return str(value).lower()
        case int() | float():
            digits = repr(value).removesuffix(".0").replace(".", decimal_mark)
            padded = set(number_format) == {"0"} and value % 1 == 0  # 7, shown as 007
            return digits.zfill(len(number_format)) if padded else digits
        case datetime() if value.time() == time():
            return str(value.date())
        case _:
            return str(value)

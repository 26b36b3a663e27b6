"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

from peakflow.core.names import fold
from peakflow.intake.formats.grid import Grid, find_grid, grid_batches
from peakflow.intake.formats.header import HEAD_ROWS, Row, is_figure
from peakflow.intake.reading import MAX_LENGTH, Batch, InputFile

_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"  # a separator that splits nothing
_LINE_BREAK = re.compile(r"\r\n?|\n")
_NO_QUOTES = "Mend the line, or pass --no-quotes if quotes in this file are plain characters."
# Rows that stray quotes swallowed mostly split into the table's width. Prose seldom does.
_SWALLOWED_SHARE = 0.75
# Prose may fit a table of words by chance, up to two lines of two cells or five lines of one.
_CHANCE_CELLS = 5
# Past this many fitting lines, they count as rows even if the table's numbers are missing in them.
_CHANCE_LINES = 20


def read_delimited(file: InputFile) -> Iterator[Batch]:
    csv.field_size_limit(MAX_LENGTH)
    lines, start = file.lines(), (file.options.header_line or 1) - 1
    head = list(islice(lines, start + HEAD_ROWS))
    if head and head[0].startswith("```"):
        raise file.error(1, "a Markdown code fence. Remove it, and the one that closes it.")
    if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's own hint
        separator, head[0] = hint[1], "\n"
    else:
        separator = _find_separator(head[start:])
    file.separator = separator = file.options.separator or separator
    if grid := find_grid(file, _rows(file, chain(head, lines), separator)):
        if file.options.quotes is None:
            grid = grid._replace(rows=_refuse_stray_quotes(file, grid, separator))
        yield from grid_batches(file, grid)


def _find_separator(head: list[str]) -> str:
    """Return the separator that splits the largest share of rows into equally many cells."""
    head = [line[: MAX_LENGTH // HEAD_ROWS] for line in head if line.strip()]  # within csv's limit
    unsplit = takewhile(lambda line: set(line).isdisjoint(_SEPARATORS), head)
    if not head or any(fold(line).strip('"') == "title" for line in unsplit):
        return _ONE_COLUMN

    def fit(separator: str) -> tuple[float, int]:
        widths = [len(row) for row in csv.reader(head, delimiter=separator, skipinitialspace=True)]
        width = Counter(reversed(widths[len(widths) // 2 :])).most_common(1)[0][0]
        # A first line that splits is the header of a table with ragged rows.
        return (widths.count(width) / len(widths), width) if width > 1 else (0, widths[0])

    best = max(_SEPARATORS, key=fit)
    return best if fit(best) > (0, 1) else _ONE_COLUMN


def _rows(file: InputFile, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if file.options.quotes is False else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            # Unlike lists, a batch of tuples gives the garbage collector nothing to scan.
            yield line, tuple(cells)
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quote opens a value and does not end it ({error})."
        if "field limit" in str(error):
            cause = f"a quote opens a value longer than the limit of {MAX_LENGTH >> 20} MiB."
        raise file.error(line, f"{cause} {_NO_QUOTES}") from None


def _refuse_stray_quotes(file: InputFile, grid: Grid, separator: str) -> Iterator[Row]:
    """Stop where two stray quotes, which are valid CSV, have joined several rows into one cell."""
    count = first = 0
    for line, cells in grid.rows:
        if "\n" in (text := "".join(cells)) or "\r" in text:
            if any(_holds_rows(grid, cells, at, separator) for at in range(len(cells))):
                last = line + len(_LINE_BREAK.findall(text))
                raise file.error(
                    line,
                    f"a quote opens a value that runs to line {last}, over what look like rows. "
                    f"{_NO_QUOTES} Pass --quotes if it is one value.",
                )
            count, first = count + 1, first or line
        yield line, cells
    if count:
        file.notes.append(f"A value has several lines in {count:,} row(s), first on line {first}.")


def _holds_rows(grid: Grid, cells: tuple[str, ...], at: int, separator: str) -> bool:
    """Return whether this cell's lines would be rows of the table if quotes were plain text."""
    rows = [text.split(separator) for text in _LINE_BREAK.split(cells[at]) if text.strip()]
    if len(rows) < 2:
        return False
    rows[0][:0] = cells[:at]
    rows[-1].extend(cells[at + 1 :])
    width = len(grid.names)
    fitting = [row for row in rows if len(row) == width]
    if not grid.figures:
        inch_mark = cells[at][-1].isdigit() and not rows[0][at][-1:].isdigit()  # as in 55"
        if len(fitting) * width <= _CHANCE_CELLS and not inch_mark:
            return False
    elif len(fitting) <= _CHANCE_LINES:
        fitting = [row for row in fitting if any(is_figure(row[column]) for column in grid.figures)]
    return len(fitting) >= _SWALLOWED_SHARE * len(rows)

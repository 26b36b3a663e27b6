"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

from peakflow.intake.grid import read_grid
from peakflow.intake.header import HEAD_ROWS, Row
from peakflow.intake.reading import Batch, Reading
from peakflow.names import fold

_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"  # a separator that splits nothing
_LONGEST_CELL = 1 << 24  # characters; also ends the search for a quote that never closes


def read_delimited(reading: Reading) -> Iterator[Batch]:
    csv.field_size_limit(_LONGEST_CELL)
    lines = reading.lines()
    head = list(islice(lines, HEAD_ROWS + (reading.options.header_line or 0)))
    if head and head[0].startswith("```"):
        raise reading.problem(1, "a Markdown code fence. Remove it, and the one that closes it.")
    if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's own hint
        separator, head[0] = hint[1], "\n"
    else:
        separator = _find_separator(head[(reading.options.header_line or 1) - 1 :])
    separator = reading.options.separator or separator
    reading.semicolons = separator == ";"
    yield from read_grid(reading, _rows(reading, chain(head, lines), separator))


def _find_separator(head: list[str]) -> str:
    """The one that splits most lines into equally many cells."""
    head = [line for line in head if line.strip()]
    if not head or _lone_title_header(head):
        return _ONE_COLUMN

    def fit(separator: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(head, delimiter=separator, skipinitialspace=True)]
        width = Counter(reversed(widths[len(widths) // 2 :])).most_common(1)[0][0]
        # A first line that splits is the header of a table with ragged rows.
        return (widths.count(width), width) if width > 1 else (0, widths[0])

    best = max(_SEPARATORS, key=fit)
    return best if fit(best) > (0, 1) else _ONE_COLUMN


def _lone_title_header(head: list[str]) -> bool:
    """Whether `title` stands alone above every line that could be split."""
    whole = takewhile(lambda line: set(line).isdisjoint(_SEPARATORS), head)
    return any(fold(line).strip('"') == "title" for line in whole)


def _rows(reading: Reading, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if reading.options.quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise reading.problem(
            line,
            f"a quote opens a value and does not end it ({error}). Mend the line, or pass "
            "--no-quotes if quotes in this file are plain characters.",
        ) from None

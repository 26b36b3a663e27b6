"""Reading a table from rows of cells, as a CSV file or a sheet has them."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, takewhile

from peakflow.intake.header import HEAD_ROWS, Row, figure_columns, filled, is_figure, split_header
from peakflow.intake.reading import BATCH_ROWS, Batch, Reading, shown

_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum:?|[合总總共小][计計][:：]?", re.IGNORECASE)
_BATCH_CELLS = 400_000


def read_grid(reading: Reading, rows: Iterator[Row], ragged: bool = False) -> Iterator[Batch]:
    """The rows below the header. If `ragged`, a row may leave out its last, empty cells."""
    options = reading.options
    rows = (row for row in rows if "".join(row[1]).strip())
    if last := options.last_line:
        rows = takewhile(lambda row: row[0] <= last, rows)
    if start := options.header_line:
        rows = dropwhile(lambda row: row[0] < start, rows)
    if not (head := list(islice(rows, HEAD_ROWS))):
        return
    figures = figure_columns(head[:-1] or head)  # the last row may be the totals
    if options.header_line:
        names, head = options.columns or head[0][1], head[1:]
    elif not (names := options.columns):
        (_, names), head = split_header(reading, head)
    rows = chain(head, rows)
    if first := options.first_line:
        rows = dropwhile(lambda row: row[0] < first, rows)
    if len(names) > 1:  # files that were joined end to end repeat their header
        rows = (row for row in rows if row[1] != names)
    if not last:
        rows = _without_totals(reading, rows, figures)
    yield from _batches(reading, [name.strip() for name in names], rows, ragged)


def _without_totals(reading: Reading, rows: Iterator[Row], figures: list[int]) -> Iterator[Row]:
    if (held := next(rows, None)) is None:
        return
    for row in rows:
        yield held
        held = row
    line, cells = held
    words = [at for at, cell in enumerate(cells) if cell.strip() and not is_figure(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(cells[words[0]].strip()) or filled(cells) == 1:
        yield held
    elif words[0] in figures or not cells[0].strip():
        reading.notes.append(f"Passed over the totals on line {line}.")
    elif words[0] == 0:
        raise reading.problem(
            line,
            f"{shown(', '.join(cells))} looks like a row of totals. Pass --last-line {line - 1} "
            f"to leave it out, or --last-line {line} to load it.",
        )
    else:
        yield held


def _batches(
    reading: Reading, names: list[str], rows: Iterator[Row], ragged: bool
) -> Iterator[Batch]:
    width = len(names)
    least = 0 if ragged else max(at + 1 for at, name in enumerate(names) if name)
    size = min(BATCH_ROWS, _BATCH_CELLS // width + 1)
    while True:
        # One flat list: thousands of living rows would keep the garbage collector busy.
        lines, flat = [], []
        for line, cells in islice(rows, size):
            if len(cells) != width:
                _fit(reading, line, cells, least, width)
            lines.append(line)
            flat += cells
        kept = [at for at, name in enumerate(names) if name or filled(flat[at::width])]
        columns = (flat[at::width] for at in kept)
        yield Batch.of_text([names[at] or f"column_{at + 1}" for at in kept], columns, lines)
        if len(lines) < size:
            return


def _fit(reading: Reading, line: int, cells: list[str], least: int, width: int) -> None:
    """Pad or trim a row's empty end."""
    if len(cells) < least or filled(cells[width:]):
        raise reading.problem(
            line,
            f"{shown(', '.join(cells))} does not fit the header: {len(cells)} against {width} "
            "cells. Mend the line (a value that holds the separator needs quotes), or say where "
            "the table is with --separator, --header-line or --last-line.",
        )
    cells[:] = (cells + [""] * width)[:width]

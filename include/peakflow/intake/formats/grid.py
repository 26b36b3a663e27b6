"""Finding the table in rows of cells, as a CSV file or a sheet has them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice, takewhile
from typing import NamedTuple

import pyarrow as pa

from peakflow.intake.formats.header import (
    HEAD_ROWS,
    Row,
    figure_columns,
    filled,
    is_figure,
    row_error,
    split_header,
)
from peakflow.intake.reading import Batch, InputFile, batched

_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum:?|[合总總共小][计計][:：]?", re.IGNORECASE)


class Grid(NamedTuple):
    names: Sequence[str]
    figures: list[int]  # the columns that hold mostly numbers or dates
    rows: Iterator[Row]


def find_grid(file: InputFile, rows: Iterator[Row]) -> Grid | None:
    """Return the header and the rows of data, or None if there are no rows at all."""
    options = file.options
    rows = (row for row in rows if "".join(row[1]).strip())
    if last := options.last_line:
        rows = takewhile(lambda row: row[0] <= last, rows)
    if start := options.header_line:
        rows = dropwhile(lambda row: row[0] < start, rows)
    if not (head := list(islice(rows, HEAD_ROWS))):
        return None
    figures = figure_columns(head[:-1] if len(head) > 2 else head)  # the last may be totals
    if options.header_line:
        names, head = options.columns or head[0][1], head[1:]
    elif not (names := options.columns):
        names, head = split_header(file, head)
    rows = chain(head, rows)
    if first := options.first_line:
        rows = dropwhile(lambda row: row[0] < first, rows)
    if len(header := tuple(names)) > 1:  # files that were joined end to end repeat their header
        rows = (row for row in rows if row[1] != header)
    if not last:
        rows = _without_totals(file, rows, figures)
    return Grid([name.strip() for name in names], [at for at in figures if at < len(names)], rows)


def _without_totals(file: InputFile, rows: Iterator[Row], figures: list[int]) -> Iterator[Row]:
    if (last := next(rows, None)) is None:
        return
    for row in rows:
        yield last
        last = row
    line, cells = last
    words = [at for at, cell in enumerate(cells) if cell.strip() and not is_figure(cell)]
    labelled = len(words) == 1 and _TOTAL.fullmatch(cells[words[0]].strip()) and filled(cells) > 1
    if labelled and (words[0] in figures or not cells[0].strip()):
        file.notes.append(f"Passed over the totals on line {line}.")
    elif labelled and words[0] == 0:
        raise row_error(
            file,
            last,
            f"looks like a row of totals. Pass --last-line {line - 1} to leave it out, or "
            f"--last-line {line} to load it.",
        )
    else:
        yield last


def grid_batches(file: InputFile, grid: Grid, ragged: bool = False) -> Iterator[Batch]:
    """Yield the grid's rows in batches. If `ragged`, a row may leave out its last, empty cells."""
    width = len(grid.names)
    required = 0 if ragged else max(at + 1 for at, name in enumerate(grid.names) if name)

    def resize(row: Row) -> Row:
        line, cells = row
        if len(cells) < required or filled(cells[width:]):
            raise row_error(
                file,
                row,
                f"does not fit the header: {len(cells)} against {width} cells. Mend the line (a "
                "value that holds the separator needs quotes), or say where the table is with "
                "--separator, --header-line or --last-line.",
            )
        return line, (cells + ("",) * width)[:width]

    rows = (row if len(row[1]) == width else resize(row) for row in grid.rows)
    for batch in batched(rows, lambda row: len(",".join(row[1]))):
        columns = list(zip(*(cells for _, cells in batch), strict=True)) or [()] * width
        kept = [at for at, name in enumerate(grid.names) if name or filled(columns[at])]
        arrays = [pa.array(columns[at], pa.string()) for at in kept]
        names = [grid.names[at] or f"column_{at + 1}" for at in kept]
        yield Batch(pa.table(arrays, names), [line for line, _ in batch])

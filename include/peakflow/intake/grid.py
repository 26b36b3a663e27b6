"""Finding the table in rows of cells, as a CSV file or a sheet has them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice, takewhile

from peakflow.intake.numbers import is_missing
from peakflow.intake.reading import BATCH_ROWS, Batch, Reading, shown

Row = tuple[int, list[str]]  # line, cells

HEAD_ROWS = 60
_FIGURE = re.compile(r"[-+−(]?\.?\d[-+\d\s.,:/eETZ)]*")  # a number or a date
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum:?|[合总總共小][计計][:：]?", re.IGNORECASE)
_BATCH_CELLS = 400_000


def read_grid(reading: Reading, rows: Iterator[Row], ragged: bool = False) -> Iterator[Batch]:
    """The rows below the header. If `ragged`, a row may leave out its last, empty cells."""
    options = reading.options
    rows = (row for row in rows if "".join(row[1]).strip())
    if last := options.last_line:
        rows = takewhile(lambda row: row[0] <= last, rows)
    if start := options.header_line or (options.columns and options.first_line):
        rows = dropwhile(lambda row: row[0] < start, rows)
    if not (head := list(islice(rows, HEAD_ROWS))):
        return
    figures = _figure_columns(head)
    if options.header_line or not options.columns:
        at = 0 if options.header_line else _find_header(reading, head, figures)
        if at:
            reading.notes.append(f"Passed over what is above the header on line {head[at][0]}.")
        header, head = head[at][1], head[at + 1 :]
    names = [name.strip() for name in options.columns or header]
    rows = chain(head, rows)
    if first := options.first_line:
        rows = dropwhile(lambda row: row[0] < first, rows)
    if not last:
        rows = _without_totals(reading, rows, figures)
    yield from _batches(reading, names, rows, ragged)


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip()))


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _figure_columns(head: list[Row]) -> list[int]:
    """The columns that hold mostly numbers or dates, once any preamble is over."""
    body = [cells for _, cells in head[len(head) // 2 :]]
    return [
        column
        for column in range(max(map(len, body)))
        if 2 * sum(_is_figure(cells[column]) for cells in body if column < len(cells)) > len(body)
    ]


def _find_header(reading: Reading, head: list[Row], figures: list[int]) -> int:
    """The header is the fullest row of the last block of words above the figures."""
    if not figures:
        widths = sorted(_filled(cells) for _, cells in head)
        usual = widths[len(widths) // 2]
        return next(at for at, (_, cells) in enumerate(head) if 2 * _filled(cells) > usual)
    labels: list[int] = []
    for at, (line, cells) in enumerate(head):
        under = [cells[column] for column in figures if column < len(cells)]
        count = sum(map(_is_figure, under))
        if 2 * count > len(figures) or (count and labels and _follows_header(head, at, labels)):
            break
        if not count and not all(map(is_missing, under)):
            adjoins = labels and head[labels[-1]][0] == line - 1
            labels = [*labels, at] if adjoins or _narrower(head, at, labels) else [at]
    if not labels:
        line, cells = head[0]
        raise reading.problem(
            line,
            f"{shown(', '.join(cells))} looks like data, not like column names. Name the columns "
            f"with --columns id,title,... or, if it is the header, pass --header-line {line}.",
        )
    at = max(labels, key=lambda at: _filled(head[at][1]))
    if at != labels[-1]:
        _check_second_header(reading, head[at], head[labels[-1]], figures)
    return at


def _follows_header(head: list[Row], at: int, labels: list[int]) -> bool:
    """Whether a row of words above this one is as wide as the table."""
    return any(len(head[label][1]) >= len(head[at][1]) > 2 for label in labels) and (
        max(_filled(head[label][1]) for label in labels) >= _filled(head[-1][1])
    )


def _narrower(head: list[Row], at: int, labels: list[int]) -> bool:
    return any(_filled(head[at][1]) < _filled(head[label][1]) for label in labels)


def _check_second_header(reading: Reading, first: Row, second: Row, figures: list[int]) -> None:
    line, cells = second
    if figures == [0] and _filled(cells) == _filled(first[1]) and first[1][0].lower() == "id":
        return  # merely an id that is not a number
    raise reading.problem(
        line,
        f"{shown(', '.join(cells))} looks like units or a second header. Say which line names the "
        f"columns and where the rows begin: --header-line {first[0]} --first-line {line + 1}, say.",
    )


def _without_totals(reading: Reading, rows: Iterator[Row], figures: list[int]) -> Iterator[Row]:
    if (held := next(rows, None)) is None:
        return
    for row in rows:
        yield held
        held = row
    line, cells = held
    words = [at for at, cell in enumerate(cells) if cell.strip() and not _is_figure(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(cells[words[0]].strip()) or _filled(cells) == 1:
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
    yield Batch.of_text([name for name in names if name], ([] for name in names if name), [])
    while batch := list(islice(rows, size)):
        lines, table = zip(*batch, strict=True)
        for line, cells in batch:
            if len(cells) != width:
                _fit(reading, line, cells, least, width)
        columns = [
            (name or f"column_{at + 1}", cells)
            for at, (name, cells) in enumerate(zip(names, zip(*table, strict=True), strict=True))
            if name or "".join(cells).strip()
        ]
        yield Batch.of_text([name for name, _ in columns], (cells for _, cells in columns), lines)


def _fit(reading: Reading, line: int, cells: list[str], least: int, width: int) -> None:
    """Pad or trim a row's empty end."""
    if len(cells) < least or _filled(cells[width:]):
        raise reading.problem(
            line,
            f"{shown(', '.join(cells))} has {len(cells)} cells, and the header has {width}. Mend "
            "the line (a value that holds the separator needs quotes), or say where the table is "
            "with --separator, --header-line or --last-line.",
        )
    cells[:] = (cells + [""] * width)[:width]

"""Telling a table's header from the titles, notes and units around it."""

import re
from collections.abc import Sequence

from peakflow.errors import InputError
from peakflow.intake.numbers import is_missing
from peakflow.intake.reading import Reading, shown
from peakflow.names import fold

Row = tuple[int, list[str]]  # line, cells

HEAD_ROWS = 60  # how far down the header is looked for
_FIGURE = re.compile(r"[-+−(]?\.?\d[-+\d\s.,:/eETZ)]*")  # a number or a date
_LONGEST_LIKELY_NAME = 24  # bytes; in a table of words alone, a longer cell is a title


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip()))


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def figure_columns(head: list[Row]) -> list[int]:
    """The columns that hold mostly numbers or dates."""
    body = _body(head)
    return [
        column
        for column in range(max(map(len, body)))
        if 2 * sum(is_figure(cells[column]) for cells in body if column < len(cells)) > len(body)
    ]


def split_header(reading: Reading, head: list[Row]) -> tuple[Row, list[Row]]:
    """The header, and the rows of data below it."""
    figures = figure_columns(head)
    labels = _labels_above_figures(head, figures) if figures else _label_above_words(head)
    if not labels:
        raise _no_header(reading, head[0])

    def merit(at: int) -> tuple[bool, int, int]:
        line, cells = head[at]
        return _id_column(cells) is not None, filled(cells), line - at  # empty lines above it

    at = max(labels, key=merit)
    header, below = head[at], head[at + 1 :]
    if at:
        reading.notes.append(f"Passed over what is above the header on line {header[0]}.")
    if below and _is_units(header, below[0], figures):
        reading.notes.append(f"Passed over the units on line {below[0][0]}.")
        return header, below[1:]
    # Under one column of figures, a word may be a mere stray.
    if at + 1 in labels and (len(figures) > 1 or _id_column(header[1]) is None):
        raise _second_header(reading, header, below[0])
    return header, below


def _body(head: list[Row]) -> list[list[str]]:
    """Rows that are likely to be past any preamble."""
    return [cells for _, cells in head[len(head) // 2 :]]


def _usual_width(head: list[Row]) -> int:
    widths = sorted(map(filled, _body(head)))
    return widths[len(widths) // 2]


def _id_column(cells: list[str]) -> int | None:
    return next((at for at, cell in enumerate(cells) if fold(cell) == "id"), None)


def _labels_above_figures(head: list[Row], figures: list[int]) -> list[int]:
    """The rows, before the data begins, that have words where the data has figures."""
    labels: list[int] = []
    width = _usual_width(head)
    for at, (_, cells) in enumerate(head):
        under = [cells[column] for column in figures if column < len(cells)]
        count = sum(map(is_figure, under))
        could_be_header = any(filled(head[label][1]) >= width for label in labels)
        if not could_be_header and _id_column(cells) is not None:
            labels.append(at)
        elif 2 * count > len(figures) or (count and could_be_header):
            break
        elif not count and not all(map(is_missing, under)):
            labels.append(at)
    return labels


def _label_above_words(head: list[Row]) -> list[int]:
    """The first row that spans the table, or a later one that names the usual columns."""
    width = _usual_width(head)
    wide = [at for at, (_, cells) in enumerate(head) if 2 * filled(cells) > width]
    for at in wide[:5]:
        if not {"id", "title"}.isdisjoint(map(fold, head[at][1])) and _below_preamble(head, at):
            return [at]
    longest = max(len(cell.encode()) for cell in head[wide[0]][1])
    return [] if longest > _LONGEST_LIKELY_NAME else wide[:1]


def _below_preamble(head: list[Row], at: int) -> bool:
    """Whether the rows above this one are a preamble: narrower, commented out or set apart."""
    set_apart = at > 0 and head[at][0] - head[at - 1][0] > 1
    return set_apart or all(
        filled(cells) < filled(head[at][1]) or cells[0].startswith("#") for _, cells in head[:at]
    )


def _is_units(header: Row, row: Row, figures: list[int]) -> bool:
    """Whether the row has no id, and only words, and those only where figures belong."""
    id_at = _id_column(header[1])
    written = {at: cell for at, cell in enumerate(row[1]) if cell.strip()}
    return id_at is not None and all(
        at in figures and at != id_at and not is_figure(cell) for at, cell in written.items()
    )


def _no_header(reading: Reading, row: Row) -> InputError:
    line, cells = row
    return reading.problem(
        line,
        f"{shown(', '.join(cells))} looks like data, not like column names. Name the columns, as "
        f"in --columns id,title, or pass --header-line {line} if it is the header.",
    )


def _second_header(reading: Reading, header: Row, row: Row) -> InputError:
    line, cells = row
    return reading.problem(
        line,
        f"{shown(', '.join(cells))} looks like units or a second header. Pass --header-line "
        f"{header[0]} to load it as data, with --first-line {line + 1} to leave it out, or "
        f"--header-line {line} if it names the columns.",
    )

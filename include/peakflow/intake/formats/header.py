"""Telling a table's header from the titles, notes and units around it.

A figure is a cell that looks like a number or a date. A header has words above the figures.
"""

import re
from collections.abc import Sequence
from statistics import median_high

from peakflow.core.names import fold
from peakflow.errors import InputError
from peakflow.intake.numbers import MISSING, UNIT
from peakflow.intake.reading import InputFile, excerpt

Row = tuple[int, tuple[str, ...]]  # line, cells

HEAD_ROWS = 60  # searched for the header; the lower half is taken to be past any preamble
_NAMED_HEADER_ROWS = 5  # among words alone; further down, `title` is more likely a value
_LONGEST_LIKELY_NAME = 24  # bytes; with no figures to go by, a longer cell is taken for data
_FIGURE = re.compile(rf"[-+−(]?({UNIT} ?[-(]?)?\.?\d[-+\d\s.,:/eETZ)]*({UNIT}\)?)?")


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip()))


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def row_error(file: InputFile, row: Row, cause: str) -> InputError:
    return file.error(row[0], f"{excerpt(', '.join(row[1]))} {cause}")


def figure_columns(head: list[Row]) -> list[int]:
    """Return the positions of the columns that hold mostly numbers or dates."""
    body = [cells for _, cells in head[len(head) // 2 :]]
    return [
        column
        for column in range(max(map(len, body)))
        if 2 * sum(is_figure(cells[column]) for cells in body if column < len(cells)) > len(body)
    ]


def split_header(file: InputFile, head: list[Row]) -> tuple[Sequence[str], list[Row]]:
    """Return the column names, and the rows of data below them."""
    figures = figure_columns(head)
    width = median_high(filled(cells) for _, cells in head[len(head) // 2 :])
    found = _above_figures(head, width, figures) if figures else _above_words(head, width)
    if not found:
        raise row_error(
            file,
            head[0],
            "looks like data, not like column names. Name the columns, as in --columns id,title, "
            f"or pass --header-line {head[0][0]} if it is the header.",
        )

    def rank(at: int) -> tuple[bool, int, int]:
        line, cells = head[at]
        return _has_id(cells), filled(cells), line - at  # the last counts empty lines above it

    at = max(found, key=rank)
    (line, names), below = head[at], head[at + 1 :]
    if at:
        file.notes.append(f"Passed over what is above the header on line {line}.")
    if below and _is_units(names, below[0][1], figures):
        file.notes.append(f"Passed over the units on line {below[0][0]}.")
        return names, below[1:]
    # In a lone column of ids, a word may be just an odd id.
    if at + 1 in found and (len(figures) > 1 or not _has_id(names)):
        second = below[0][0]
        raise row_error(
            file,
            below[0],
            f"looks like units or a second header. Pass --header-line {line} to load it as data, "
            f"with --first-line {second + 1} to leave it out, or --header-line {second} if it "
            "names the columns.",
        )
    return names, below


def _above_figures(head: list[Row], width: int, figures: list[int]) -> list[int]:
    """Return the possible headers, which are rows with words above the columns of figures."""
    found, spanned = [], False  # whether one of them is as wide as the table
    for at, (_, cells) in enumerate(head):
        over_figures = [cells[column].strip() for column in figures if column < len(cells)]
        count = sum(map(is_figure, over_figures))
        indexed = figures[0] == 0 and len(cells) >= width and _is_pandas_header(cells)
        if spanned or not (indexed or _has_id(cells)):
            if 2 * count > len(figures) or (count and spanned):
                break
            if count or all(re.match(MISSING, cell) for cell in over_figures):
                continue
        found.append(at)
        spanned = spanned or indexed or filled(cells) >= width
    return found


def _above_words(head: list[Row], width: int) -> list[int]:
    """Find the header among words: an early row with `id` or `title`, or the first wide row."""
    wide = [at for at, (_, cells) in enumerate(head) if 2 * filled(cells) > width]
    if _is_pandas_header(head[0][1]) and len(head[0][1]) == 2:
        wide.insert(0, 0)
    for at in wide[:_NAMED_HEADER_ROWS]:
        if not {"id", "title"}.isdisjoint(map(fold, head[at][1])) and _below_preamble(head, at):
            return [at]
    return wide[:1] if _likely_names(head[wide[0]][1]) else []


def _is_pandas_header(cells: Sequence[str]) -> bool:
    """Return whether the row names all columns but the first, the index of pandas or R."""
    index, *names = cells if cells[-1] else cells[:-1]  # a separator may end each line
    numbered = names == [str(at) for at in range(len(names))]  # a frame without column names
    worded = _likely_names(names) or "title" in map(fold, names)
    worded = worded and filled(names) == len(names) and not any(map(is_figure, names))
    return not index and (numbered or worded)


def _has_id(cells: Sequence[str]) -> bool:
    return "id" in map(fold, cells)


def _likely_names(cells: Sequence[str]) -> bool:
    return all(len(cell.encode()) <= _LONGEST_LIKELY_NAME for cell in cells)


def _below_preamble(head: list[Row], at: int) -> bool:
    """Return whether the rows above are a preamble: narrower, commented out or set apart."""
    set_apart = at > 0 and head[at][0] - head[at - 1][0] > 1
    return set_apart or all(
        filled(cells) < filled(head[at][1]) or cells[0].startswith("#") for _, cells in head[:at]
    )


def _is_units(names: Sequence[str], cells: Sequence[str], figures: list[int]) -> bool:
    """Return whether the row lists units: it has no id, and only words in columns of figures."""
    others = [at for at in figures if not _has_id(names[at : at + 1])]
    return _has_id(names) and all(
        at in others and not is_figure(cell) for at, cell in enumerate(cells) if cell.strip()
    )

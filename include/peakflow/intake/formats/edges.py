"""Edge lists, as SNAP and KONECT publish them: comments, and then a pair of numbers a line.

An adjacency list has a user on each line, and then that user's friends with commas between them.
"""

import re
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain, islice

from peakflow.intake.formats.grid import Grid, grid_batches
from peakflow.intake.formats.header import HEAD_ROWS, Row, row_error
from peakflow.intake.reading import Batch, InputFile

_COMMENT = ("#", "%")
_NUMBER = r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?"
_EDGE = re.compile(rf"[0-9]+ [0-9]+( {_NUMBER}){{0,2}}")  # with a weight, a time, or both
_ADJACENCY = re.compile(r"[0-9]+:?(\s+([0-9]+, *)*[0-9]+,?)?")
_UNIX_TIME = re.compile(r"([3-9][0-9]{8}|[12][0-9]{9})(\.[0-9]*)?")  # from 1979 to 2065


def is_edge_list(file: InputFile) -> bool:
    with closing(_rows(file)) as rows:
        head = list(islice(rows, HEAD_ROWS))
    are_edges = bool(head) and all(map(_is_edge, head[_has_header(head) :]))
    return are_edges or _is_adjacency_list(file)


def read_edges(file: InputFile) -> Iterator[Batch]:
    if _is_adjacency_list(file):
        file.notes.append("Read it as an adjacency list, with a row for each friend of a user.")
        names = file.options.columns or ["user_id", "friend_id"]
        yield from grid_batches(file, Grid(names, [], _adjacent_pairs(file)))
        return
    rows = _rows(file)
    if not (head := list(islice(rows, HEAD_ROWS))):
        return
    header = head.pop(0)[1] if _has_header(head) else None
    width = len(head[0][1])
    is_dated = width > 2 and all(_UNIX_TIME.fullmatch(cells[-1]) for _, cells in head)
    others = ["weight", "column_4"][: width - 2 - is_dated] + ["created_at"] * is_dated
    if not header:
        file.notes.append("Read it as an edge list. --columns gives its columns other names.")
    names = file.options.columns or header or ["user_id", "friend_id", *others]
    edges = (_checked(file, row, width, is_dated) for row in chain(head, rows))
    yield from grid_batches(file, Grid(names, [], edges))


def _lines(file: InputFile) -> Generator[tuple[int, str], None, None]:
    """Yield the lines that are neither blank nor comments, with their numbers."""
    for line, text in enumerate(map(str.strip, file.lines()), 1):
        if text.strip(",") and not text.startswith(_COMMENT):
            yield line, text


def _rows(file: InputFile) -> Generator[Row, None, None]:
    for line, text in _lines(file):
        if cells := text.replace(",", " ").split():
            yield line, tuple(cells)


def _is_adjacency_list(file: InputFile) -> bool:
    with closing(_lines(file)) as lines:
        head = [text for _, text in islice(lines, HEAD_ROWS)]
    return all(map(_ADJACENCY.fullmatch, head)) and any("," in text for text in head)


def _adjacent_pairs(file: InputFile) -> Iterator[Row]:
    for line, text in _lines(file):
        if not _ADJACENCY.fullmatch(text):
            raise row_error(file, (line, (text,)), "is not a user and a list of friends. Mend it.")
        user, *friends = re.findall("[0-9]+", text)
        yield from ((line, (user, friend)) for friend in friends)


def _is_edge(row: Row) -> bool:
    return bool(_EDGE.fullmatch(" ".join(row[1])))


def _has_header(head: list[Row]) -> bool:
    names = head[0][1]
    return len(head) > 2 and len(names) == len(head[1][1]) and all(map(str.isidentifier, names))


def _checked(file: InputFile, row: Row, width: int, is_dated: bool) -> Row:
    line, cells = row
    if len(cells) != width or not _is_edge(row):
        raise row_error(file, row, f"is not {width} numbers, as the first edges are. Mend it.")
    if not is_dated:
        return row
    try:
        moment = datetime.fromtimestamp(float(cells[-1]), UTC)
    except (OverflowError, OSError, ValueError):
        raise row_error(file, row, "does not end in a Unix time. Mend it.") from None
    return line, (*cells[:-1], moment.isoformat())

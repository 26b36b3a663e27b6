"""Numbers, as people spell them. Each function takes a whole array of text."""

import re

import pyarrow as pa
import pyarrow.compute as pc

MARKS = ".,"  # the decimal marks; the other of the two may group thousands

_MISSING = (
    r"(?i)^(n/?a|n\.a\.|null|none|nil|nat|\\N|[-–—?.]|--|[-+]?(nan|inf|infinity|∞)"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!))?$"
)
_NUMBER_LIKE = r"^[-+−－(]?[.,．]?\p{Nd}[-+−－\p{Nd}\p{Zs}.,．，'’eE)]*$"
_SPELLINGS = (("−", "-"), (r"^\((.*)\)$", r"-\1"), ("^(.*)-$", r"-\1"), ("['’]", " "))


def is_missing(cell: str) -> bool:
    """Whether this stands for "no value" among numbers or dates."""
    return bool(re.match(_MISSING, cell.strip()))


def missing(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, _MISSING)


def small_integers(cells: pa.Array) -> bool:
    """Whether all are plain integers that a double holds exactly: the usual, quick case."""
    return every(pc.match_substring_regex(cells, r"^(0|-?[1-9]\d{0,14})$"))


def plain(cells: pa.Array, mark: str) -> pa.Array:
    """Each number as -1234.5, given the decimal mark; NULL for what is not a number."""
    cells = pc.if_else(pc.match_substring_regex(cells, _NUMBER_LIKE), cells, None)
    if cells.null_count == len(cells):
        return cells
    if some(pc.match_substring_regex(cells, r"[^-+\d.,eE]|-$")):
        cells = pc.utf8_normalize(cells, "NFKC")
        for spelling, usual in _SPELLINGS:
            cells = pc.replace_substring_regex(cells, spelling, usual)
    group = MARKS.replace(mark, "")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)"
    number = rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    cells = pc.if_else(pc.match_substring_regex(cells, number), cells, None)
    cells = pc.replace_substring(pc.replace_substring(cells, group, ""), " ", "")
    return pc.replace_substring(cells, mark, ".")


def integers(numbers: pa.Array) -> pa.Array | None:
    """Plain numbers as 64-bit integers, if all of them are."""
    digits = pc.replace_substring_regex(numbers, r"\.0*$", "")
    try:
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:
        return None


def some(mask: pa.Array) -> bool:
    return bool(pc.any(mask).as_py())


def every(mask: pa.Array) -> bool:
    return bool(pc.all(mask, min_count=0).as_py())

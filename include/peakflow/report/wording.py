"""Formatting numbers and users' text for people to read."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence

# Control characters, line breaks, and the marks that reverse the direction of what follows.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_MARKS = {*map(chr, range(0x202A, 0x202F)), *map(chr, range(0x2066, 0x206A))}
_NO_WRAPPING = 100_000  # a width that no row reaches


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def number(value: float) -> str:
    """Format a number with four significant digits, or with all the digits of its whole part."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    """Format a share as a percentage that is never rounded to 0% or to 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def shorten(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def escape_control_characters(text: str) -> str:
    """Escape control characters and line breaks, so that the text is safe to print."""
    return "".join(
        each.encode("unicode_escape").decode()
        if unicodedata.category(each) in _UNSAFE_CATEGORIES or each in _DIRECTION_MARKS
        else each
        for each in text
    )


def text_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], left_aligned: Collection[str] = ()
) -> list[str]:
    """Return lines of aligned columns, in which a Chinese character is two cells wide."""
    from rich.console import Console  # not needed to parse a DAG
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        return Text(escape_control_characters(str(value)))

    table = Table(box=None, padding=(0, 0, 0, 2))
    for heading in headings:
        table.add_column(cell(heading), justify="left" if heading in left_aligned else "right")
    for row in rows:
        table.add_row(*map(cell, row))
    lines = Console(width=_NO_WRAPPING).render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]

"""Numbers and users' text, as people read them."""

import unicodedata

# Control characters, line breaks, and the marks that reverse the direction of what follows.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_MARKS = {*map(chr, range(0x202A, 0x202F)), *map(chr, range(0x2066, 0x206A))}


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def number(value: float) -> str:
    """Four significant digits, or all the whole ones."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def shorten(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def harmless(text: str) -> str:
    """One line that can give a terminal no order."""
    return "".join(
        each.encode("unicode_escape").decode()
        if unicodedata.category(each) in _UNSAFE_CATEGORIES or each in _DIRECTION_MARKS
        else each
        for each in text
    )

"""Normalise titles into the form in which they are compared."""

import re
import unicodedata

# Enough for any headline. More would let a pasted article cost as much as many titles.
MAX_CHARACTERS = 300

HAN_RANGES = ((0x3400, 0x9FFF), (0x20000, 0x323AF))
HAN = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in HAN_RANGES) + "]")

# Letters and digits, with the signs that end names such as C++ and C#.
RUN = re.compile(r"[^\W_]+(?:(?<=[a-z])(?:\+\+|#)(?![a-z0-9]))?")
_NUMBER = re.compile(r"[a-f]*[0-9][0-9a-f]*")  # hexadecimal too, as in the id of a request


def shorten(title: str) -> str:
    """Cut a long title to the part that is compared. Its normal form stays the same."""
    return title.lstrip()[:MAX_CHARACTERS] if len(title) > MAX_CHARACTERS else title


def normalize(title: str | None) -> str:
    """Fold width, case and white space, and cut to MAX_CHARACTERS. A missing title is blank."""
    folded = unicodedata.normalize("NFKC", (title or "").strip()[:MAX_CHARACTERS]).casefold()
    return " ".join(folded.split())[:MAX_CHARACTERS]


def without_numbers(text: str) -> str:
    """Return the form that numbered copies of a text share."""
    return _NUMBER.sub("0", text)

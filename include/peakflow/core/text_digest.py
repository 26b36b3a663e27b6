"""What a result keeps of a row's text, to tell later whether the source still has that text."""

import zlib

# As much of a text as a page shows. More would be slow to list, and no easier to read.
DIGESTED_CHARACTERS = 1000
TEXT_DIGEST = "text_digest"  # the column of `members`


def text_digest(text: str | None) -> int:
    return zlib.crc32((text or "")[:DIGESTED_CHARACTERS].encode())

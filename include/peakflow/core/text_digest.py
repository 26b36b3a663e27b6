"""A checksum of a row's text, which a result keeps to detect that the source has changed."""

import zlib

# A page shows this much of a text. More would be slow to list, and no easier to read.
DIGESTED_CHARACTERS = 1000
TEXT_DIGEST = "text_digest"  # the column of `members`


def text_digest(text: str | None) -> int:
    return zlib.crc32((text or "")[:DIGESTED_CHARACTERS].encode())

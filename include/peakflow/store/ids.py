"""Rows' ids: their kinds, how each is spelled in the files, and how it is stored in a result."""

import re
import uuid
from contextlib import suppress
from decimal import Decimal
from typing import Any

ID_KINDS = ("integer", "number", "text", "uuid", "binary")
LONGEST_ID = 255  # characters; a binary id takes two a byte
MOST_DIGITS = 38  # in an id of the kind `number`, as in Spark's and Arrow's decimals

_INTEGERS = range(-(2**63), 2**63)
_NUMERAL = re.compile(r"\s*[-+]?[0-9]+(\.[0-9]*)?\s*")


def as_id(value: Any, kind: str) -> int | str | None:
    """A database's value as the files spell an id of this kind. None if it can't be one."""
    if value is None:
        return None
    if kind == "binary":
        return _as_hex(value)
    if kind == "uuid":
        with suppress(ValueError):
            return str(uuid.UUID(_as_hex(value) or ""))
        return None
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if kind == "integer":
        whole = value if type(value) is int else _whole(value)
        return whole if whole is not None and whole in _INTEGERS else None
    if kind == "text" and not isinstance(value, float):
        return str(value)
    whole = _whole(value)
    if whole is not None:
        return str(whole)
    return None if kind == "number" and isinstance(value, str) else str(value)


def _whole(value: Any) -> int | None:
    """7 for 7.0 and for '007', but nothing for 7.5."""
    if not isinstance(value, int | float | Decimal) and not _NUMERAL.fullmatch(str(value)):
        return None
    with suppress(OverflowError, ValueError):
        number = Decimal(value)
        return int(number) if number == int(number) else None
    return None


def _as_hex(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.hex()
    with suppress(ValueError):
        digits = str(value).strip().strip("{}").lower().removeprefix("0x").replace("-", "")
        return bytes.fromhex(digits).hex()
    return None

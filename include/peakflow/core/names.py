"""Finding the table or column that a user means."""

import re
import unicodedata
from collections.abc import Sequence

from peakflow.errors import InputError, choices

ID_NAME = re.compile(r"(?i:(^|[\s_-])id)$|[a-z](Id|ID)$")  # such as `user_id` or `userId`
_STATUS = re.compile(
    r".*(status|state|type|kind|状态|类型)(id|code)?|relation(ship)?"
    r"|(is|has|date)?(active|pending|(accept|confirm|approv|declin|reject|ignor|cancell?)ed"
    r"|(block|delet|remov|unfriend|unfollow|end)ed)(at|on|date|time)?"
)


def fold(name: str) -> str:
    """Normalize a name, so that `UpVotes`, `up_votes` and `Up Votes` are equal."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def match(wanted: str, available: Sequence[str], kind: str, place: str) -> str:
    """Return the `available` name that `wanted` stands for. An exact spelling wins."""
    if wanted in available:
        return wanted
    alike = [name for name in available if fold(name) == fold(wanted)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise InputError(f"{wanted!r} fits several {kind}s in {place}: {choices(alike)}.")
    raise InputError(f"No {kind} {wanted!r} in {place}. Its {kind}s: {choices(available)}.")


def names_a_status(column: str) -> bool:
    """Tell whether a column of the pairs is named as if it said which rows are friendships."""
    return bool(_STATUS.fullmatch(fold(column)))

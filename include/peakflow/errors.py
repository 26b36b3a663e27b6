"""The one error that users are meant to read."""

from collections.abc import Iterable

_MOST_CHOICES = 40


class InputError(ValueError):
    """Bad input or settings. The message names the cause, and trying again would not help."""


def choices(names: Iterable[object]) -> str:
    """List valid choices for a message."""
    listed = [str(name) for name in names]
    more = len(listed) - _MOST_CHOICES
    return (", ".join(listed[:_MOST_CHOICES]) or "none") + (f" and {more} more" if more > 0 else "")

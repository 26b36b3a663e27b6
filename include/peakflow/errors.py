"""The error that is raised for bad input, and the wording of errors for users."""

from collections.abc import Iterable

_MOST_CHOICES = 40


class InputError(ValueError):
    """Bad input or settings. The message names the cause, and trying again would not help."""


def choices(names: Iterable[object]) -> str:
    """List valid choices for a message."""
    listed = [str(name) for name in names]
    more = len(listed) - _MOST_CHOICES
    return (", ".join(listed[:_MOST_CHOICES]) or "none") + (f" and {more} more" if more > 0 else "")


def error_line(error: BaseException) -> str:
    """Return an error's cause in one line. For a database error, that is the driver's message."""
    cause = getattr(error, "orig", None) or error
    return " ".join(str(cause).split()) or type(cause).__name__

"""Fencing by try number: of a task's tries, only the highest may write to its folder.

Each try leaves a file of its own, so a slow one cannot overwrite the record of a later one.
"""

import hashlib

from peakflow.core.attempt import Attempt
from peakflow.storage.files import STATE, Files


def record_try(files: Files, folder: str, attempt: Attempt) -> None:
    """Shut the task's lower tries out of `folder`. Call it before the job is submitted."""
    files.write(f"{_tries(folder, attempt)}/{attempt.try_number}", b"")


def is_latest_try(files: Files, folder: str, attempt: Attempt) -> bool:
    """Return whether this is the highest recorded try. A cleared run has no record of any."""
    recorded = [int(name) for name in files.names(_tries(folder, attempt)) if name.isdecimal()]
    return max(recorded, default=None) == attempt.try_number


def _tries(folder: str, attempt: Attempt) -> str:
    return f"{folder}/{STATE}/tries/{hashlib.sha256(attempt.task.encode()).hexdigest()[:16]}"

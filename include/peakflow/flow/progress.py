"""Lines for whoever is watching a run: the task's log, and `peakflow run`."""

import logging
from collections.abc import Callable

listeners: list[Callable[[str], None]] = []


def tell(line: str) -> None:
    logging.getLogger("airflow.task").info("%s", line)
    relay(line)


def relay(line: str) -> None:
    """Pass on a line that the task's log already has."""
    for listener in listeners:
        listener(line)

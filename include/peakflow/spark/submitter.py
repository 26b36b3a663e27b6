"""Tie a job's life to the process that submitted it, which in client mode is on the same host."""

import os
import threading
import time
from collections.abc import Callable
from functools import cache

from peakflow.core.attempt import SUBMITTER

_POLL_SECONDS = 0.5  # only bounds wasted work: each commit checks for itself
_CLOCK_SLACK_SECONDS = 2  # two processes can read one start time a second apart


def submitter_is_gone() -> bool:
    """Never true for a job that no operator submitted."""
    return SUBMITTER in os.environ and not _liveness_check(os.environ[SUBMITTER])()


def exit_with_submitter() -> None:
    """Exit as soon as the submitter is gone. The JVM then stops its executors and exits too."""

    def watch() -> None:
        while not submitter_is_gone():
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="submitter", daemon=True).start()


@cache
def _liveness_check(submitter: str) -> Callable[[], bool]:
    """The start time is compared only once, since it moves when the system's clock is set."""
    import psutil  # executors import this module too, and need not have psutil

    pid, started = submitter.split()
    try:
        process = psutil.Process(int(pid))
        same = abs(process.create_time() - float(started)) < _CLOCK_SLACK_SECONDS
    except psutil.NoSuchProcess:
        same = False

    def is_alive() -> bool:
        try:
            return same and process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return is_alive

"""The process that runs a Spark server for as long as its run needs it, and cleans up after it.

It is in a session of its own, so it outlives the task that started it, even after `kill -9`.
"""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from peakflow.core.server_folder import ABORTED, ENDED, FINISHED, KEPT, LEASE, PORT, TAKEN

_POLL_SECONDS = 0.2  # between checks of whether the server has ended by itself
_SECONDS_TO_FINISH = 120  # for the JVM to close its event log, and perhaps to archive its classes
_SECONDS_TO_ABORT = 2  # for the JVM to remove its scratch files


@dataclass(frozen=True)
class Orders:
    folder: str
    command: list[str]
    idle_seconds: float  # how long the server waits for the next step
    kill_command: list[str] | None = None  # ends what a killed server leaves on its cluster
    archive: str | None = None  # where the class archive goes, that the JVM writes as it exits


ARCHIVE_DRAFT = "classes.jsa"


def keep(orders: Orders, lease: int) -> None:
    folder = Path(orders.folder)
    is_told_to_stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: is_told_to_stop.set())
    server = subprocess.Popen(orders.command, stdin=subprocess.DEVNULL, process_group=0)
    ending = _wait_for_end(server, folder / LEASE, lease, orders.idle_seconds, is_told_to_stop)
    os.close(lease)
    if ending is None:
        print(f"{ENDED}{server.returncode}", flush=True)
    is_tidy = ending in (KEPT, FINISHED) and (folder / PORT).exists()
    is_tidy &= _stop(server, _SECONDS_TO_FINISH if is_tidy else _SECONDS_TO_ABORT)
    if orders.kill_command and not is_tidy:
        subprocess.run(orders.kill_command, timeout=_SECONDS_TO_FINISH)
    if orders.archive and is_tidy:
        (folder / ARCHIVE_DRAFT).touch()  # if the JVM wrote none, an empty file stops retries
        draft = shutil.move(folder / ARCHIVE_DRAFT, f"{orders.archive}.{folder.name}")
        Path(draft).replace(orders.archive)


def _wait_for_end(
    server: subprocess.Popen,
    pipe: Path,
    lease: int,
    idle_seconds: float,
    is_told_to_stop: threading.Event,
) -> bytes | None:
    """Wait until the server is not needed and return the reason, or None if it ended by itself.

    The keeper holds the pipe open between steps, so the pipe closes only if a step has died.
    """
    own, users, last = None, 0, ABORTED
    idle_until = float("inf")
    while server.poll() is None:
        if is_told_to_stop.is_set():
            return ABORTED
        if select.select([lease], [], [], _POLL_SECONDS)[0]:
            if (word := os.read(lease, 1)) in (FINISHED, ABORTED):
                return word
            if not word:
                return last
            users += 1 if word == TAKEN else -1
            last = ABORTED if users else KEPT
            if own is not None:
                os.close(own)
                own = None
            if not users and pipe.exists():
                own, idle_until = os.open(pipe, os.O_WRONLY), time.monotonic() + idle_seconds
        elif own is not None and time.monotonic() > idle_until:
            pipe.unlink()  # a step that has just opened it is still served
            os.close(own)
            own = None
    return None


def _stop(server: subprocess.Popen, seconds: float) -> bool:
    """Stop the server, and tell whether it ended within `seconds`, without being killed."""
    try:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, signal.SIGTERM)
        server.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    return True


if __name__ == "__main__":
    given = Orders(**json.load(sys.stdin))
    try:
        keep(given, int(sys.argv[1]))
    finally:
        shutil.rmtree(given.folder, ignore_errors=True)

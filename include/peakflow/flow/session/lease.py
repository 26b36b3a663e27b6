"""A step's hold on its run's Spark server: found on this machine, or else started.

The server ends with a step that fails or dies, with the run's last step, or when no step has come
for a while.
"""

import fcntl
import hashlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Self

from peakflow.core import server_folder as names
from peakflow.core.endpoint import LOOPBACK, Endpoint
from peakflow.flow.session import keeper
from peakflow.flow.session.keeper import Orders

Launch = Callable[[Path], tuple[Orders, Mapping[str, str]]]  # returns orders and environment

# This variable is set where one process runs all of a run's tasks, and so owns the server.
OWNER = "PEAKFLOW_SERVER_OWNER"

_PREFIX = "peakflow-spark-"
_POLL_SECONDS = 0.02
_LINES_KEPT = 20_000  # of the log: enough to reach back past the traces of the last fault


class ServerEndedError(RuntimeError):
    pass


class Lease:
    def __init__(self, folder: Path) -> None:
        """Take a lease on the folder's server. Raise OSError if it has ended, or is ending."""
        self._folder = folder
        self._alive = (folder / names.ALIVE).open()
        self._log = (folder / names.LOG).open("r+", encoding="utf-8", errors="replace")
        self._pipe: int | None = os.open(folder / names.LEASE, os.O_WRONLY | os.O_NONBLOCK)
        os.write(self._pipe, names.TAKEN)
        self.lines: deque[str] = deque(maxlen=_LINES_KEPT)

    @classmethod
    def take(cls, run: str, settings: object, launch: Launch) -> Self:
        """Lease the run's server if it has the same settings, and otherwise start a new one."""
        digest = _digest(repr(settings))
        for folder in _folders(run):
            with suppress(OSError):
                if (folder / names.SETTINGS).read_text() == digest:
                    return cls(folder)
        end_servers(run)
        _remove_leftovers()
        folder = Path(tempfile.mkdtemp(prefix=_prefix(run)))
        try:
            return cls._start(folder, digest, launch)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    @classmethod
    def _start(cls, folder: Path, digest: str, launch: Launch) -> Self:
        orders, environment = launch(folder)
        (folder / names.TOKEN).write_text(token := secrets.token_hex(32))
        os.mkfifo(folder / names.LEASE)
        with (
            os.fdopen(os.open(folder / names.LEASE, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe,
            (folder / names.ALIVE).open("w") as alive,
            (folder / names.LOG).open("a") as log,
        ):
            fcntl.flock(alive, fcntl.LOCK_EX)
            lease = cls(folder)
            (folder / names.SETTINGS).write_text(digest)
            process = subprocess.Popen(
                [sys.executable, "-m", keeper.__name__, str(pipe.fileno())],
                env={**environment, "SPARK_CONNECT_AUTHENTICATE_TOKEN": token},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[pipe.fileno(), alive.fileno()],
                start_new_session=True,
            )
        assert process.stdin is not None
        with process.stdin as orders_out:
            orders_out.write(json.dumps(asdict(orders)).encode())
        return lease

    def endpoint(self, say: Callable[[str], None]) -> Endpoint:
        """Wait until the server listens, perhaps after a cluster's queue, and return where."""
        while not (self._folder / names.PORT).exists():
            has_ended = _is_unlocked(self._alive)
            self.relay_log(say)
            if has_ended:
                raise ServerEndedError("Spark ended as it started; see the log.")
            time.sleep(_POLL_SECONDS)
        port, token = ((self._folder / name).read_text() for name in (names.PORT, names.TOKEN))
        return Endpoint(LOOPBACK, int(port), token)

    def relay_log(self, say: Callable[[str], None]) -> None:
        for line in self._log.readlines():
            self.lines.append(line)
            say(line.rstrip())

    def keep(self) -> None:
        """Leave the server to the next step, with an empty log."""
        if self.lines:
            self._log.truncate(0)
        self._release(names.KEPT)

    def end(self, word: bytes = names.ABORTED) -> None:
        """End the server and wait for that, unless the lease has been given up."""
        if self._pipe is not None:
            self._release(word)
            fcntl.flock(self._alive, fcntl.LOCK_SH)
            shutil.rmtree(self._folder, ignore_errors=True)  # in case the keeper was killed

    def close(self) -> None:
        self.end()
        self._alive.close()
        self._log.close()

    def _release(self, word: bytes) -> None:
        pipe, self._pipe = self._pipe, None
        assert pipe is not None
        with suppress(BrokenPipeError):
            os.write(pipe, word)
        os.close(pipe)


def end_servers(run: str, word: bytes = names.ABORTED) -> None:
    """End the run's servers on this machine, and wait for that."""
    for folder in _folders(run):
        with suppress(OSError), closing(Lease(folder)) as lease:
            lease.end(word)


def _folders(run: str | None = None) -> Iterator[Path]:
    """Yield the servers' folders. Anybody can make one, so only this user's private ones count."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_prefix(run) if run else _PREFIX}*"):
        with suppress(FileNotFoundError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield folder


def _remove_leftovers() -> None:
    """Remove the folders of servers that were killed together with their keepers."""
    for folder in _folders():
        with suppress(OSError), (folder / names.ALIVE).open() as alive:
            if (folder / names.SETTINGS).exists() and _is_unlocked(alive):
                shutil.rmtree(folder)


def _is_unlocked(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _prefix(run: str) -> str:
    return f"{_PREFIX}{_digest(os.environ.get(OWNER, run))}-"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

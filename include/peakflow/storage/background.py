"""Writing files while the job goes on.

HDFS takes up to half a second to close a file, however small it is. So files are uploaded side by
side under names that nobody reads, and are then committed one by one, in the order of the calls.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Semaphore

from peakflow.storage.files import Files

# This bounds the memory that waiting files take, and is within the clients' pools of connections.
_UPLOADS_AT_ONCE = 8


class BackgroundWriter:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._uploads, self._room = (
            ThreadPoolExecutor(_UPLOADS_AT_ONCE),
            Semaphore(_UPLOADS_AT_ONCE),
        )
        self._commits = ThreadPoolExecutor(1)
        self._last_commit: list[Future[None]] = []
        self._waits_for_commits = True

    def upload(self, location: str, content: bytes) -> Future[None]:
        """Start to write a file."""
        self._room.acquire()
        upload = self._uploads.submit(self._files.write, location, content)
        upload.add_done_callback(lambda _: self._room.release())
        return upload

    def commit(self, uploads: Sequence[Future[None]], action: Callable[[], object]) -> None:
        """Call `action` once these uploads and all earlier commits have succeeded."""
        awaited = [*self._last_commit, *uploads]

        def run() -> None:
            for each in awaited:
                each.result()
            action()

        self._last_commit = [self._commits.submit(run)]
        if self._waits_for_commits:
            self.wait()

    def wait(self) -> None:
        """Wait for all commits, and raise the error of the first that failed."""
        commits, self._last_commit = self._last_commit, []
        for each in commits:
            each.result()

    @contextmanager
    def without_waiting(self) -> Iterator[None]:
        """Let `commit` return at once. The exit waits for them all, unless the job was killed."""
        self._waits_for_commits = False
        try:
            yield
        except Exception:
            with suppress(Exception):
                self.wait()
            raise
        else:
            self.wait()
        finally:
            self._commits.shutdown(wait=False, cancel_futures=True)

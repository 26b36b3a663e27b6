"""What must hold when a run's tasks may land on different machines, as with CeleryExecutor."""

import socket
from pathlib import Path

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.flow.config import remote_executors
from peakflow.flow.connections import url_of


def local_paths(folder: str, results_conn_id: str | None) -> list[Path]:
    """The folder and the results' database, where they are a machine's own files."""
    paths = [folder.removeprefix("file://")] if folder.startswith(("/", "file://")) else []
    if results_conn_id:
        url = sa.make_url(url_of(results_conn_id))
        paths += [url.database or ""] if url.get_backend_name() == "sqlite" else []
    return [Path(path) for path in paths if path.startswith("/")]


def check_shared(request: Request) -> None:
    """Refuse to go on if this worker lacks what `prepare` made on its own.

    Workers may well mount one folder, so only another worker can tell that they do not.
    """
    if not remote_executors():
        return
    is_publishing = request.results_conn_id and request.settings.publish
    for path in local_paths(request.output, request.results_conn_id if is_publishing else None):
        if not path.exists():
            raise InputError(
                f"The worker {socket.gethostname()} has no {path}, which the task prepare made. "
                "Workers that share no folder need a root on HDFS or object storage, and a "
                "database server. If it has been deleted since, clear the run from prepare."
            )

"""Keeps Airflow's API server from locking itself out of SQLite.

The server writes its audit log on the event loop. If another request holds SQLite's write lock,
that request needs the same loop to commit, so both wait until one fails. The trigger form of a
paused DAG sends two such requests at once.
"""

import asyncio
from typing import Any


class SingleWriter:
    """ASGI middleware that serves the requests that may write one after another."""

    def __init__(self, app: Any) -> None:
        self._app, self._writing = app, asyncio.Lock()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope.get("method", "GET") == "GET":
            await self._app(scope, receive, send)
            return
        async with self._writing:
            await self._app(scope, receive, send)

"""The Airflow plugin. Every Airflow process loads it, so it imports little."""

import asyncio
import os
from contextlib import nullcontext
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from peakflow.flow.timetable import BackfillOnlyTimetable
from peakflow.ui import RUN_PLACEHOLDER


async def _pages(scope: Any, receive: Any, send: Any) -> None:
    from peakflow.ui.app import app

    await app(scope, receive, send)


def _single_writer(app: Any) -> Any:
    """Return ASGI middleware that serves the requests that may write one after another.

    Airflow's API server writes its audit log on the event loop. If another request holds SQLite's
    write lock, that request needs the same loop to commit, so both wait until one fails. The
    trigger form of a paused DAG sends two such requests at once.
    """
    writing = asyncio.Lock()

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        async with nullcontext() if scope.get("method", "GET") == "GET" else writing:
            await app(scope, receive, send)

    return serve


# Both tabs share a link, as Airflow keeps the open tab when you go from a DAG to one of its runs.
# It is relative to Airflow's base URL, so it holds behind a proxy too.
_TABS = [
    {
        "name": "Report",
        "destination": place,
        "url_route": f"peakflow_{place}",
        "href": f"peakflow/{{DAG_ID}}/tab?run_id={RUN_PLACEHOLDER}",
    }
    for place in ("dag", "dag_run")
]
_RESULTS = {
    "name": "Results",
    "destination": "nav",
    "nav_top_level": True,
    "url_route": "peakflow_results",
    "href": "peakflow/results",
}
_APPS = [{"name": "peakflow reports", "app": _pages, "url_prefix": "/peakflow"}]

# Only for the Airflow that `peakflow ui` starts, which is on SQLite.
_EMBEDDED = [{"name": "one writer at a time", "middleware": _single_writer}]


class PeakflowPlugin(AirflowPlugin):
    name = "peakflow"
    timetables = [BackfillOnlyTimetable]  # noqa: RUF012
    external_views = [*_TABS, _RESULTS]  # noqa: RUF012
    fastapi_apps = _APPS
    fastapi_root_middlewares = _EMBEDDED if "PEAKFLOW_EMBEDDED_UI" in os.environ else []

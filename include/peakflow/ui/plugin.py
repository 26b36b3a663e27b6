"""The Airflow plugin. Every Airflow process loads it, so it imports nothing more."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin


async def _pages(scope: Any, receive: Any, send: Any) -> None:
    from peakflow.ui.routes import app

    await app(scope, receive, send)


def _tab(destination: str, href: str) -> dict[str, str]:
    route = f"peakflow_{destination}"
    return {"name": "Report", "destination": destination, "url_route": route, "href": href}


# The links are relative to Airflow's base URL, so they hold behind a proxy too.
_TABS = [
    _tab("dag", "peakflow/{DAG_ID}/tab"),
    _tab("dag_run", "peakflow/{DAG_ID}/tab?run_id={RUN_ID}"),
]
_APPS = [{"name": "peakflow reports", "app": _pages, "url_prefix": "/peakflow"}]


class PeakflowPlugin(AirflowPlugin):
    name = "peakflow"
    external_views = _TABS
    fastapi_apps = _APPS

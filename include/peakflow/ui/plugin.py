"""The Airflow plugin. Every Airflow process loads it, so it imports nothing more."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

# Airflow fills this in on a run's page, and leaves it as it is on the DAG's.
RUN_PLACEHOLDER = "{RUN_ID}"


async def _pages(scope: Any, receive: Any, send: Any) -> None:
    from peakflow.ui.routes import app

    await app(scope, receive, send)


# One link for both, as Airflow keeps the open tab when you go from a DAG to one of its runs.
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
_APPS = [{"name": "peakflow reports", "app": _pages, "url_prefix": "/peakflow"}]


class PeakflowPlugin(AirflowPlugin):
    name = "peakflow"
    external_views = _TABS
    fastapi_apps = _APPS

"""A link from a task's page to its run's report."""

from typing import Any
from urllib.parse import urlencode

from airflow.sdk import BaseOperatorLink


class ReportLink(BaseOperatorLink):
    """Links to the report, since Airflow hides the tab from users who may not list plugins."""

    name = "Open the report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        """Return a link relative to Airflow's base URL, which a worker need not know."""
        place = {"run_id": ti_key.run_id, "group": operator.group_path}
        return f"peakflow/{ti_key.dag_id}/tab?{urlencode(place)}"

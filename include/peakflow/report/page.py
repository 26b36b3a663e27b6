"""The report: one HTML file that needs nothing else."""

from functools import cache
from typing import Any

from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined

from peakflow import __version__
from peakflow.report import wording
from peakflow.report.charts import charts, color
from peakflow.report.findings import Cluster, Findings
from peakflow.report.verdict import headline, numbering, verdict
from peakflow.request import Request
from peakflow.settings import DECLARED
from peakflow.store.files import Files

# These keep the page under 5 MB, whatever the number of clusters and columns.
_MOST_PROFILE_CELLS = 8000
_MOST_TOPICS_WITH_SAMPLES = 100

templates = Environment(
    loader=PackageLoader("peakflow.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
templates.globals["version"] = __version__
templates.filters |= {
    "whole": "{:,}".format,
    "signed": "{:+,}".format,
    "counted": wording.count,
    "number": wording.number,
    "percent": wording.percent,
    "shorten": wording.shorten,
    "color": color,
}


def render(request: Request, files: Files) -> str:
    return templates.get_template("report.html").render(contents(Findings.read(request, files)))


def contents(findings: Findings) -> dict[str, Any]:
    """The values that `report.html` is filled with."""
    plots = charts(findings)
    return {
        "findings": findings,
        "request": findings.request,
        "outline": findings.outline,
        "headline": headline(findings),
        "verdict": verdict(findings),
        "numbering": numbering(findings),
        "listed": _listed(findings.clusters),
        "with_samples": _MOST_TOPICS_WITH_SAMPLES,
        "settings": [
            (name, DECLARED[name].title, _as_text(getattr(findings.request.settings, name)))
            for name in findings.outline.settings
        ],
        "charts": plots,
        "bokeh": _bokeh_script() if plots else "",
    }


def _listed(clusters: list[Cluster]) -> list[Cluster]:
    columns = len(clusters[0].details.get("profile", ())) if clusters else 0
    return clusters[: _MOST_PROFILE_CELLS // max(columns, 1)]


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return ", ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


@cache
def _bokeh_script() -> str:
    return Resources(mode="inline", components=["bokeh"], log_level="warn").render_js()

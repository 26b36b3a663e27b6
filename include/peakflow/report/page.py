"""Rendering the report as one self-contained HTML file."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from bokeh.embed import json_item
from bokeh.resources import Resources
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from peakflow.core.version import __version__
from peakflow.report import wording
from peakflow.report.charts import cluster_map, colors
from peakflow.report.findings import Findings
from peakflow.report.section import ReportSection
from peakflow.report.verdict import doubts, headline, numbering, verdict
from peakflow.results.gates import FEWEST_ROWS

_SHARED_TEMPLATES = Path(__file__).with_name("templates")


@cache
def templates(*folders: Path | None) -> Environment:
    """Return the report's templates. Those in `folders` override the shared ones."""
    environment = Environment(
        loader=FileSystemLoader([*filter(None, folders), _SHARED_TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.globals["version"] = __version__
    environment.filters |= {
        "whole": "{:,}".format,
        "signed": "{:+,}".format,
        "counted": wording.count,
        "number": wording.number,
        "percent": wording.percent,
        "shorten": wording.shorten,
        "polyline": _polyline,
    }
    return environment


def render(findings: Findings, section: ReportSection) -> str:
    template = templates(section.templates).get_template("report.html")
    return template.render(contents(findings, section))


def contents(findings: Findings, section: ReportSection) -> dict[str, Any]:
    """Return the values that `report.html` is filled with."""
    settings = findings.request.settings
    # A pipeline's charts, doubts and columns need its own summaries, which are among the files.
    detailed = section if findings.has_files else ReportSection()
    plots = detailed.charts(findings)
    if findings.result and len(set(findings.result.map.x)) > 1:
        plots["map"] = cluster_map(findings, findings.result.map)
    return {
        "findings": findings,
        "request": findings.request,
        "pipeline": findings.pipeline,
        "section": section,
        "headline": headline(findings),
        "verdict": verdict(findings),
        "doubts": doubts(findings, detailed),
        "fewest_rows_to_judge": FEWEST_ROWS,
        "colors": colors(findings),
        "written": datetime.now(UTC),
        "numbering": numbering(findings),
        "listed": detailed.listed(findings.clusters),
        "settings": [
            (name, declared.title, _as_text(getattr(settings, name)))
            for name, declared in type(settings).model_fields.items()
        ],
        "charts": {name: json_item(plot) for name, plot in plots.items()},
        "bokeh": _bokeh_script() if plots else "",
    }


def _polyline(values: Sequence[float]) -> str:
    """Return the points of a trend line, in a box of 100 by 20 whose bottom is zero."""
    step, top = 100 / max(len(values) - 1, 1), max(values) or 1
    return " ".join(f"{at * step:.0f},{20 - 20 * each / top:.0f}" for at, each in enumerate(values))


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return (
        ", ".join(value) if isinstance(value, tuple | list) else "" if value is None else str(value)
    )


@cache
def _bokeh_script() -> str:
    return Resources(mode="inline", components=["bokeh"], log_level="warn").render_js()

"""The report's plots.

Users' text goes only into data columns, which Bokeh shows as text. In a title, an axis label or
a tooltip's template it would be read as TeX or HTML.
"""

from typing import Any

import numpy as np
from bokeh.embed import json_item
from bokeh.models import ColumnDataSource, HoverTool, NumeralTickFormatter, TapTool
from bokeh.palettes import Category20
from bokeh.plotting import figure

from peakflow.report.findings import Findings
from peakflow.report.wording import shorten
from peakflow.store.files import Summary

Plot = Any  # Bokeh's type stubs lack most of a figure's properties

_PALETTE = Category20[20][0::2] + Category20[20][1::2]
_COLORS = [each for each in _PALETTE if each not in ("#7f7f7f", "#c7c7c7")]
_GREY, _INK, _ACCENT = "#a9b1bc", "#5b6675", "#d9480f"
_LONGEST_LABEL = 60
_MOST_NUMBERED = 18
_MOST_ROUNDS_IN_A_TABLE = 6


def color(cluster_id: int) -> str:
    """By id, so that a cluster keeps its colour from day to day."""
    return _COLORS[(cluster_id - 1) % len(_COLORS)]


def charts(findings: Findings) -> dict[str, Any]:
    """The plots that there are data for, by the id of the element that each goes in."""
    plots = {}
    if findings.result and findings.result["map"]["x"]:
        plots["map"] = _map(findings)
    if findings.start.get("graph", {}).get("id"):
        plots["graph"] = _decision_graph(findings.start["graph"])
    if len(findings.rounds) > _MOST_ROUNDS_IN_A_TABLE and "moved" in findings.rounds[0]:
        plots["moves"] = _moves(findings.rounds)
    return {name: json_item(plot) for name, plot in plots.items()}


def _map(findings: Findings) -> Plot:
    sample, outline = findings.result["map"], findings.outline
    ids = {each.details["cluster"]: each.id for each in findings.clusters}
    shown = [ids.get(cluster) for cluster in sample["cluster"]]
    x, y = np.array(sample["x"], float), np.array(sample["y"], float)
    source = ColumnDataSource(
        {
            "x": x,
            "y": y,
            "cluster": [str(each or "none") for each in shown],
            "color": [color(each) if each else _GREY for each in shown],
            "label": [shorten(str(each), _LONGEST_LABEL) for each in sample["label"]],
        }
    )
    plot = _figure(420)
    plot.axis.visible = plot.grid.visible = False
    dots = plot.scatter(source=source, size=5, fill_color="color", line_color=None, alpha=0.65)
    _hover(plot, dots, [(outline.row, "@label"), (outline.cluster, "@cluster")])

    numbered = [each.id for each in findings.clusters[:_MOST_NUMBERED] if each.id in shown]
    members = [np.array(shown) == each for each in numbered]
    plot.text(
        x=[np.median(x[each]) for each in members],
        y=[np.median(y[each]) for each in members],
        text=list(map(str, numbered)),
        anchor="center",
        text_font_size="12px",
        text_font_style="bold",
        background_fill_color="white",
        background_fill_alpha=0.8,
        border_radius=8,
        padding=(5, 2),
    )
    return plot


def _decision_graph(graph: Summary) -> Plot:
    """The centres start out selected, and a click adds or removes one."""
    source = ColumnDataSource(
        {name: graph[name] for name in ("id", "density", "separation")}, name="candidates"
    )
    source.selected.indices = np.flatnonzero(graph["center"]).tolist()
    plot = _figure(
        420,
        x_axis_label="density",
        y_axis_label="distance to a denser row",
        x_axis_type=_axis_type(graph["density"]),
        y_axis_type=_axis_type(graph["separation"]),
    )
    plain = {"fill_color": _INK, "fill_alpha": 0.35, "line_color": None}
    dots = plot.scatter("density", "separation", source=source, size=7, **plain)
    dots.nonselection_glyph = None
    dots.selection_glyph = dots.glyph.clone(
        fill_color=_ACCENT, fill_alpha=1, line_color=_ACCENT, line_width=5
    )
    _hover(plot, dots, [("id", "@id"), ("density", "@density"), ("distance", "@separation")])
    plot.add_tools(TapTool(renderers=[dots], mode="xor", visible=False))
    return plot


def _moves(rounds: list[Summary]) -> Plot:
    source = ColumnDataSource(
        {name: [each[name] for each in rounds] for name in ("round", "moved")}
    )
    plot = _figure(200, x_axis_label="round", y_axis_label="titles moved")
    plot.toolbar_location = plot.toolbar.active_drag = None
    plot.xaxis.ticker.min_interval = plot.yaxis.ticker.min_interval = 1
    plot.yaxis.formatter = NumeralTickFormatter(format="0,0")
    plot.y_range.start = 0
    bars = plot.vbar(x="round", top="moved", source=source, width=0.7, color=_COLORS[0])
    _hover(plot, bars, [("round", "@round"), ("moved", "@moved{0,0}")])
    return plot


def _axis_type(values: list[float]) -> str:
    return "log" if 0 < 100 * min(values) < max(values) else "linear"


def _figure(height: int, **options: Any) -> Plot:
    plot: Plot = figure(
        height=height,
        sizing_mode="stretch_width",
        tools="pan,box_zoom,reset",
        outline_line_color=None,
        toolbar_location="above",
        **options,
    )
    plot.toolbar.logo = None
    plot.grid.grid_line_color = "#eef0f3"
    plot.axis.axis_line_color = plot.axis.major_tick_line_color = _GREY
    plot.axis.minor_tick_line_color = None
    plot.axis.axis_label_text_font_style = "normal"
    plot.axis.axis_label_text_color = plot.axis.major_label_text_color = _INK
    return plot


def _hover(plot: Plot, glyphs: Any, tooltips: list[tuple[str, str]]) -> None:
    plot.add_tools(HoverTool(renderers=[glyphs], tooltips=tooltips, limit=3, visible=False))

"""The map of the clusters, and the style that all plots share.

Users' text goes only into data columns, which Bokeh shows as text. In a title, an axis label or
a tooltip's template it would be read as TeX or HTML.
"""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, HoverTool
from bokeh.palettes import Category20
from bokeh.plotting import figure

from peakflow.report.findings import Findings
from peakflow.report.wording import shorten
from peakflow.summaries import Map

Plot = Any  # Bokeh's type stubs lack most of a figure's properties

_PALETTE = Category20[20][0::2] + Category20[20][1::2]
COLORS = [each for each in _PALETTE if each not in ("#7f7f7f", "#c7c7c7")]
_GREY, INK, ACCENT = "#a9b1bc", "#5b6675", "#d9480f"
TALL, SHORT = 420, 200  # pixels
_LONGEST_LABEL = 60  # what fits a tooltip
_MOST_NUMBERED = len(COLORS)  # more numbers on the map would cover it


def color(cluster_id: int) -> str:
    """By id, so that a cluster keeps its colour from day to day."""
    return COLORS[(cluster_id - 1) % len(COLORS)]


def cluster_map(findings: Findings, sample: Map) -> Plot:
    pipeline = findings.pipeline
    ids = {each.details.cluster: each.id for each in findings.clusters}
    shown = [ids.get(cluster) for cluster in sample.cluster]
    x, y = np.array(sample.x, float), np.array(sample.y, float)
    source = ColumnDataSource(
        {
            "x": x,
            "y": y,
            "cluster": [str(each or "none") for each in shown],
            "color": [color(each) if each else _GREY for each in shown],
            "label": [shorten(str(each), _LONGEST_LABEL) for each in sample.label],
        }
    )
    plot = new_plot(TALL)
    plot.axis.visible = plot.grid.visible = False
    dots = plot.scatter(source=source, size=5, fill_color="color", line_color=None, alpha=0.65)
    add_hover(plot, dots, [(pipeline.row_noun, "@label"), (pipeline.cluster_noun, "@cluster")])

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


def new_plot(height: int, **options: Any) -> Plot:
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
    plot.axis.axis_label_text_color = plot.axis.major_label_text_color = INK
    return plot


def add_hover(plot: Plot, glyphs: Any, tooltips: list[tuple[str, str]]) -> None:
    plot.add_tools(HoverTool(renderers=[glyphs], tooltips=tooltips, limit=3, visible=False))

"""The map of the clusters, and the style that all plots share.

Users' text goes only into data columns, which Bokeh shows as text. In a title, an axis label or
a tooltip's template it would be read as TeX or HTML.
"""

import math
from itertools import product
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
# These colours are legible on both a light and a dark page.
_GREY, INK, ACCENT = "#a9b1bc", "#7d8794", "#e8590c"
TALL, SHORT = 420, 200  # pixels
_LONGEST_LABEL = 60  # what fits a tooltip
_CELLS = 120  # the cells across the map; rows in one cell would overlap, so they are one dot
_DOT, _LARGEST_DOT = 4, 44  # pixels across, for one row and at most
# The share of the map that a label takes up on a phone, across and down.
_LABEL_SIZE = np.array([0.11, 0.06])


def colors(findings: Findings) -> dict[int, str]:
    """Give the largest clusters distinct colours. Each gets its id's colour, if that is free."""
    chosen: dict[int, str] = {}
    for cluster in findings.clusters[: len(COLORS)]:
        own = (cluster.id - 1) % len(COLORS)
        chosen[cluster.id] = next(c for c in COLORS[own:] + COLORS if c not in chosen.values())
    return chosen


def cluster_map(findings: Findings, sample: Map) -> Plot:
    pipeline, palette = findings.pipeline, colors(findings)
    ids = {each.details.cluster: each.id for each in findings.clusters}
    shown = np.array([0 if cluster is None else ids[cluster] for cluster in sample.cluster])
    places = np.column_stack([sample.x, sample.y]).astype(float)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-300)
    cells = np.column_stack([np.round(places * _CELLS), shown])
    _, first, counts = np.unique(cells, axis=0, return_index=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")  # small dots are drawn over large ones
    first, counts = first[order], counts[order]
    source = ColumnDataSource(
        {
            "x": places[first, 0],
            "y": places[first, 1],
            "size": np.minimum(_DOT * np.cbrt(counts), _LARGEST_DOT),
            "count": counts,
            "cluster": [str(each or "none") for each in shown[first]],
            "color": [palette.get(each, _GREY) for each in shown[first]],
            "label": [shorten(sample.label[at], _LONGEST_LABEL) for at in first],
        },
        name="dots",
    )
    plot = new_plot(TALL)
    plot.axis.visible = plot.grid.visible = False
    plot.x_range.range_padding = plot.y_range.range_padding = 0.2
    dots = plot.scatter(source=source, size="size", fill_color="color", line_color=None, alpha=0.7)
    tooltips = [(pipeline.row_noun, "@label"), (pipeline.cluster_noun, "@cluster")]
    add_hover(plot, dots, [*tooltips, ("sampled here", "@count")])

    labels = _label_places({each: places[shown == each] for each in palette if each in shown})
    plot.text(
        x=[x for x, _ in labels.values()],
        y=[y for _, y in labels.values()],
        text=list(map(str, labels)),
        name="labels",
        anchor="center",
        text_font_size="12px",
        text_font_style="bold",
        text_color="black",
        background_fill_color="white",
        background_fill_alpha=0.8,
        border_line_color=[palette[each] for each in labels],
        border_line_width=2,
        border_radius=8,
        padding=(5, 2),
    )
    return plot


def _label_places(members: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Put each label at the free place that is nearest to just above the middle of its cluster."""
    steps = np.array(sorted(product(range(-4, 5), repeat=2), key=lambda step: math.hypot(*step)))
    placed: dict[int, np.ndarray] = {}
    for cluster, places in members.items():
        for place in np.median(places, axis=0) + (steps + np.array([0, 1])) * _LABEL_SIZE:
            if all((abs(place - other) > 0.99 * _LABEL_SIZE).any() for other in placed.values()):
                placed[cluster] = place
                break
    return placed


def new_plot(height: int, **options: Any) -> Plot:
    plot: Plot = figure(
        height=height,
        sizing_mode="stretch_width",
        tools="pan,box_zoom,reset",
        outline_line_color=None,
        toolbar_location="above",
        active_drag=None,  # so that a swipe scrolls the page
        background_fill_color=None,
        border_fill_color=None,
        **options,
    )
    plot.toolbar.logo = None
    plot.grid.grid_line_color, plot.grid.grid_line_alpha = INK, 0.15
    plot.axis.axis_line_color = plot.axis.major_tick_line_color = _GREY
    plot.axis.minor_tick_line_color = None
    plot.axis.axis_label_text_font_style = "normal"
    plot.axis.axis_label_text_color = plot.axis.major_label_text_color = INK
    return plot


def add_hover(plot: Plot, glyphs: Any, tooltips: list[tuple[str, str]]) -> None:
    plot.add_tools(HoverTool(renderers=[glyphs], tooltips=tooltips, limit=3, visible=False))

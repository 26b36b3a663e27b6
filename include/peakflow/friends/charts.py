"""The decision graph."""

import numpy as np
from bokeh.models import ColumnDataSource, TapTool

from peakflow.friends.summaries import DecisionGraph
from peakflow.report.charts import ACCENT, INK, TALL, Plot, add_hover, new_plot

_LOG_AXIS_RANGE = 100  # values that span more would crowd into one corner of a linear axis


def decision_graph(graph: DecisionGraph) -> Plot:
    """The centres start out selected, and a click adds or removes one."""
    source = ColumnDataSource(
        {name: getattr(graph, name) for name in ("id", "density", "separation")}, name="candidates"
    )
    source.selected.indices = np.flatnonzero(graph.center).tolist()
    plot = new_plot(
        TALL,
        x_axis_label="density",
        y_axis_label="distance to a denser row",
        x_axis_type=_axis_type(graph.density),
        y_axis_type=_axis_type(graph.separation),
    )
    plain = {"fill_color": INK, "fill_alpha": 0.35, "line_color": None}
    dots = plot.scatter("density", "separation", source=source, size=7, **plain)
    dots.nonselection_glyph = None
    dots.selection_glyph = dots.glyph.clone(
        fill_color=ACCENT, fill_alpha=1, line_color=ACCENT, line_width=5
    )
    add_hover(plot, dots, [("id", "@id"), ("density", "@density"), ("distance", "@separation")])
    plot.add_tools(TapTool(renderers=[dots], mode="xor", visible=False))
    return plot


def _axis_type(values: list[float]) -> str:
    return "log" if 0 < _LOG_AXIS_RANGE * min(values) < max(values) else "linear"

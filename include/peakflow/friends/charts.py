"""Draw the decision graph, from which a user can pick the groups' centres."""

from dataclasses import asdict

from bokeh.models import ColumnDataSource

from peakflow.friends.summaries import DecisionGraph
from peakflow.report.charts import ACCENT, INK, TALL, Plot, add_hover, new_plot

_LOG_AXIS_RANGE = 100  # values that span more would crowd into one corner of a linear axis


def decision_graph(graph: DecisionGraph) -> Plot:
    """Plot density against separation. `own_charts.js` puts the chosen centres in `picks`."""
    source = ColumnDataSource(asdict(graph), name="candidates")
    plot = new_plot(
        TALL,
        x_axis_label="density",
        y_axis_label="distance to a denser row",
        x_axis_type=_axis_type(graph.density),
        y_axis_type=_axis_type(graph.separation),
    )
    place = "density", "separation"
    dots = plot.scatter(*place, source=source, size=7, color=INK, alpha=0.4, line_color=None)
    picks = ColumnDataSource({name: [] for name in place}, name="picks")
    plot.scatter(*place, source=picks, size=12, color=ACCENT)
    add_hover(plot, dots, [("id", "@id"), ("density", "@density"), ("distance", "@separation")])
    return plot


def _axis_type(values: list[float]) -> str:
    return "log" if 0 < _LOG_AXIS_RANGE * min(values) < max(values) else "linear"

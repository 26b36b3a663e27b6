"""Draw the chart of how many titles changed topic in each round."""

from collections.abc import Sequence

from bokeh.models import ColumnDataSource, NumeralTickFormatter

from peakflow.report.charts import COLORS, SHORT, Plot, add_hover, new_plot
from peakflow.titles.summaries import KMeansRound


def moves(rounds: Sequence[KMeansRound]) -> Plot:
    source = ColumnDataSource(
        {name: [getattr(each, name) for each in rounds] for name in ("round", "moved")}
    )
    plot = new_plot(SHORT, x_axis_label="round", y_axis_label="titles moved")
    plot.toolbar_location = None
    plot.xaxis.ticker.min_interval = plot.yaxis.ticker.min_interval = 1
    plot.yaxis.formatter = NumeralTickFormatter(format="0,0")
    plot.y_range.start = 0
    bars = plot.vbar(x="round", top="moved", source=source, width=0.7, color=COLORS[0])
    add_hover(plot, bars, [("round", "@round"), ("moved", "@moved{0,0}")])
    return plot

"""The checks that stand between a result and its readers."""

from typing import Literal

from peakflow.settings import ResultSettings
from peakflow.summaries import Gate, ResultSummary

FEWEST_ROWS = 1000  # below this, shares swing too much to judge by


def judge(result: ResultSummary, last_rows: int | None, settings: ResultSettings) -> list[Gate]:
    """Check a result summary. `last_rows` is the size of the result before it, if any."""
    rows = result.rows
    sizes = [cluster.size for cluster in result.clusters]
    unclustered, largest = 1 - sum(sizes) / rows, max(sizes, default=0) / rows
    volume = rows / last_rows if last_rows else 1
    return [
        Gate(
            "Volume",
            _outcome((last_rows or 0) >= FEWEST_ROWS, volume >= settings.min_volume),
            f"{rows:,} rows are {volume:.1%} of the last result's {last_rows:,} "
            f"(at least {settings.min_volume:.0%} needed)"
            if last_rows
            else "there is no earlier result to compare with",
            "min_volume=0",
        ),
        Gate(
            "Rows without a cluster",
            _outcome(rows >= FEWEST_ROWS, unclustered <= settings.max_unclustered),
            f"{unclustered:.1%} of the rows have no cluster "
            f"(at most {settings.max_unclustered:.0%} allowed)",
            "max_unclustered=1",
        ),
        Gate(
            "Largest cluster",
            _outcome(rows >= FEWEST_ROWS and len(sizes) > 1, largest <= settings.max_cluster_share),
            f"the largest cluster holds {largest:.1%} of the rows "
            f"(at most {settings.max_cluster_share:.0%} allowed)",
            "max_cluster_share=1",
        ),
    ]


def _outcome(applies: bool, passes: bool) -> Literal["passed", "failed", "not applied"]:
    return "not applied" if not applies else "passed" if passes else "failed"

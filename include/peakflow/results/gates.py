"""The gates, which are the checks that a result must pass before it is published."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from peakflow.results.ledger import LINKED_ROWS
from peakflow.summaries import ExportSummary, Gate, ResultSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.settings import ResultSettings

FEWEST_ROWS = 1000  # below this, shares swing too much to judge by
# Friendships and blocks pile up, so even a small table of them seldom loses half in a night.
_FEWEST_LINKS = 20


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


def judge_empty(export: ExportSummary, last_rows: int, settings: ResultSettings) -> list[Gate]:
    """Return a failed gate for an export without rows, if the last result had any rows."""
    if not last_rows or not settings.min_volume:
        return []
    finding = (
        f"table {export.table} shows no rows, but the last result has {last_rows:,}. It may have "
        "been emptied for a reload, or row-level security may hide its rows from this login"
    )
    return [Gate("Volume", "failed", finding, "min_volume=0")]


def judge_links(
    links: Mapping[str, int], last_metrics: Mapping[str, Any] | None, settings: ResultSettings
) -> list[Gate]:
    """Check that no linked table, such as the blocks, has been emptied or has shrunk."""
    last_links = (last_metrics or {}).get(LINKED_ROWS, {})
    return [
        Gate(
            f"Volume of {name}",
            _outcome(last >= _FEWEST_LINKS or not rows, rows / last >= settings.min_volume),
            f"{rows:,} rows of {name} are {rows / last:.1%} of the last result's {last:,} "
            f"(at least {settings.min_volume:.0%} needed)",
            "min_volume=0",
        )
        for name, rows in links.items()
        if (last := last_links.get(name))
    ]


def _outcome(applies: bool, passes: bool) -> Literal["passed", "failed", "not applied"]:
    return "not applied" if not applies else "passed" if passes else "failed"

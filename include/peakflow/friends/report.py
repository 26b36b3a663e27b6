"""The friend groups' part of the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from peakflow.friends.ranking_report import ranking_sentences
from peakflow.friends.summaries import CentersSummary, RecommendSummary
from peakflow.report.findings import Findings, ShownCluster
from peakflow.report.section import ReportSection, size_cells, size_headings
from peakflow.report.wording import number, shorten, text_table

_MOST_PROFILE_CELLS = 8000  # keeps the page under 5 MB, whatever the groups and columns
# What fits a terminal's width.
_MOST_COLUMNS, _LONGEST_COLUMN_NAME, _LONGEST_ID = 6, 16, 36


class FriendReport(ReportSection):
    templates = Path(__file__).with_name("templates")
    lookup_prompt = "A user's id, for their group and friends"

    def charts(self, findings: Findings) -> dict[str, Any]:
        from peakflow.friends.charts import decision_graph  # Bokeh is slow to import

        centers = findings.summary(CentersSummary)
        return {"graph": decision_graph(centers.graph)} if centers and centers.graph.id else {}

    def listed(self, clusters: list[ShownCluster]) -> list[ShownCluster]:
        columns = len(clusters[0].details.profile) if clusters else 1
        return clusters[: _MOST_PROFILE_CELLS // columns]

    def remarks(self, findings: Findings) -> list[str]:
        result = findings.summary(RecommendSummary)
        return ranking_sentences(result) if result else []

    def lines(self, findings: Findings, clusters: Sequence[ShownCluster]) -> list[str]:
        columns = list(clusters[0].details.profile)[:_MOST_COLUMNS]
        names = (shorten(name, _LONGEST_COLUMN_NAME) for name in columns)
        rows = [
            [
                *size_cells(group),
                shorten(group.details.center_id, _LONGEST_ID),
                *(number(group.details.profile[name].median) for name in columns),
            ]
            for group in clusters
        ]
        table = text_table([*size_headings(findings), "centre", *names], rows)
        return [*table, "  (each column's median)"]

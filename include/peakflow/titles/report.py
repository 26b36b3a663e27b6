"""The title topics' part of the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from peakflow.report.findings import Findings, ShownCluster
from peakflow.report.section import ReportSection, size_cells, size_headings
from peakflow.report.wording import shorten, text_table

_MOST_ROUNDS_IN_A_TABLE = 6  # more are easier to take in as a chart
# What fits a terminal's width.
_MOST_KEYWORDS, _LONGEST_KEYWORDS, _LONGEST_TITLE = 4, 36, 48


class TitleReport(ReportSection):
    templates = Path(__file__).with_name("templates")
    lookup_prompt = "Any headline, or a title's id, for its topic"

    def charts(self, findings: Findings) -> dict[str, Any]:
        from peakflow.titles.charts import moves  # Bokeh is slow to import

        rounds = findings.rounds
        return {"moves": moves(rounds)} if len(rounds) > _MOST_ROUNDS_IN_A_TABLE else {}

    def caption(self, cluster: ShownCluster) -> str:
        return ", ".join(cluster.details.keywords[:_MOST_KEYWORDS])

    def lines(self, findings: Findings, clusters: Sequence[ShownCluster]) -> list[str]:
        rows = [
            [
                *size_cells(topic),
                shorten(self.caption(topic), _LONGEST_KEYWORDS),
                shorten(topic.details.representative, _LONGEST_TITLE),
            ]
            for topic in clusters
        ]
        words = ["keywords", "representative"]
        return text_table([*size_headings(findings), *words], rows, left_aligned=words)

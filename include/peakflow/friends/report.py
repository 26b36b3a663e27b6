"""The friend groups' part of the report."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from peakflow.friends.ranking_report import ranking_sentences
from peakflow.friends.summaries import CentersSummary, Group, RecommendSummary
from peakflow.report.findings import Findings, ShownCluster
from peakflow.report.section import ReportSection, size_cells, size_headings
from peakflow.report.wording import number, percent, shorten, text_table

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

    def centers(self, findings: Findings) -> CentersSummary | None:
        return findings.summary(CentersSummary)

    def profile_columns(self, clusters: Sequence[ShownCluster]) -> tuple[list[str], list[str]]:
        """The numbers and the categories that any of the groups has a value of."""
        numbers = dict.fromkeys(name for each in clusters for name in each.details.profile)
        categories = dict.fromkeys(name for each in clusters for name in each.details.shares)
        return list(numbers), list(categories)

    def listed(self, clusters: list[ShownCluster]) -> list[ShownCluster]:
        columns = sum(map(len, self.profile_columns(clusters)))
        return clusters[: _MOST_PROFILE_CELLS // max(columns, 1)]

    def remarks(self, findings: Findings) -> list[str]:
        result = findings.summary(RecommendSummary)
        return ranking_sentences(result) if result else []

    def lines(self, findings: Findings, clusters: Sequence[ShownCluster]) -> list[str]:
        columns = self.profile_columns(clusters)[0][:_MOST_COLUMNS]
        names = (shorten(name, _LONGEST_COLUMN_NAME) for name in columns)
        rows = [
            [
                *size_cells(group),
                shorten(group.details.center_id, _LONGEST_ID),
                *(_median(group.details, name) for name in columns),
            ]
            for group in clusters
        ]
        table = text_table([*size_headings(findings), "centre", *names], rows)
        return [*table, "  (each column's median)", *_names(clusters), *_notes(findings)]


def _median(group: Group, column: str) -> str:
    return number(group.profile[column].median) if column in group.profile else ""


def _names(clusters: Sequence[ShownCluster]) -> list[str]:
    rows = [
        [str(group.id), percent(group.details.stability), group.details.name]
        for group in clusters
        if group.details.stability is not None
    ]
    return text_table(["group", "stability", "name"], rows, ["name"]) if rows else []


def _notes(findings: Findings) -> Iterator[str]:
    centers = findings.summary(CentersSummary)
    if centers and not centers.natural:
        yield "These are segments, not natural groups: they overlap, with no valley between them."
    for column, reason in centers.left_out.items() if centers else ():
        yield f"Left out: {column!r} {reason}."

"""Build the friend groups' part of the report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from peakflow.core.names import fold
from peakflow.friends.lookup import UserAnswer, look_up_user
from peakflow.friends.ranking_report import figures_by_night, ranking_sentences, search_sentences
from peakflow.friends.shown_columns import ShownColumn, shown_columns
from peakflow.friends.summaries import IMPUTED, CentersSummary, Group, RecommendSummary
from peakflow.report.findings import Findings, ShownCluster
from peakflow.report.section import ReportSection, size_cells, size_headings
from peakflow.report.wording import count, number, percent, shorten, text_table
from peakflow.results.queries.lookup import Lookup

_MOST_PROFILE_CELLS = 8000  # keeps the page under 5 MB, whatever the groups and columns
_LEAST_STABILITY = 0.6  # a mean Jaccard index; below it, resamples keep little of a group together
# These limits keep the printed table within a terminal's width.
_MOST_COLUMNS, _LONGEST_COLUMN_NAME, _LONGEST_ID = 6, 16, 36


class FriendReport(ReportSection):
    templates = Path(__file__).with_name("templates")
    lookup_prompt = "A user's id, for their group and friends"

    def charts(self, findings: Findings) -> dict[str, Any]:
        from peakflow.friends.charts import decision_graph  # Bokeh is slow to import

        centers = self.centers(findings)
        if not centers or len(centers.graph.id) < 2:  # there is nothing to choose
            return {}
        return {"graph": decision_graph(centers.graph)}

    def look_up(self, lookup: Lookup, text: str) -> UserAnswer:
        return look_up_user(lookup, text)

    def member_columns(self, lookup: Lookup) -> list[str]:
        """Return the profile columns, and then those that the groups were found by."""
        profiles = (json.loads(each.profile) for each in lookup.rows(lookup.tables.shown_clusters))
        names = dict.fromkeys(name for profile in profiles for name in profile if name)
        first = set(map(fold, lookup.result.settings.get("profile_columns") or ()))
        return sorted(names, key=lambda name: fold(name) not in first)

    def centers(self, findings: Findings) -> CentersSummary | None:
        return findings.summary(CentersSummary)

    def shown_columns(
        self, findings: Findings, clusters: Sequence[ShownCluster]
    ) -> list[ShownColumn]:
        asked_for = getattr(findings.request.settings, "profile_columns", None) or ()
        return shown_columns([each.details for each in clusters], asked_for)

    def listed(self, clusters: list[ShownCluster]) -> list[ShownCluster]:
        columns = shown_columns([each.details for each in clusters])
        return clusters[: _MOST_PROFILE_CELLS // max(len(columns), 1)]

    def remarks(self, findings: Findings) -> list[str]:
        result = findings.summary(RecommendSummary)
        return [*ranking_sentences(result), *search_sentences(result)] if result else []

    def doubts(self, findings: Findings) -> list[str]:
        said, centers = [], self.centers(findings)
        if centers and not centers.natural:
            said.append("These are segments, not natural groups: some of them run into each other.")
        stabilities = [group.details.stability for group in findings.clusters]
        if unstable := sum(each is not None and each < _LEAST_STABILITY for each in stabilities):
            said.append(
                f"Another sample of the users would give other borders to {unstable} of "
                f"{count(len(stabilities), 'group')}."
            )
        return said

    def recall_by_night(self, findings: Findings) -> dict[str, list[float]]:
        history = findings.status.history if findings.status else ()
        return figures_by_night(result.metrics for result in history)

    def lines(self, findings: Findings, clusters: Sequence[ShownCluster]) -> list[str]:
        groups = [
            [*size_cells(group), percent(group.details.stability or 0), group.name]
            for group in clusters
        ]
        numbers = dict.fromkeys(name for each in clusters for name in each.details.profile)
        columns = list(numbers)[:_MOST_COLUMNS]
        names = (shorten(name, _LONGEST_COLUMN_NAME) for name in columns)
        medians = [
            [
                str(group.id),
                shorten(group.details.center_id, _LONGEST_ID),
                *(_median(group.details, name) for name in columns),
            ]
            for group in clusters
        ]
        centers = self.centers(findings)
        treatments = centers.treatments.items() if centers else ()
        left_out = centers.left_out if centers else {}
        return [
            *text_table([*size_headings(findings), "stability", "name"], groups, ["name"]),
            "",
            *text_table(["group", "centre", *names], medians),
            *(["  (each column's median)"] if columns else []),
            *(f"Column {column!r}: {text}." for column, text in treatments if IMPUTED in text),
            *(
                f"Left out of the groups: {column!r} {reason}."
                for column, reason in left_out.items()
            ),
        ]


def _median(group: Group, column: str) -> str:
    return number(group.profile[column].median) if column in group.profile else ""

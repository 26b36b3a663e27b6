"""Build the title topics' part of the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from peakflow.report.findings import Findings, ShownCluster
from peakflow.report.section import ReportSection, size_cells, size_headings
from peakflow.report.wording import count, shorten, text_table
from peakflow.results.queries.lookup import Lookup
from peakflow.results.tables import ResultTables
from peakflow.titles.lookup import TitleAnswer, look_up_title
from peakflow.titles.shown_stories import (
    ShownStory,
    is_compared,
    leading_stories,
    published_stories,
    shown_stories,
)
from peakflow.titles.story_history import story_histories
from peakflow.titles.summaries import DescribeSummary

_MOST_ROUNDS_IN_A_TABLE = 6  # more are easier to take in as a chart
_SMALL_TOPIC = 10  # fewer titles can be held together by one common word
# These limits keep the printed table within a terminal's width.
_MOST_KEYWORDS, _LONGEST_NAME, _LONGEST_TITLE = 4, 36, 48
_MOST_LINES = 6  # of stories, and of what was set aside; the page lists more


class TitleReport(ReportSection):
    templates = Path(__file__).with_name("templates")
    lookup_prompt = "Any headline, or a title's id, for its topic and story"

    def charts(self, findings: Findings) -> dict[str, Any]:
        from peakflow.titles.charts import moves  # Bokeh is slow to import

        rounds = findings.rounds
        return {"moves": moves(rounds)} if len(rounds) > _MOST_ROUNDS_IN_A_TABLE else {}

    def caption(self, cluster: ShownCluster) -> str:
        return ", ".join(cluster.details.keywords[:_MOST_KEYWORDS])

    def first_finding(self, findings: Findings) -> str:
        for story in leading_stories(findings):
            label = story.mark.capitalize() or "Largest"
            return f"{label} story: {story.name} ({count(story.size, 'title')})"
        return super().first_finding(findings)

    def doubts(self, findings: Findings) -> list[str]:
        topics = [each for each in findings.leading if not each.details.is_section]
        small = sum(topic.details.size < _SMALL_TOPIC for topic in topics)
        if 2 * small <= len(topics):
            return []
        return [
            f"{small} of {count(len(topics), 'topic')} have under {_SMALL_TOPIC} titles, "
            "so chance may have put them together."
        ]

    def history(
        self, connection: sa.Connection, tables: ResultTables, results: Sequence[sa.Row[Any]]
    ) -> dict[str, Any]:
        topics = tables.clusters.c
        never_shown = (
            sa.select(topics.stable_id)
            .where(topics.result_id.in_([each.result_id for each in results]))
            .group_by(topics.stable_id)
            .having(sa.func.count(sa.case((topics.miscellaneous, 1))) == sa.func.count())
        )
        return {
            "folded": list(connection.scalars(never_shown)),
            "stories": story_histories(connection, tables.rows["stories"], results),
            "listed": published_stories(connection, tables, results),
        }

    def look_up(self, lookup: Lookup, text: str) -> TitleAnswer:
        return look_up_title(lookup, text)

    def stories(self, findings: Findings) -> list[ShownStory]:
        return shown_stories(findings)

    def compares_stories(self, findings: Findings) -> bool:
        return is_compared(findings)

    def lines(self, findings: Findings, clusters: Sequence[ShownCluster]) -> list[str]:
        rows = [
            [
                *size_cells(topic),
                shorten(self.name(topic), _LONGEST_NAME),
                shorten(topic.details.representative, _LONGEST_TITLE),
            ]
            for topic in clusters
        ]
        words = ["name", "representative"]
        return text_table([*size_headings(findings), *words], rows, left_aligned=words)

    def remarks(self, findings: Findings) -> list[str]:
        return [*_story_lines(findings), *_set_aside_lines(findings)]


def _story_lines(findings: Findings) -> list[str]:
    rows = [
        [story.id, f"{story.size:,}", story.mark, shorten(story.name, _LONGEST_TITLE)]
        for story in leading_stories(findings)[:_MOST_LINES]
    ]
    words = ["trend", "representative"]
    return text_table(["story", "titles", *words], rows, words) if rows else []


def _set_aside_lines(findings: Findings) -> list[str]:
    result = findings.summary(DescribeSummary)
    if not result or not (result.marked_up or result.boilerplate):
        return []
    counts = [("markup, links or mentions", result.marked_up), *result.boilerplate.items()]
    rows = [[shorten(name, _LONGEST_TITLE), f"{rows:,}"] for name, rows in counts if rows]
    return text_table(["set aside", "titles"], rows[:_MOST_LINES], ["set aside"])

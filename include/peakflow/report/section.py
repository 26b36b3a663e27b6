"""A pipeline's own part of the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from peakflow.report.findings import Findings, ShownCluster
from peakflow.report.wording import count, percent, text_table
from peakflow.results.queries.lookup import Answer, Lookup
from peakflow.results.tables import ResultTables


class ReportSection:
    """The default section, which lists the clusters' sizes. A pipeline overrides it to add more.

    Files in the folder `templates` take the place of the shared ones with the same name:
    `lead.html`, `clusters.html`, `own_section.html`, `own_charts.html`, `own_history.html`,
    `rounds.html` and `answer.html`. `lead.html` is also shown once a run's files are gone.
    """

    templates: Path | None = None
    lookup_prompt = "A row's id, for its cluster"

    def charts(self, findings: Findings) -> dict[str, Any]:
        """Return Bokeh plots, by the id of the HTML element that each goes in."""
        return {}

    def listed(self, clusters: list[ShownCluster]) -> list[ShownCluster]:
        """Return as many of the clusters, largest first, as keep the page under 5 MB."""
        return clusters

    def name(self, cluster: ShownCluster) -> str:
        return cluster.name or self.caption(cluster)

    def caption(self, cluster: ShownCluster) -> str:
        """Return a few words that distinguish a cluster from the others."""
        return cluster.details.name

    def first_finding(self, findings: Findings) -> str:
        """Return the one line by which the list of results describes this result."""
        noun, rows = findings.pipeline.cluster_noun, findings.pipeline.row_noun
        ranked = ("Rising", findings.rising), ("New", findings.new), ("Largest", findings.leading)
        for label, clusters in ranked:
            if clusters:
                return f"{label} {noun}: {self.name(clusters[0])} ({count(clusters[0].size, rows)})"
        return ""

    def doubts(self, findings: Findings) -> list[str]:
        """Return warnings about the result, which are shown at the top of its report."""
        return []

    def remarks(self, findings: Findings) -> list[str]:
        """Return more lines about the result, for the terminal and for `own_section.html`."""
        return []

    def history(
        self, connection: sa.Connection, tables: ResultTables, results: Sequence[sa.Row[Any]]
    ) -> dict[str, Any]:
        """Read what the report shows of the pipeline's own tables. `results` are oldest first."""
        return {}

    def look_up(self, lookup: Lookup, text: str) -> Answer:
        """Return what the result says about the row with this id."""
        return lookup.membership(text)

    def member_columns(self, lookup: Lookup) -> list[str]:
        """Return the source table's columns that a list of members shows beside their ids."""
        return []

    def lines(self, findings: Findings, clusters: Sequence[ShownCluster]) -> list[str]:
        """Return the lines that describe the clusters in the terminal."""
        return text_table(size_headings(findings), [size_cells(each) for each in clusters])


def size_headings(findings: Findings) -> list[str]:
    return [findings.pipeline.cluster_noun, f"{findings.pipeline.row_noun}s", "share"]


def size_cells(cluster: ShownCluster) -> list[str]:
    return [str(cluster.id), f"{cluster.size:,}", percent(cluster.share)]

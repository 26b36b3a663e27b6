"""The short summary that the command line prints."""

from collections.abc import Sequence

from rich.cells import cell_len

from peakflow.report.findings import Cluster, Findings
from peakflow.report.verdict import headline, numbering, verdict
from peakflow.report.wording import count, harmless, number, percent, shorten
from peakflow.request import Request
from peakflow.store.files import Files

_MOST_CLUSTERS = 12
_MOST_COLUMNS = 6
_MOST_KEYWORDS = 4


def lines(request: Request, files: Files) -> list[str]:
    findings = Findings.read(request, files)
    noun = findings.outline.cluster
    said = [headline(findings), *_clusters(findings)]
    if findings.reasons:
        reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in findings.reasons)
        said.append(f"Without a {noun}: {reasons}.")
    if day := findings.publication.get("previous_day"):
        said.append(
            f"Since {day}: {len(findings.new):,} new, {len(findings.rising):,} rising, "
            f"{len(findings.ended):,} ended."
        )
    said += filter(None, [numbering(findings), verdict(findings).sentence])
    return [harmless(line) for line in said]


def table(rows: Sequence[Sequence[str]], text_columns: int = 0) -> list[str]:
    """Columns aligned to the right, but for the last `text_columns`. A hanzi is two cells wide."""
    columns = [[harmless(cell) for cell in column] for column in zip(*rows, strict=True)]
    padded = []
    for at, column in enumerate(columns):
        width, is_text = max(map(cell_len, column)), at >= len(columns) - text_columns
        gaps = [(cell, " " * (width - cell_len(cell))) for cell in column]
        padded.append([cell + gap if is_text else gap + cell for cell, gap in gaps])
    return [f"  {'  '.join(row)}".rstrip() for row in zip(*padded, strict=True)]


def _clusters(findings: Findings) -> list[str]:
    shown, noun = findings.clusters[:_MOST_CLUSTERS], findings.outline.cluster
    if not shown:
        return []
    rows = _groups(shown) if noun == "group" else _topics(shown)
    if more := len(findings.clusters) - len(shown):
        rows.append(f"  and {count(more, f'more {noun}')}")
    return rows


def _groups(groups: list[Cluster]) -> list[str]:
    columns = list(groups[0].details["profile"])[:_MOST_COLUMNS]
    rows = [["group", "users", "share", "centre", *(shorten(name, 16) for name in columns)]]
    for group in groups:
        medians = (number(group.details["profile"][name]["median"]) for name in columns)
        rows.append([*_size(group), shorten(group.details["center_id"], 36), *medians])
    return [*table(rows), "  (each column's median)"]


def _topics(topics: list[Cluster]) -> list[str]:
    rows = [["topic", "titles", "share", "keywords", "representative"]]
    for topic in topics:
        keywords = shorten(", ".join(topic.details["keywords"][:_MOST_KEYWORDS]), 36)
        rows.append([*_size(topic), keywords, shorten(topic.details["representative"], 48)])
    return table(rows, text_columns=2)


def _size(cluster: Cluster) -> list[str]:
    return [str(cluster.id), f"{cluster.size:,}", percent(cluster.share)]

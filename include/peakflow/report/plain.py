"""The short summary that the command line prints."""

from peakflow.report.findings import Findings
from peakflow.report.section import ReportSection
from peakflow.report.verdict import doubts, headline, numbering, verdict
from peakflow.report.wording import count, escape_control_characters

_MOST_CLUSTERS = 12  # so that the summary fits one screen


def lines(findings: Findings, section: ReportSection) -> list[str]:
    said = [headline(findings), *doubts(findings, section), *_clusters(findings, section)]
    if findings.reasons:
        reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in findings.reasons)
        said.append(f"Without a {findings.pipeline.cluster_noun}: {reasons}.")
    said += section.remarks(findings)
    if findings.publication and (day := findings.publication.previous_day):
        quiet = f"{len(findings.quiet):,} quiet, " if findings.quiet else ""
        said.append(
            f"Since {day}: {len(findings.new):,} new, {len(findings.rising):,} rising, "
            f"{quiet}{len(findings.ended):,} ended."
        )
    said += filter(None, [numbering(findings), verdict(findings).sentence])
    return [escape_control_characters(line) for line in said]


def _clusters(findings: Findings, section: ReportSection) -> list[str]:
    shown, pipeline = findings.leading[:_MOST_CLUSTERS], findings.pipeline
    rows = section.lines(findings, shown) if shown else []
    if more := len(findings.clusters) - len(shown):
        rows.append(f"  and {count(more, f'more {pipeline.cluster_noun}')}")
    return rows

"""The two sentences at the top of a report: what the run found, and what became of it."""

from dataclasses import dataclass

from peakflow.report.findings import Findings
from peakflow.report.section import ReportSection
from peakflow.report.wording import count
from peakflow.results.ledger_tables import Status

_STATUS_WORDING = {
    Status.REPLACED: ("Replaced", "was replaced by a later run"),
    Status.WITHDRAWN: ("Withdrawn", "was rolled back"),
    Status.EXPIRED: ("Expired", "has passed its retention"),
}


@dataclass(frozen=True)
class Verdict:
    label: str
    tone: str  # good, neutral or bad
    sentence: str


def headline(findings: Findings) -> str:
    row, cluster = findings.pipeline.row_noun, findings.pipeline.cluster_noun
    export, start, result = findings.export, findings.start, findings.result
    if result:
        rows = count(result.rows, row)
        verb = "falls" if result.rows == 1 else "fall"
        left = sum(result.reasons.values())
        rest = f"; {left:,} {'has' if left == 1 else 'have'} no {cluster}" if left else ""
        if not findings.clusters:
            return f"No {cluster} was found among {rows}."
        return f"{rows} {verb} into {count(len(findings.clusters), cluster)}{rest}."
    if start:
        rounds = f", then ran {count(len(findings.rounds), 'round')}" if findings.rounds else ""
        return f"Found {count(start.k, 'centre')} among {count(start.rows, row)}{rounds}."
    if findings.loop:
        return f"Ran {count(len(findings.rounds), 'round')}."
    if export and not export.rows:
        return f"Table {export.table} has no rows for {findings.request.day}."
    if export:
        return f"Copied {count(export.rows, 'row')} of table {export.table}."
    return "This run has no result."


def verdict(findings: Findings) -> Verdict:
    request, step = findings.request, findings.unfinished_step
    if not findings.pipeline.publishes:
        if step is None:
            return Verdict("Done", "good", f"Its files are in {request.output}.")
        return Verdict("Stopped", "bad", _stopped(step))
    if findings.publication:
        return _since_publishing(findings, findings.publication.result_id)
    if findings.export and not findings.export.rows:
        for gate in findings.failed_gates:  # no override can publish an empty table
            return Verdict("Held back", "bad", f"Nothing was published: {gate.finding}.")
        return Verdict("Empty day", "neutral", "Nothing was published, as the day is empty.")
    if findings.result and not request.settings.publish:
        return Verdict("Not published", "neutral", "Nothing was published, as publish is off.")
    if failed := findings.failed_gates:
        return Verdict(
            "Held back",
            "bad",
            f"Nothing was published: {'; '.join(gate.finding for gate in failed)}. "
            f"To publish anyway, run again with {' '.join(gate.override for gate in failed)}.",
        )
    return Verdict("Stopped", "bad", f"Nothing was published. {_stopped(step)}")


def _since_publishing(findings: Findings, result_id: str) -> Verdict:
    status, day, views = findings.status, findings.request.day, findings.request.settings.output
    published = f"Result {result_id} was published for {day}, in the views {views}_*."
    if status is None:
        return Verdict("Published", "good", published)
    if status.state is None:
        return Verdict("Unconfirmed", "neutral", f"{published} The ledger cannot confirm that now.")
    same_day, latest = status.same_day, status.latest
    if latest is None:
        now = "The views are now empty."
    elif latest.result_id == result_id:
        now = "It is the latest."
    else:
        now = f"The latest is result {latest.result_id}, for {latest.day}."
    if status.state == Status.PUBLISHED:
        return Verdict("Published", "good", f"{published} {now}")
    if latest and latest.day != day:
        held = f"result {same_day.result_id}" if same_day else "none"
        now = f"For its day the views hold {held}. {now}"
    label, fate = _STATUS_WORDING[status.state]
    return Verdict(label, "neutral", f"Result {result_id}, for {day}, {fate}. {now}")


def doubts(findings: Findings, section: ReportSection) -> list[str]:
    """Return the warnings about a result, for the top of its report."""
    found = section.doubts(findings)
    if findings.export and (undated := findings.export.undated):
        rows, column = count(undated, "row"), findings.request.settings.date_column
        found.append(f"Left out: {rows} of table {findings.export.table} with no date in {column}.")
    if findings.publication and findings.publication.notice:
        found.append(findings.publication.notice)
    if findings.result and not findings.result.converged:
        found.append("The loop stopped at its limit, while its clusters were still changing.")
    if findings.result and not findings.request.settings.publish:
        failed = findings.failed_gates
        found += (f"A gate would hold this result back: {gate.finding}." for gate in failed)
    return found


def numbering(findings: Findings) -> str | None:
    """Return a warning if the clusters' numbers could be mistaken for their stable ids."""
    if findings.publication or not findings.clusters:
        return None
    cluster = findings.pipeline.cluster_noun
    return f"These {cluster}s are numbered from 1. They get their stable ids only when published."


def _stopped(step: str | None) -> str:
    return f"The run stopped at the {step} step."

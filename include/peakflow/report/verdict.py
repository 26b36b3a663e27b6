"""The two sentences at the top of a report: what the run found, and what became of it."""

from dataclasses import dataclass

from peakflow.report.findings import Findings
from peakflow.report.wording import count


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
    if findings.pipeline.results is None:
        if step is None:
            return Verdict("Done", "good", f"Its files are in {request.output}.")
        return Verdict("Stopped", "bad", _stopped(step))
    if findings.publication:
        result_id, output = findings.publication.result_id, request.settings.output
        sentence = f"Result {result_id} was published for {request.day}, in the views {output}_*."
        return Verdict("Published", "good", sentence)
    if findings.export and not findings.export.rows:
        return Verdict("Empty day", "neutral", "Nothing was published, as the day is empty.")
    if findings.result and not request.settings.publish:
        return Verdict("Not published", "neutral", "Nothing was published, as publish is off.")
    if failed := [gate for gate in findings.gates if gate.outcome == "failed"]:
        return Verdict(
            "Held back",
            "bad",
            f"Nothing was published: {'; '.join(gate.finding for gate in failed)}. "
            f"To publish anyway, run again with {' '.join(gate.override for gate in failed)}.",
        )
    return Verdict("Stopped", "bad", f"Nothing was published. {_stopped(step)}")


def numbering(findings: Findings) -> str | None:
    """A warning, where the clusters' numbers could be taken for their stable ids."""
    if findings.publication or not findings.clusters:
        return None
    cluster = findings.pipeline.cluster_noun
    return f"These {cluster}s are numbered from 1. They get their stable ids only when published."


def _stopped(step: str | None) -> str:
    return f"The run stopped at the {step} step."

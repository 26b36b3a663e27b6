"""An output's published result, read from the ledger and not through the run that made it.

A run may be cleared, deleted or followed by a failed one, while its result stays published.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.flow import airflow_internals, config
from peakflow.flow.connections.sources import source_engine
from peakflow.flow.connections.storage import files_for
from peakflow.flow.metadata.history import PipelineRun, prepare_task_of, runs_since
from peakflow.pipeline import find_pipeline, result_kind
from peakflow.report.findings import Findings
from peakflow.results import ledger
from peakflow.results.corrections import pin_name, set_hidden
from peakflow.results.ledger import Result
from peakflow.results.queries.lookup import Lookup
from peakflow.storage.files import model_of
from peakflow.summaries import Cluster, ResultSummary

_TIME_FOR_A_RUN = timedelta(hours=6)  # a night's result is expected by the start of the working day
_GATE_TASKS = ("check", "has_rows")  # the second holds back a table that has been emptied


def open_lookup(connection: sa.Connection, result: Result) -> Lookup:
    return Lookup(connection, result, _read_model, source_engine, find_kind=result_kind)


def _read_model(result: Result) -> bytes:
    model = model_of(result.root or config.root(), result.result_id)
    try:
        return files_for(model).read(model)
    except FileNotFoundError:
        raise InputError(
            f"The model {model} is missing. Run {result.dag_id} again to write a new one."
        ) from None


@dataclass(frozen=True)
class Trouble:
    """Why an output's latest result is not as new as it should be."""

    label: str
    sentence: str
    run_id: str | None = None  # the run whose report explains the trouble


@dataclass(frozen=True, kw_only=True)
class _StoredSummary(ResultSummary):
    step = "stored"


def stored_findings(lookup: Lookup) -> Findings:
    """Return what a result's own tables say, without reading any file."""
    result, pipeline = lookup.result, find_pipeline(lookup.tables.kind.pipeline)
    request = Request(
        pipeline=pipeline.name,
        # An earlier release may have stored settings that this one would refuse.
        settings=pipeline.settings.model_construct(**result.settings),
        dag_id=result.dag_id,
        run_id=result.run_id,
        task_group=result.task_group,
        day=result.day,
        timezone=config.timezone(),
        root=result.root or config.site().root,
        input=result.folder,
        output=result.folder,
    )
    clusters = [
        Cluster(
            cluster=row.cluster,
            size=row.size,
            signature=None,
            name=row.name or f"{pipeline.cluster_noun.capitalize()} {row.stable_id}",
            miscellaneous=bool(getattr(row, "miscellaneous", False)),
            split_from=row.split_from,
        )
        for row in lookup.rows(lookup.tables.shown_clusters)
    ]
    summary = _StoredSummary(
        rows=result.row_count,
        clusters=clusters,
        reasons={"all reasons": result.unclustered_count},
        converged=result.converged,
    )
    status = pipeline.status(lookup.connection, result.result_id)
    return Findings(request, pipeline.outline, [summary], status, has_files=False)


def published_findings(lookup: Lookup) -> Findings:
    """Return a result's whole report while its run's files are there, and else the stored one."""
    stored = stored_findings(lookup)
    with suppress(ValueError, OSError):  # a damaged summary raises a ValueError
        whole = Findings.read(stored.request, stored.pipeline, files_for(lookup.result.folder))
        if whole.result and whole.result.stamp == lookup.result.stamp:  # differs after a clearing
            return replace(whole, status=stored.status)
    return stored


def trouble_of(latest: Result) -> Trouble | None:
    """Return a warning if an output's last run has failed, or if a newer result is overdue."""
    prepare_id, latest_day = prepare_task_of(latest.dag_id, latest.task_group), str(latest.day)
    for shown in runs_since(latest.dag_id, latest.run_id, prepare_id) if prepare_id else ():
        settings, day = shown.prepared.get("settings", {}), shown.prepared.get("day", "")
        is_own = settings.get("publish") and settings["output"] == latest.output
        # A run that fails in `prepare` names no output. Unless a person started it, it was a night.
        is_night = not settings and shown.dag_run.run_type in ("scheduled", "asset_triggered")
        if is_night or (is_own and day >= latest_day):
            if shown.failed_task:
                return _failure(shown, day)
            if shown.is_going:
                break
    next_day = datetime.combine(latest.day + timedelta(days=1), time(), ZoneInfo(config.timezone()))
    has_window = bool(latest.settings.get("window_days"))
    due = airflow_internals.first_scheduled_run(latest.dag_id, next_day, has_window)
    if due is None or datetime.now(UTC) < due + _TIME_FOR_A_RUN:
        return None
    paused = f" {latest.dag_id} is paused." if airflow_internals.is_paused(latest.dag_id) else ""
    return Trouble("Overdue", f"A newer result was due on {due:%Y-%m-%d at %H:%M} UTC.{paused}")


def _failure(shown: PipelineRun, day: str) -> Trouble:
    step = (shown.failed_task or "").rpartition(".")[2]
    label = "Held back" if step in _GATE_TASKS and shown.cause else "Last run failed"
    run = f"The run for {day}" if day else "The last run"
    sentence = f"{run} stopped at {step}. {shown.cause or ''}"
    return Trouble(label, sentence.strip(), shown.dag_run.run_id)


def name_as(user: str, engine: sa.Engine, output: str, stable_id: int, name: str | None) -> None:
    """Pin or unpin a name, and record who did so in Airflow's audit log."""
    before = pin_name(engine, output, stable_id, name, result_kind)
    _audit("peakflow_name", user, engine, output, id=stable_id, name=name, previous_name=before)


def hide_as(user: str, engine: sa.Engine, output: str, stable_id: int, hidden: bool) -> None:
    """Hide a topic or a story or show it again, and record who did so in Airflow's audit log."""
    set_hidden(engine, output, stable_id, hidden, result_kind)
    _audit("peakflow_hide", user, engine, output, id=stable_id, hidden=hidden)


def _audit(event: str, user: str, engine: sa.Engine, output: str, **change: object) -> None:
    with engine.connect() as connection:
        dag_id = next((each.dag_id for each in ledger.published(connection, output)), None)
    if airflow_internals.has_database():
        airflow_internals.write_audit_log(event, user, dag_id, {"output": output, **change})

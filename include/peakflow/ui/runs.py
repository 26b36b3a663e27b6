"""The Report tab of a DAG and of a run. It is drawn from summaries, and serves no stored HTML."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import HTMLResponse, PlainTextResponse

from peakflow.flow import airflow_internals
from peakflow.flow.metadata.history import (
    ListedRun,
    PipelineRun,
    group_of,
    prepare_task_of,
    prepare_tasks,
    recent_runs,
    wait_of,
)
from peakflow.flow.tasks.run import PREPARE
from peakflow.report import page
from peakflow.report.findings import Findings
from peakflow.report.verdict import headline
from peakflow.ui import RUN_PLACEHOLDER
from peakflow.ui.pages import Address, CurrentReader, attachment, html_page

router = APIRouter(
    prefix="/{dag_id}", dependencies=[Depends(airflow_internals.requires_permission_to_read_dag())]
)


@dataclass(frozen=True)
class Frame:
    """The choices of run and of task group that are shown around a page's content."""

    shown: PipelineRun | None = None
    recent: list[ListedRun] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    later: PipelineRun | None = None  # a newer run than the one shown, which published nothing

    @property
    def group(self) -> str:
        return group_of(self.shown.prepare_id) if self.shown else ""

    @property
    def address(self) -> Address | None:
        """Return the output and the day that the run publishes to."""
        run = self.shown.run if self.shown else None
        if not (run and run.pipeline.results and run.request.settings.publish):
            return None
        return Address.of(run.request.settings.output, run.request.results_conn_id, run.request.day)


@router.get("/tab")
def tab(
    dag_id: str,
    reader: CurrentReader,
    run_id: str = RUN_PLACEHOLDER,
    run: str | None = None,
    group: str | None = None,
) -> HTMLResponse:
    """Render the tab of the run `run_id`, or the DAG's tab, in which `run` picks a recent run."""
    tasks = {group_of(task_id): task_id for task_id in prepare_tasks(dag_id)}
    if not tasks:  # Airflow shows a plugin's tab on every DAG
        return _notice(Frame(), "No report", "Only DAGs that run a peakflow pipeline have one.")
    group = group if group in tasks else min(tasks)
    recent, later = [], None
    if run_id == RUN_PLACEHOLDER:
        if not (recent := recent_runs(dag_id, tasks[group])):
            return _notice(Frame(), "No report yet", "Trigger this DAG to get one.")
        first = min(recent, key=lambda each: (each.state != "running", each.is_superseded))
        published = next((each for each in recent if each.is_published), None)
        if not run and published and first.is_fruitless:
            first, later = published, _find_run(dag_id, first.run_id, group)
        run_id = run or first.run_id
    shown = _find_run(dag_id, run_id, group)
    frame = Frame(shown, recent, list(tasks), later)
    findings = shown.run.findings() if shown.run else None
    if shown.is_going:
        return _page(
            "progress.html",
            frame=frame,
            pipeline=findings and findings.pipeline,
            section=shown.run and shown.run.pipeline.report,
            findings=findings,
            so_far=headline(findings) if findings and findings.summaries else None,
            wait=wait_of(shown),
        )
    if not (shown.run and findings and findings.summaries) or _left_by_another(shown, findings):
        title = "This run did nothing" if shown.is_skipped else "No report"
        return _notice(frame, title, _why_none(shown, findings))
    schema = shown.run.pipeline.results
    return _page(
        "tab.html",
        **page.contents(findings, shown.run.pipeline.report),
        frame=frame,
        address=frame.address,
        may_look_up=schema is not None and reader.may_browse(dag_id, schema),
    )


@router.get("/download")
def download(dag_id: str, run_id: str, group: str | None = None) -> HTMLResponse:
    shown = _find_run(dag_id, run_id, group)
    if (run := shown.run) is None or shown.is_overwritten():
        raise HTTPException(HTTPStatus.NOT_FOUND, "This run has no report.")
    name = f"{run.request.instance}-{run.request.day}.html"
    return HTMLResponse(page.render(run.findings(), run.pipeline.report), headers=attachment(name))


@router.get("/failure")
def failure(dag_id: str, run_id: str, group: str | None = None) -> PlainTextResponse:
    """Return the run's failed task. A page that shows a failure polls this to see it cleared."""
    task = _find_run(dag_id, run_id, group).failed_task
    return PlainTextResponse(task or "", headers={"Cache-Control": "no-store"})


def _find_run(dag_id: str, run_id: str, group: str | None) -> PipelineRun:
    prepare_id = prepare_task_of(dag_id, group)
    dag_run = airflow_internals.find_run(dag_id, run_id=run_id) if run_id.isprintable() else None
    if dag_run is None or prepare_id is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, "There is no such run.")
    return PipelineRun(dag_run, prepare_id)


def _left_by_another(shown: PipelineRun, findings: Findings) -> bool:
    """Tell whether the output folder may hold another run's files, as it can in a step DAG."""
    has_failed = shown.dag_run.state == "failed" or shown.failed_task is not None
    return shown.is_overwritten() or (has_failed and not findings.pipeline.publishes)


def _why_none(shown: PipelineRun, findings: Findings | None) -> str:
    if shown.dag_run.state == "failed" or shown.failed_task:
        step = findings.unfinished_step if findings else PREPARE
        at = f" at the {step} step," if step else ""
        return f"The run stopped{at} before it had anything to show."
    if findings is None:
        return shown.cause or "This run did not run the pipeline."
    if shown.is_overwritten():
        return "A later run was given the same output_path, and has taken the folder over."
    return "The run's files are gone. They are kept for [peakflow] keep_file_days."


def _notice(frame: Frame, title: str, text: str) -> HTMLResponse:
    return _page("no_report.html", frame=frame, title=title, text=text)


def _page(template: str, **values: Any) -> HTMLResponse:
    return html_page(template, root="../", **values)

"""The tab's pages. Each is drawn from the run's summaries, and no stored HTML is served."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, FastAPI, Query
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from peakflow.errors import InputError, error_line
from peakflow.flow import airflow_internals
from peakflow.flow.metadata.history import (
    ListedRun,
    PipelineRun,
    group_of,
    prepare_tasks,
    recent_runs,
)
from peakflow.flow.metadata.waits import wait_of
from peakflow.flow.tasks.run import PREPARE, log
from peakflow.pipeline import answer
from peakflow.report import page
from peakflow.report.findings import Findings
from peakflow.report.verdict import headline
from peakflow.ui import RUN_PLACEHOLDER, members, names
from peakflow.ui.pages import (
    MayEdit,
    attachment,
    html_page,
    pipeline_run,
    pipeline_values,
    published_lookup,
    run_of_task,
)

_NO_DATABASE = "A database does not answer."
_REFUSALS = {
    HTTPStatus.UNAUTHORIZED: ("Please log in", "Your login has expired. Reload Airflow to log in."),
    HTTPStatus.FORBIDDEN: ("No access", "Your login has expired, or may not read this DAG."),
}

# Airflow guards no plugin's routes.
app = FastAPI(
    dependencies=[Depends(airflow_internals.requires_permission_to_read_dag())], openapi_url=None
)
app.include_router(members.router)
app.include_router(names.router)


@dataclass(frozen=True)
class Frame:
    """What stands around a page's content: the choice of run, and of task group."""

    shown: PipelineRun | None = None
    recent: list[ListedRun] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)

    @property
    def group(self) -> str:
        return group_of(self.shown.prepare_id) if self.shown else ""


@app.get("/{dag_id}/tab")
def tab(
    dag_id: str,
    may_edit: MayEdit,
    run_id: str = RUN_PLACEHOLDER,
    run: str | None = None,
    group: str | None = None,
) -> HTMLResponse:
    """A run's tab gives `run_id`. The DAG's tab offers its recent runs, and `run` picks one."""
    tasks = {group_of(task_id): task_id for task_id in prepare_tasks(dag_id)}
    if not tasks:  # Airflow shows a plugin's tab on every DAG
        return _notice(Frame(), "No report", "Only DAGs that run a peakflow pipeline have one.")
    group = group if group in tasks else min(tasks)
    recent = []
    if run_id == RUN_PLACEHOLDER:
        if not (recent := recent_runs(dag_id, tasks[group])):
            return _notice(Frame(), "No report yet", "Trigger this DAG to get one.")
        run_id = (
            run
            or min(recent, key=lambda each: (each.state != "running", each.is_superseded)).run_id
        )
    shown = run_of_task(dag_id, run_id, tasks[group])
    frame = Frame(shown, recent, list(tasks))
    findings = shown.run.findings() if shown.run else None
    if shown.is_going:
        return html_page(
            "progress.html",
            frame=frame,
            pipeline=findings and findings.pipeline,
            section=shown.run and shown.run.pipeline.report,
            findings=findings,
            so_far=headline(findings) if findings and findings.summaries else None,
            wait=wait_of(shown),
        )
    if not (shown.run and findings and findings.summaries) or _left_by_another(shown, findings):
        return _notice(frame, "No report", _why_none(shown, findings))
    contents = page.contents(findings, shown.run.pipeline.report)
    return html_page("tab.html", frame=frame, may_edit=may_edit, **contents)


@app.get("/{dag_id}/download")
def download(dag_id: str, run_id: str, group: str | None = None) -> HTMLResponse:
    shown = pipeline_run(dag_id, run_id, group)
    if (run := shown.run) is None or shown.is_overwritten():
        raise HTTPException(404, "This run has no report.")
    name = f"{run.request.instance}-{run.request.day}.html"
    return HTMLResponse(page.render(run.findings(), run.pipeline.report), headers=attachment(name))


@app.get("/{dag_id}/lookup")
def look_up(
    dag_id: str,
    run_id: str,
    text: Annotated[str, Query(min_length=1, max_length=1000)],
    group: str | None = None,
) -> HTMLResponse:
    try:
        with published_lookup(pipeline_run(dag_id, run_id, group)) as lookup:
            found = answer(lookup, text)
    except InputError as error:
        return html_page("refusal.html", message=error)
    except sa.exc.OperationalError:
        return html_page("refusal.html", message=_NO_DATABASE)
    return html_page("answer.html", found=found, **pipeline_values(lookup))


@app.exception_handler(InputError)
def _refuse(_: object, error: InputError) -> HTMLResponse:
    return _notice(Frame(), "Nothing to show", str(error), HTTPStatus.NOT_FOUND)


@app.exception_handler(RequestValidationError)
def _correct(_: object, error: RequestValidationError) -> HTMLResponse:
    first = error.errors()[0]
    text = f"The {first['loc'][-1]} in this address is wrong: {first['msg'].lower()}."
    return _notice(Frame(), "No such page", text, HTTPStatus.BAD_REQUEST)


@app.exception_handler(Exception)
def _own_up(_: object, error: Exception) -> HTMLResponse:
    text = "This page could not be drawn. The API server's log says why."
    return _notice(Frame(), "No report", text, HTTPStatus.INTERNAL_SERVER_ERROR)


@app.exception_handler(sa.exc.OperationalError)
def _apologize(_: object, error: Exception) -> HTMLResponse:
    return _notice(Frame(), "No report", _NO_DATABASE, HTTPStatus.SERVICE_UNAVAILABLE)


@app.exception_handler(OSError)
def _blame_the_storage(_: object, error: OSError) -> HTMLResponse:
    log.warning("A report could not be drawn: %s", error_line(error))
    text = "The run's files cannot be read now. The API server's log says why."
    return _notice(Frame(), "No report", text, HTTPStatus.SERVICE_UNAVAILABLE)


@app.exception_handler(HTTPException)
def _explain(_: object, error: HTTPException) -> HTMLResponse:
    status = HTTPStatus(error.status_code)
    return _notice(Frame(), *_REFUSALS.get(status, ("No such page", error.detail)), status)


def _left_by_another(shown: PipelineRun, findings: Findings) -> bool:
    """Runs of a step DAG may share an output folder."""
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


def _notice(frame: Frame, title: str, text: str, status: int = HTTPStatus.OK) -> HTMLResponse:
    is_astray = status in (HTTPStatus.NOT_FOUND, HTTPStatus.BAD_REQUEST)
    return html_page(
        "notice.html", status, frame=frame, title=title, text=text, is_astray=is_astray
    )

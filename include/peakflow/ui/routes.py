"""The tab's pages. Each is drawn from the run's summaries, and no stored HTML is served."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, FastAPI, HTTPException, Query
from fastapi.responses import HTMLResponse

from peakflow.errors import InputError
from peakflow.flow import airflow_internals
from peakflow.flow.history import PipelineRun, prepare_tasks
from peakflow.flow.models import read_model
from peakflow.flow.run import PREPARE
from peakflow.pipeline import Pipeline
from peakflow.report import page
from peakflow.report.findings import Findings
from peakflow.report.verdict import headline
from peakflow.store.lookup import Lookup, result_of_run
from peakflow.ui.plugin import RUN_PLACEHOLDER

_TEMPLATES = Path(__file__).with_name("templates")
_RECENT_RUNS = 30  # a month of nights

# Airflow guards no plugin's routes.
app = FastAPI(
    dependencies=[Depends(airflow_internals.requires_permission_to_read_dag())], openapi_url=None
)


@dataclass(frozen=True)
class Frame:
    """What stands around a page's content: the choice of run, and of task group."""

    shown: PipelineRun | None = None
    recent: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)

    @property
    def group(self) -> str:
        return _group_of(self.shown.prepare_id) if self.shown else ""


@app.get("/{dag_id}/tab")
def tab(
    dag_id: str, run_id: str = RUN_PLACEHOLDER, run: str | None = None, group: str | None = None
) -> HTMLResponse:
    """A run's tab gives `run_id`. The DAG's tab offers its recent runs, and `run` picks one."""
    groups = [_group_of(task_id) for task_id in prepare_tasks(dag_id)]
    if not groups:  # Airflow shows a plugin's tab on every DAG
        return _notice(Frame(), "No report", "Only DAGs that run a peakflow pipeline have one.")
    on_dag = run_id == RUN_PLACEHOLDER
    recent = airflow_internals.recent_runs(dag_id, _RECENT_RUNS) if on_dag else {}
    chosen = (run or next(iter(recent), None)) if on_dag else run_id
    if chosen is None:
        return _notice(Frame(), "No report yet", "Trigger this DAG to get one.")
    shown = _pipeline_run(dag_id, chosen, group)
    frame, findings = Frame(shown, recent, groups), _findings(shown)
    pipeline = findings.pipeline if findings else None
    if shown.is_going:
        so_far = headline(findings) if findings and findings.summaries else None
        paused = airflow_internals.is_paused(dag_id)
        values = {"findings": findings, "so_far": so_far, "paused": paused}
        return _page("progress.html", pipeline, frame=frame, **values)
    if findings is None or not findings.summaries or _left_by_another(shown, findings):
        return _notice(frame, "No report", _why_none(shown, findings))
    return _page("tab.html", pipeline, frame=frame, **page.contents(findings))


@app.get("/{dag_id}/download")
def download(dag_id: str, run_id: str, group: str | None = None) -> HTMLResponse:
    shown = _pipeline_run(dag_id, run_id, group)
    if (findings := _findings(shown)) is None or shown.is_overwritten():
        raise HTTPException(404, "This run has no report.")
    name = f"{findings.request.instance}-{findings.request.day}.html".encode("ascii", "ignore")
    saved_as = f'attachment; filename="{name.decode()}"'
    return HTMLResponse(page.render(findings), headers={"Content-Disposition": saved_as})


@app.get("/{dag_id}/lookup")
def look_up(
    dag_id: str,
    run_id: str,
    text: Annotated[str, Query(min_length=1, max_length=1000)],
    group: str | None = None,
) -> HTMLResponse:
    """It names no output: the ledger says which result is this run's."""
    try:
        run = _pipeline_run(dag_id, run_id, group).run
        if run is None or run.request.pipeline.results is None:
            raise InputError("This run has published no result.")
        with run.results().connect() as connection:
            result = result_of_run(connection, run.request)
            found = Lookup(connection, result, read_model).answer(text)
    except InputError as error:
        return _page("refusal.html", message=error)
    except sa.exc.OperationalError:
        return _page("refusal.html", message="The results database does not answer.")
    return _page("answer.html", run.request.pipeline, found=found)


@app.exception_handler(InputError)
def _refuse(_: object, error: InputError) -> HTMLResponse:
    return _notice(Frame(), "No report", str(error))


def _group_of(prepare_id: str) -> str:
    return prepare_id.removesuffix(PREPARE).removesuffix(".")


def _pipeline_run(dag_id: str, run_id: str, group: str | None) -> PipelineRun:
    dag_run = airflow_internals.find_run(dag_id, run_id=run_id)
    tasks = [each for each in prepare_tasks(dag_id) if group in (None, _group_of(each))]
    if dag_run is None or not tasks:
        raise HTTPException(404, "There is no such run.")
    return PipelineRun(dag_run, tasks[0])


def _findings(shown: PipelineRun) -> Findings | None:
    return Findings.read(shown.run.request, shown.run.files) if shown.run else None


def _left_by_another(shown: PipelineRun, findings: Findings) -> bool:
    """Runs of a step DAG may share an output folder."""
    has_failed = shown.dag_run.state == "failed"
    return shown.is_overwritten() or (has_failed and findings.pipeline.results is None)


def _why_none(shown: PipelineRun, findings: Findings | None) -> str:
    if shown.dag_run.state == "failed":
        step = findings.unfinished_step if findings else PREPARE
        at = f" at the {step} step," if step else ""
        return f"The run stopped{at} before it had anything to show."
    if findings is None:
        return shown.cause or "This run did not run the pipeline."
    if shown.is_overwritten():
        return "A later run was given the same output_path, and has taken the folder over."
    return "The run's files are gone. They are kept for [peakflow] keep_file_days."


def _notice(frame: Frame, title: str, text: str) -> HTMLResponse:
    return _page("notice.html", frame=frame, title=title, text=text)


def _page(template: str, of: Pipeline | None = None, /, **values: Any) -> HTMLResponse:
    templates = page.templates(of and of.report.templates, _TEMPLATES)
    html = templates.get_template(template).render(values)
    return HTMLResponse(html, headers={"Cache-Control": "no-store"})

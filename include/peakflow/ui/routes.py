"""The tab's pages. Each is drawn from the run's summaries, and no stored HTML is served."""

from typing import Annotated, Any

import sqlalchemy as sa
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException, Query
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from peakflow.errors import InputError
from peakflow.flow import site
from peakflow.report import page
from peakflow.report.findings import OUTLINES, Findings
from peakflow.report.verdict import headline
from peakflow.store import lookup
from peakflow.store.database import connect
from peakflow.ui.plugin import RUN_PLACEHOLDER
from peakflow.ui.runs import RunState, recent_runs, state_of

_templates = page.templates.overlay(
    loader=ChoiceLoader([PackageLoader("peakflow.ui"), PackageLoader("peakflow.report")])
)

# Airflow guards no plugin's routes. This check reads `dag_id` from each route's path.
app = FastAPI(dependencies=[Depends(requires_access_dag("GET"))], openapi_url=None)


@app.get("/{dag_id}/tab")
def tab(dag_id: str, run_id: str = RUN_PLACEHOLDER, run: str | None = None) -> HTMLResponse:
    """A run's tab gives `run_id`. The DAG's tab offers its recent runs, and `run` picks one."""
    if dag_id not in OUTLINES:  # Airflow shows a plugin's tab on every DAG
        return _notice("No report", "Only peakflow's DAGs have one.")
    on_dag = run_id == RUN_PLACEHOLDER
    recent = recent_runs(dag_id) if on_dag else {}
    chosen = (run or next(iter(recent), None)) if on_dag else run_id
    if chosen is None:
        return _notice("No report yet", "Trigger this DAG to get one.")
    state = _state(dag_id, chosen)
    frame = {"run": state, "recent": recent}
    findings = _findings(state)
    if state.is_going:
        so_far = headline(findings) if findings and findings.summaries else None
        return _page("progress.html", findings=findings, so_far=so_far, **frame)
    if findings is None or not findings.summaries or _left_by_another(state, findings):
        return _notice("No report", _why_none(state), **frame)
    return _page("tab.html", **page.contents(findings), **frame)


@app.get("/{dag_id}/download")
def download(dag_id: str, run_id: str) -> HTMLResponse:
    state = _state(dag_id, run_id)
    if (request := state.request) is None or state.overwritten:
        raise HTTPException(404, "This run has no report.")
    saved_as = f'attachment; filename="{dag_id}-{request.day}.html"'
    report = page.render(request, site.files_for(request.output))
    return HTMLResponse(report, headers={"Content-Disposition": saved_as})


@app.get("/{dag_id}/lookup")
def look_up(
    dag_id: str, run_id: str, text: Annotated[str, Query(min_length=1, max_length=1000)]
) -> HTMLResponse:
    """It names no output: the ledger says which result is this run's."""
    try:
        with connect(site.results_url()).connect() as connection:
            result, root = lookup.result_of_run(connection, dag_id, run_id), site.root()
            found = lookup.look_up(connection, result, text, site.files_for(root), root)
    except InputError as error:
        return _page("refusal.html", message=error)
    except sa.exc.OperationalError:
        return _page("refusal.html", message="The results database does not answer.")
    return _page("user.html" if isinstance(found, lookup.User) else "title.html", found=found)


@app.exception_handler(InputError)
def _refuse(_: object, error: InputError) -> HTMLResponse:
    return _notice("No report", str(error))


def _state(dag_id: str, run_id: str) -> RunState:
    state = state_of(dag_id, run_id) if dag_id in OUTLINES else None
    if state is None:
        raise HTTPException(404, "There is no such run.")
    return state


def _findings(state: RunState) -> Findings | None:
    request = state.request
    return Findings.read(request, site.files_for(request.output)) if request else None


def _left_by_another(state: RunState, findings: Findings) -> bool:
    """Runs of a step DAG may share an output folder."""
    return state.overwritten or (state.state == "failed" and "check" not in findings.outline.steps)


def _why_none(state: RunState) -> str:
    if state.state == "failed":
        return "The run failed before it had anything to show."
    if state.overwritten:
        return "A later run was given the same output_path, and has taken the folder over."
    return "The run's files are gone. They are kept for [peakflow] keep_file_days."


def _notice(title: str, text: str, **frame: Any) -> HTMLResponse:
    return _page("notice.html", title=title, text=text, **{"run": None, "recent": {}} | frame)


def _page(template: str, **values: Any) -> HTMLResponse:
    html = _templates.get_template(template).render(values)
    return HTMLResponse(html, headers={"Cache-Control": "no-store"})

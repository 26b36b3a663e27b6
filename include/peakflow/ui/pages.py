"""What the tab's routes share: finding the run that an address names, and answering with a page."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, HTTPException
from fastapi.responses import HTMLResponse

from peakflow.errors import InputError
from peakflow.flow import airflow_internals
from peakflow.flow.metadata.history import PipelineRun, group_of, prepare_tasks
from peakflow.flow.metadata.lookups import open_lookup
from peakflow.pipeline import find_pipeline
from peakflow.report import page
from peakflow.results.corrections import LONGEST_NAME
from peakflow.results.queries.lookup import Lookup, result_of_run

_TEMPLATES = Path(__file__).with_name("templates")


def _may_edit(
    dag_id: str, user: Annotated[Any, Depends(airflow_internals.logged_in_user())]
) -> bool:
    return airflow_internals.may_edit_dag(user, dag_id)


MayEdit = Annotated[bool, Depends(_may_edit)]


def pipeline_run(dag_id: str, run_id: str, group: str | None) -> PipelineRun:
    tasks = (each for each in prepare_tasks(dag_id) if group in (None, group_of(each)))
    return run_of_task(dag_id, run_id, next(tasks, None))


def run_of_task(dag_id: str, run_id: str, prepare_id: str | None) -> PipelineRun:
    dag_run = airflow_internals.find_run(dag_id, run_id=run_id) if run_id.isprintable() else None
    if dag_run is None or prepare_id is None:
        raise HTTPException(404, "There is no such run.")
    return PipelineRun(dag_run, prepare_id)


@contextmanager
def published_lookup(shown: PipelineRun) -> Iterator[Lookup]:
    """The run's own result. No address names an output: the ledger says which it is."""
    if (run := shown.run) is None or run.pipeline.results is None:
        raise InputError("This run has published no result.")
    with run.results().connect() as connection:
        yield open_lookup(connection, result_of_run(connection, run.request))


def pipeline_values(lookup: Lookup) -> dict[str, Any]:
    pipeline = find_pipeline(lookup.tables.kind.pipeline)
    return {"pipeline": pipeline.outline, "section": pipeline.report}


def html_page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    section = values.get("section")
    templates = page.templates(section and section.templates, _TEMPLATES)
    html = templates.get_template(template).render(values, longest_name=LONGEST_NAME)
    return HTMLResponse(html, status, headers={"Cache-Control": "no-store"})


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}

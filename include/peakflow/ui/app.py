"""The web app behind the Results pages and the Report tab, and its answers to errors."""

from http import HTTPStatus

import sqlalchemy as sa
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from peakflow.errors import InputError, error_line
from peakflow.flow import airflow_internals
from peakflow.flow.tasks.run import log
from peakflow.ui import corrections, members, results, runs
from peakflow.ui.pages import NO_DATABASE, ONLY_EDITORS, html_page

# Airflow guards no plugin's routes. Each route also checks a permission on a DAG.
app = FastAPI(dependencies=[Depends(airflow_internals.logged_in_user())], openapi_url=None)
for part in (results, members, corrections, runs):
    app.include_router(part.router)


@app.exception_handler(InputError)
def _on_input_error(request: Request, error: InputError) -> HTMLResponse:
    return _notice(request, "Nothing to show", str(error), HTTPStatus.NOT_FOUND)


@app.exception_handler(RequestValidationError)
def _on_invalid_request(request: Request, error: RequestValidationError) -> HTMLResponse:
    first = error.errors()[0]
    text = f"The {first['loc'][-1]} in this address is wrong: {first['msg'].lower()}."
    return _notice(request, "No such page", text, HTTPStatus.BAD_REQUEST)


@app.exception_handler(Exception)
def _on_unexpected_error(request: Request, error: Exception) -> HTMLResponse:
    text = "This page could not be drawn. The API server's log says why."
    return _notice(request, "No report", text, HTTPStatus.INTERNAL_SERVER_ERROR)


@app.exception_handler(sa.exc.OperationalError)
def _on_database_error(request: Request, error: Exception) -> HTMLResponse:
    return _notice(request, "No report", NO_DATABASE, HTTPStatus.SERVICE_UNAVAILABLE)


@app.exception_handler(OSError)
def _on_storage_error(request: Request, error: OSError) -> HTMLResponse:
    log.warning("A report could not be drawn: %s", error_line(error))
    text = "The run's files cannot be read now. The API server's log says why."
    return _notice(request, "No report", text, HTTPStatus.SERVICE_UNAVAILABLE)


@app.exception_handler(HTTPException)
def _on_http_error(request: Request, error: HTTPException) -> HTMLResponse:
    status, title, text = error.status_code, "No such page", error.detail
    if status == HTTPStatus.UNAUTHORIZED:
        title, text = "Please log in", "Your login has expired. Reload Airflow to log in."
    elif status == HTTPStatus.FORBIDDEN:
        title = "No access"
        if text != ONLY_EDITORS:
            text = "Your login has expired, or may not read this DAG."
    return _notice(request, title, text, status)


def _notice(request: Request, title: str, text: str, status: int) -> HTMLResponse:
    root = "../" if "dag_id" in request.path_params else ""
    return html_page("notice.html", status, title=title, text=text, root=root)

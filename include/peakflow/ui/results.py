"""The list of outputs, each output's own page, and its lookup box."""

from dataclasses import dataclass
from datetime import date
from http import HTTPStatus
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import Field

from peakflow.errors import InputError, error_line
from peakflow.flow.metadata.history import results_conn_ids
from peakflow.flow.metadata.published import (
    Trouble,
    open_lookup,
    published_findings,
    stored_findings,
    trouble_of,
)
from peakflow.flow.tasks.run import log
from peakflow.pipeline import answer
from peakflow.report import page
from peakflow.report.verdict import headline
from peakflow.results import ledger, outputs
from peakflow.results.ledger import Result
from peakflow.ui.pages import (
    NO_DATABASE,
    ONLY_EDITORS,
    Address,
    CurrentReader,
    Reader,
    attachment,
    connect_results,
    html_page,
    open_output,
    pipeline_values,
)

router = APIRouter()


@dataclass(frozen=True)
class ListedOutput:
    address: Address
    latest: Result
    headline: str
    finding: str
    trouble: Trouble | None


class Question(Address):
    text: str = Field(min_length=1, max_length=1000)


@router.get("/results")
def results(
    reader: CurrentReader,
    output: str | None = None,
    day: date | None = None,
    conn: str | None = None,
) -> HTMLResponse:
    """Draw an output's published result, or with no output the list of them."""
    if output is None:
        return _list_outputs(reader)
    address = Address(output=output, day=day, conn=conn)
    with open_output(address, reader) as opened:
        lookup = opened.on(day)
        findings = published_findings(lookup)
    result = lookup.result
    return html_page(
        "output.html",
        **page.contents(findings, pipeline_values(lookup)["section"]),
        address=address,
        days=[each.day for each in opened.results],
        trouble=trouble_of(result) if result is opened.results[0] else None,
        may_look_up=reader.may_browse(result.dag_id, lookup.tables.schema),
    )


@router.get("/report.html")
def download(address: Annotated[Address, Query()], reader: CurrentReader) -> HTMLResponse:
    with open_output(address, reader) as opened:
        lookup = opened.on(address.day)
        html = page.render(published_findings(lookup), pipeline_values(lookup)["section"])
    return HTMLResponse(html, headers=attachment(f"{address.output}-{lookup.result.day}.html"))


@router.get("/lookup")
def look_up(question: Annotated[Question, Query()], reader: CurrentReader) -> HTMLResponse:
    try:
        with open_output(question, reader) as opened:
            lookup = opened.on(question.day)
            if not reader.may_browse(lookup.result.dag_id, lookup.tables.schema):
                return html_page("refusal.html", HTTPStatus.FORBIDDEN, message=ONLY_EDITORS)
            found = answer(lookup, question.text)
    except InputError as error:
        return html_page("refusal.html", message=error)
    except sa.exc.OperationalError:
        return html_page("refusal.html", message=NO_DATABASE)
    return html_page("answer.html", found=found, **pipeline_values(lookup))


def _list_outputs(reader: Reader) -> HTMLResponse:
    listed: dict[str, ListedOutput] = {}  # by result id, as two connections may name one database
    is_whole = True
    for conn_id in results_conn_ids():
        try:
            with connect_results(conn_id) as connection:
                for output in outputs.names(connection):
                    published = ledger.published(connection, output)
                    latest = next((r for r in published if reader.may_read(r.dag_id)), None)
                    if latest and latest.result_id not in listed:
                        listed[latest.result_id] = _listed(connection, conn_id, latest)
        except (InputError, ConnectionError, sa.exc.DBAPIError) as error:
            log.warning("The results in %r cannot be read: %s", conn_id, error_line(error))
            is_whole = False
    by_name = sorted(listed.values(), key=lambda each: each.latest.output)
    return html_page("results.html", outputs=by_name, is_whole=is_whole)


def _listed(connection: sa.Connection, conn_id: str, latest: Result) -> ListedOutput:
    try:
        lookup = open_lookup(connection, latest)
    except InputError as error:  # its pipeline cannot be imported here
        said = str(error), ""
    else:
        findings = stored_findings(lookup)
        said = headline(findings), pipeline_values(lookup)["section"].first_finding(findings)
    return ListedOutput(Address.of(latest.output, conn_id), latest, *said, trouble_of(latest))

"""Pinning a name, and hiding a topic or a story. These are the pages' only writes."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Header
from fastapi.responses import PlainTextResponse

from peakflow.errors import InputError
from peakflow.flow.metadata.published import hide_as, name_as
from peakflow.ui.pages import ONLY_EDITORS, Address, CurrentReader, Reader, open_output

router = APIRouter()

# No other site's form can send a PUT, and a browser marks the one that its script sends.
FetchSite = Annotated[str, Header(alias="Sec-Fetch-Site")]


class Correction(Address):
    cluster: int


class Pin(Correction):
    name: str | None  # None takes the pinned name away


class Hiding(Correction):
    hidden: bool


@router.put("/name")
def pin(wanted: Pin, reader: CurrentReader, site: FetchSite = "same-origin") -> PlainTextResponse:
    return _correct(name_as, wanted, wanted.name, reader, site)


@router.put("/hidden")
def hide(
    wanted: Hiding, reader: CurrentReader, site: FetchSite = "same-origin"
) -> PlainTextResponse:
    return _correct(hide_as, wanted, wanted.hidden, reader, site)


def _correct(
    change: Callable[..., None], wanted: Correction, value: Any, reader: Reader, site: str
) -> PlainTextResponse:
    if site != "same-origin":
        return PlainTextResponse("Only Airflow's own pages may do this.", HTTPStatus.FORBIDDEN)
    try:
        with open_output(wanted, reader) as opened:
            engine, dag_id = opened.connection.engine, opened.results[0].dag_id
        if not reader.may_edit(dag_id):
            return PlainTextResponse(ONLY_EDITORS, HTTPStatus.FORBIDDEN)
        change(reader.user.get_name(), engine, wanted.output, wanted.cluster, value)
    except InputError as error:
        return PlainTextResponse(str(error), HTTPStatus.BAD_REQUEST)
    return PlainTextResponse("Done.")

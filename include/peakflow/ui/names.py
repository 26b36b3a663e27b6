"""Pinning a name to a cluster. This is the tab's only write."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results.corrections import pin_name
from peakflow.ui.pages import MayEdit, pipeline_run, published_lookup

router = APIRouter()


class Pin(BaseModel):
    run_id: str
    group: str | None = None
    cluster: int
    name: str | None  # None takes the pinned name away


@router.put("/{dag_id}/name")
def pin(
    dag_id: str,
    wanted: Pin,
    may_edit: MayEdit,
    sec_fetch_site: Annotated[str, Header()] = "same-origin",
) -> PlainTextResponse:
    """No other site's form can send a PUT, and a browser marks the one that its script sends."""
    if sec_fetch_site != "same-origin":
        return PlainTextResponse("Only the Report tab may pin a name.", HTTPStatus.FORBIDDEN)
    if not may_edit:
        return PlainTextResponse("You may not edit this DAG.", HTTPStatus.FORBIDDEN)
    try:
        with published_lookup(pipeline_run(dag_id, wanted.run_id, wanted.group)) as lookup:
            engine, output = lookup.connection.engine, lookup.result.output
        pin_name(engine, output, wanted.cluster, wanted.name, result_kind)
    except InputError as error:
        return PlainTextResponse(str(error), HTTPStatus.BAD_REQUEST)
    return PlainTextResponse("Done.")

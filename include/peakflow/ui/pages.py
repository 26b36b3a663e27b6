"""What all routes share: the reader's permissions, an output's address, and drawing a page."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlencode

import sqlalchemy as sa
from fastapi import Depends, HTTPException
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from peakflow.errors import InputError
from peakflow.flow import airflow_internals, config, connections
from peakflow.flow.metadata.history import results_conn_ids
from peakflow.flow.metadata.published import open_lookup
from peakflow.pipeline import find_pipeline, result_kind
from peakflow.report import page
from peakflow.results import ledger
from peakflow.results.ledger import Result
from peakflow.results.migration import open_results
from peakflow.results.queries.lookup import Lookup
from peakflow.store.result_tables import ResultSchema

NO_DATABASE = "A database does not answer."
ONLY_EDITORS = "This needs permission to edit the DAG."

_TEMPLATES = Path(__file__).with_name("templates")


@dataclass
class Reader:
    """The user who has logged in. An output takes its permissions from the DAG that made it."""

    user: Annotated[Any, Depends(airflow_internals.logged_in_user())]

    def __post_init__(self) -> None:
        self._readable: dict[str, bool] = {}  # an auth manager may ask a server each time

    def may_read(self, dag_id: str) -> bool:
        if dag_id not in self._readable:
            self._readable[dag_id] = airflow_internals.may_access_dag(self.user, "GET", dag_id)
        return self._readable[dag_id]

    def may_edit(self, dag_id: str) -> bool:
        return airflow_internals.may_access_dag(self.user, "PUT", dag_id)

    def may_see_members(self, dag_id: str) -> bool:
        """Tell whether the user may see members' columns, download them, and look up users."""
        return config.site().readers_see_members or self.may_edit(dag_id)

    def may_browse(self, dag_id: str, schema: ResultSchema) -> bool:
        """Tell whether the user may list and look up rows. Every reader may see headlines."""
        return schema.text_setting is not None or self.may_see_members(dag_id)


CurrentReader = Annotated[Reader, Depends()]


class Address(BaseModel):
    """An output, and one of its days. With no day, the address follows the latest result."""

    output: str
    day: date | None = None
    conn: str | None = None  # the results' connection, unless it is the site's default

    @classmethod
    def of(cls, output: str, conn_id: str | None, day: date | None = None) -> "Address":
        is_default = conn_id == connections.default_results_conn_id()
        return cls(output=output, day=day, conn=None if is_default else conn_id)

    def fields(self, **changes: Any) -> dict[str, Any]:
        return self.model_copy(update=changes).model_dump(exclude_defaults=True)

    def query(self, **changes: Any) -> str:
        return urlencode(self.fields(**changes))


@dataclass(frozen=True)
class Output:
    """An output's published results, with an open connection to their database."""

    connection: sa.Connection
    results: Sequence[Result]  # the published ones that the reader may see, the latest first

    def on(self, day: date | None) -> Lookup:
        """Open the result that is published for this day, or with None the latest."""
        result = next((each for each in self.results if day in (None, each.day)), None)
        if result is None:
            latest = self.results[0]
            raise InputError(
                f"{latest.output} has no result for {day}. Its latest day is {latest.day}."
            )
        return open_lookup(self.connection, result)


def connect_results(conn_id: str) -> sa.Connection:
    return open_results(connections.url_of(conn_id), result_kind).connect()


@contextmanager
def open_output(address: Address, reader: Reader) -> Iterator[Output]:
    """Find an output. An address can name only a connection that results are known to go to."""
    conn_ids = [each for each in results_conn_ids() if address.conn in (None, each)]
    for conn_id in conn_ids if address.output.isprintable() else ():
        with connect_results(conn_id) as connection:
            if published := ledger.published(connection, address.output):
                if not (readable := [each for each in published if reader.may_read(each.dag_id)]):
                    raise HTTPException(HTTPStatus.FORBIDDEN, "Forbidden")
                yield Output(connection, readable)
                return
    raise InputError(f"Nothing is published in an output {address.output!r}.")


def pipeline_values(lookup: Lookup) -> dict[str, Any]:
    pipeline = find_pipeline(lookup.tables.kind.pipeline)
    return {"pipeline": pipeline.outline, "section": pipeline.report}


def html_page(template: str, status: int = HTTPStatus.OK, **values: Any) -> HTMLResponse:
    """Render a page. A page under a DAG's id passes `root`, the path up to the outputs' pages."""
    section = values.get("section")
    templates = page.templates(section and section.templates, _TEMPLATES)
    html = templates.get_template(template).render({"root": ""} | values)
    return HTMLResponse(html, status, headers={"Cache-Control": "no-store"})


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}

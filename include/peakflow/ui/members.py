"""The page of a cluster or a story, and the download of its members."""

from collections.abc import Iterator
from typing import Annotated, Any
from urllib.parse import urlencode

import pyarrow as pa
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, Field

from peakflow.results.queries.download import csv_chunks
from peakflow.results.queries.lookup import Lookup
from peakflow.results.queries.members import ID, NOTE, PAGE_ROWS, TEXT, Member, Members
from peakflow.ui.pages import (
    MayEdit,
    attachment,
    html_page,
    pipeline_run,
    pipeline_values,
    published_lookup,
)

router = APIRouter()


class View(BaseModel):
    """What an address asks for. With no `cluster`, that is the rows that have none."""

    run_id: str
    group: str | None = None
    cluster: int | None = Field(None, ge=0, lt=2**63)
    by: str | None = None
    search: str = Field("", max_length=1000)
    order: str = ID
    descending: bool = False
    after: str | None = None  # pages the list by id
    skip: int = Field(0, ge=0, lt=2**31)  # pages a search, or another order

    @property
    def is_first(self) -> bool:
        return self.after is None and not self.skip

    def fields(self, **changes: Any) -> dict[str, Any]:
        return self.model_copy(update=changes).model_dump(exclude_defaults=True)

    def of_run(self) -> str:
        return urlencode(self.model_dump(include={"run_id", "group"}, exclude_none=True))

    def of_all(self) -> str:
        return urlencode(self.fields(search="", order=ID, descending=False, after=None, skip=0))

    def sorted_by(self, column: str) -> str:
        """The largest first, unless it is sorted so already."""
        descending = not (column == self.order and self.descending)
        return urlencode(self.fields(order=column, descending=descending, after=None, skip=0))


@router.get("/{dag_id}/members")
def members(dag_id: str, view: Annotated[View, Query()], may_edit: MayEdit) -> HTMLResponse:
    with published_lookup(pipeline_run(dag_id, view.run_id, view.group)) as lookup:
        listing, absence = _listing(lookup, view), lookup.tables.absence(lookup.result, "members")
        rows, count, following = ([], 0, None) if absence else _page(listing, view)
    is_unreadable = lookup.source.is_unreadable
    always = {ID} if is_unreadable else {ID, TEXT, *listing.sourced}
    filled = {name for row in rows for name, value in row.items() if value is not None}
    return html_page(
        "members.html",
        **pipeline_values(lookup),
        result=lookup.result,
        view=view,
        listing=listing,
        cluster=listing.cluster,
        columns=[each for each in listing.columns if each in (always | filled) - {NOTE, view.by}],
        subclusters=lookup.tables.subcluster_tables,
        rows=rows,
        count=count,
        following=following and urlencode(following),
        may_edit=may_edit,
        absence=absence,
        is_unreadable=is_unreadable,
    )


@router.get("/{dag_id}/members.csv")
def download_members(dag_id: str, view: Annotated[View, Query()]) -> StreamingResponse:
    shown = pipeline_run(dag_id, view.run_id, view.group)
    with published_lookup(shown) as lookup:  # so that a refusal comes before the first byte
        lookup.require("members")
        noun, result = _listing(lookup, view).noun, lookup.result

    def content() -> Iterator[bytes]:
        with published_lookup(shown) as reopened:
            listing = _listing(reopened, view)
            yield from csv_chunks(listing.columns, (_batch(r, listing) for r in listing.all()))

    name = f"{result.output}-{result.day}-{noun}-{view.cluster or 'none'}.csv"
    return StreamingResponse(content(), media_type="text/csv", headers=attachment(name))


def _listing(lookup: Lookup, view: View) -> Members:
    columns = pipeline_values(lookup)["section"].member_columns(lookup)
    return Members(lookup, view.cluster, view.by, columns)


def _page(listing: Members, view: View) -> tuple[list[Member], int | None, dict[str, Any] | None]:
    """Its rows, how many a search has found, and the next page's address."""
    if (view.search.strip(), view.order, view.descending) == ("", ID, False):
        rows = listing.page(view.after)
        return rows, None, view.fields(after=rows[-1][ID]) if len(rows) == PAGE_ROWS else None
    found = listing.find(view.search, view.order, view.descending, view.skip)
    seen = view.skip + PAGE_ROWS
    return found.page, found.count, view.fields(skip=seen) if seen < found.count else None


def _batch(rows: list[Member], listing: Members) -> pa.RecordBatch:
    """Values of the source go as text, since a column of SQLite may mix any types."""

    def column(name: str) -> list[Any]:
        values = [row[name] for row in rows]
        return values if name in listing.stored else [v if v is None else str(v) for v in values]

    return pa.record_batch({name: column(name) for name in listing.columns})

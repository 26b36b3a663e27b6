"""The page of a cluster or a story, and the download of its members."""

from collections.abc import Iterator
from datetime import date
from http import HTTPStatus
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import Field

from peakflow.results.corrections import LONGEST_NAME, read_corrections
from peakflow.results.queries.days import cluster_days, rows_by_result
from peakflow.results.queries.download import csv_chunks
from peakflow.results.queries.lookup import Lookup
from peakflow.results.queries.members import ID, NOTE, PAGE_ROWS, TEXT, Filter, Member, Members
from peakflow.ui.pages import (
    ONLY_EDITORS,
    Address,
    CurrentReader,
    Output,
    attachment,
    html_page,
    open_output,
    pipeline_values,
)

router = APIRouter()

_FIRST_PAGE = {"after": None, "skip": 0}
_UNFILTERED = {"search": "", "column": "", "value": "", **_FIRST_PAGE}


class View(Address):
    """The query of a members page. With no `cluster`, it asks for the unclustered rows."""

    cluster: int | None = Field(None, ge=0, lt=2**63)
    by: str | None = None
    search: str = Field("", max_length=1000)
    column: str = ""  # to filter by
    value: str = Field("", max_length=1000)
    order: str = ID
    descending: bool = False
    after: str | None = None  # pages the list by id
    skip: int = Field(0, ge=0, lt=2**31)  # pages a search, a filter, or another order

    @property
    def is_first(self) -> bool:
        return self.after is None and not self.skip

    @property
    def having(self) -> Filter | None:
        return Filter(self.column, self.value) if self.column else None

    @property
    def is_narrowed(self) -> bool:
        return bool(self.search.strip() or self.column)

    @property
    def of_output(self) -> Address:
        return Address(output=self.output, day=self.day, conn=self.conn)

    def unfiltered(self) -> dict[str, Any]:
        return self.fields(**_UNFILTERED)

    def on(self, day: date) -> str:
        return self.query(day=day, **_FIRST_PAGE)

    def of_cluster(self, cluster: int | None, by: str | None) -> str:
        return self.query(cluster=cluster, by=by, order=ID, descending=False, **_UNFILTERED)

    def sorted_by(self, column: str) -> str:
        """Return the query that sorts by a column: descending, unless it is so already."""
        descending = not (column == self.order and self.descending)
        return self.query(order=column, descending=descending, **_FIRST_PAGE)


@router.get("/members")
def members(view: Annotated[View, Query()], reader: CurrentReader) -> HTMLResponse:
    with open_output(view, reader) as opened:
        lookup = _nearest_day(opened, view)
        dag_id, tables = lookup.result.dag_id, lookup.tables
        may_see_members = reader.may_see_members(dag_id)
        listing = _listing(lookup, view, with_columns=may_see_members)
        absence = tables.absence(lookup.result, "members")
        if not reader.may_browse(dag_id, tables.schema):
            absence = f"To list its {tables.kind.row_noun}s, you need permission to edit the DAG."
        rows, count, following = ([], 0, None) if absence else _page(listing, view)
        days = cluster_days(lookup, opened.results, view.cluster, view.by) if view.cluster else []
        corrections = read_corrections(opened.connection, view.output)
        parent = lookup.cluster(listing.cluster.cluster) if view.by and listing.cluster else None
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
        parent=parent,
        sizes=days,
        days=[each.day for each in days if each.size] or [each.day for each in opened.results],
        corrections=corrections,
        columns=[each for each in listing.columns if each in (always | filled) - {NOTE, view.by}],
        subclusters=tables.subcluster_tables,
        rows=rows,
        count=count,
        following=following,
        may_edit=reader.may_edit(opened.results[0].dag_id),
        may_download=may_see_members,
        can_hide=tables.schema.can_hide,
        longest_name=LONGEST_NAME,
        absence=absence,
        is_unreadable=is_unreadable,
    )


@router.get("/members.csv")
def download_members(view: Annotated[View, Query()], reader: CurrentReader) -> StreamingResponse:
    """Send the members that the address's search and filter leave, in the order of their ids."""

    def content() -> Iterator[Any]:
        with open_output(view, reader) as opened:
            lookup = _nearest_day(opened, view)
            if not reader.may_see_members(lookup.result.dag_id):
                raise HTTPException(HTTPStatus.FORBIDDEN, ONLY_EDITORS)
            lookup.require("members")
            listing = _listing(lookup, view, with_columns=True)
            batches = listing.matching(view.search, view.having)
            yield f"{view.output}-{lookup.result.day}-{listing.noun}-{view.cluster or 'none'}.csv"
            yield from csv_chunks(listing.columns, (_batch(b, listing) for b in batches if b))

    chunks = content()
    name = next(chunks)  # so that any refusal comes before the first byte
    return StreamingResponse(chunks, media_type="text/csv", headers=attachment(name))


def _nearest_day(opened: Output, view: View) -> Lookup:
    """Open the day that was asked for, or else the nearest one that has the cluster."""
    latest = opened.on(None)
    if view.cluster is None:
        return opened.on(view.day)
    rows = rows_by_result(opened.connection, latest.tables, view.cluster, view.by)
    days = (each.day for each in opened.results if each.result_id in rows)
    wanted = view.day or latest.result.day
    return opened.on(min(days, key=lambda day: abs(day - wanted), default=view.day))


def _listing(lookup: Lookup, view: View, with_columns: bool) -> Members:
    columns = pipeline_values(lookup)["section"].member_columns(lookup) if with_columns else []
    return Members(lookup, view.cluster, view.by, columns)


def _page(listing: Members, view: View) -> tuple[list[Member], int | None, str | None]:
    """Return a page's rows, how many a search or filter has found, and the next page's address."""
    if not view.is_narrowed and (view.order, view.descending) == (ID, False):
        rows = listing.page(view.after)
        return rows, None, view.query(after=str(rows[-1][ID])) if len(rows) == PAGE_ROWS else None
    found = listing.find(view.search, view.order, view.descending, view.skip, view.having)
    seen = view.skip + PAGE_ROWS
    return found.page, found.count, view.query(skip=seen) if seen < found.count else None


def _batch(rows: list[Member], listing: Members) -> pa.RecordBatch:
    """Build a batch of rows. Source values become text, as a SQLite column may mix types."""

    def column(name: str) -> list[Any]:
        values = [row[name] for row in rows]
        return values if name in listing.stored else [v if v is None else str(v) for v in values]

    return pa.record_batch({name: column(name) for name in listing.columns})

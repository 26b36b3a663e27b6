"""The page of a cluster's members, and their download."""

from collections.abc import Iterator
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, StreamingResponse

from peakflow.results.queries.download import csv_chunks
from peakflow.results.queries.members import PAGE_ROWS, Member, Members
from peakflow.ui.pages import attachment, html_page, pipeline_run, pipeline_values, published_lookup

router = APIRouter()

ClusterId = Annotated[int | None, Query(ge=0, lt=2**63)]


@router.get("/{dag_id}/members")
def members(
    dag_id: str,
    run_id: str,
    group: str | None = None,
    cluster: ClusterId = None,
    by: str | None = None,
    after: str | None = None,
    search: Annotated[str, Query(max_length=1000)] = "",
    skip: Annotated[int, Query(ge=0)] = 0,
) -> HTMLResponse:
    """With no `cluster`, the rows that have none. `after` pages a list, and `skip` a search."""
    place = {"run_id": run_id, "group": group or ""}
    which = {name: each for name, each in (("cluster", cluster), ("by", by)) if each is not None}
    here, words = place | which, search.strip()
    with published_lookup(pipeline_run(dag_id, run_id, group)) as lookup:
        listing = Members(lookup, cluster, by)
        rows = listing.search(words, skip) if words else listing.page(after)
        has_texts = lookup.texts is not None
    following = None
    if len(rows) == PAGE_ROWS:
        onward = {"search": words, "skip": skip + PAGE_ROWS} if words else {"after": rows[-1].id}
        following = here | onward
    return html_page(
        "members.html",
        **pipeline_values(lookup),
        result=lookup.result,
        noun=listing.noun,
        stable_id=cluster,
        cluster=listing.cluster,
        columns=[name for name in listing.columns if any(r.values[name] is not None for r in rows)],
        rows=rows,
        has_texts=has_texts,
        search=words,
        is_first=after is None and not skip,
        links={"report": place, "first": here, "next": following},
    )


@router.get("/{dag_id}/members.csv")
def download_members(
    dag_id: str,
    run_id: str,
    group: str | None = None,
    cluster: ClusterId = None,
    by: str | None = None,
) -> StreamingResponse:
    shown = pipeline_run(dag_id, run_id, group)
    with published_lookup(shown) as lookup:  # so that a refusal comes before the first byte
        noun, result = Members(lookup, cluster, by).noun, lookup.result

    def content() -> Iterator[bytes]:
        with published_lookup(shown) as reopened:
            listing, has_texts = Members(reopened, cluster, by), reopened.texts is not None
            names = ["id", *["text"] * has_texts, *listing.columns]
            yield from csv_chunks(names, (_batch(rows, names) for rows in listing.all()))

    name = f"{result.output}-{result.day}-{noun}-{cluster or 'none'}.csv"
    return StreamingResponse(content(), media_type="text/csv", headers=attachment(name))


def _batch(rows: list[Member], names: list[str]) -> pa.RecordBatch:
    records = [{"id": row.id, "text": row.text, **row.values} for row in rows]
    return pa.RecordBatch.from_pylist(records).select(names)

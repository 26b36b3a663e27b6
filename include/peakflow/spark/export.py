"""Copy a table, and the tables that link its rows, to Parquet."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from peakflow.core.lake_names import is_in_lake
from peakflow.errors import InputError
from peakflow.results import ledger
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.sources.export_plan import Extract
from peakflow.sources.fields import Field
from peakflow.sources.links import DATE
from peakflow.spark.database_reader import DatabaseReader
from peakflow.spark.exported_ids import (
    aliases_by_number,
    aliases_by_text,
    check_ids,
    refuse_unmatched,
    respelled,
)
from peakflow.spark.step import Step, log
from peakflow.store.column_types import NUMERIC_KINDS
from peakflow.store.ids import ID_KINDS
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:
    from peakflow.spark.lake_reader import LakeReader

# Checking an integer id costs this share of the work that a job does for a typical row.
_COST_OF_AN_INTEGER = 0.1
_ALL_IDS = "all_ids"  # a table that lasts only while the links are copied


def run(step: Step) -> ExportSummary:
    reader = _reader(step)
    plan = reader.plan
    table = plan.rows.source.name
    kinds = plan.rows.source.kinds(reader.engine, plan.rows.columns)
    id_kind, id_column = kinds[plan.id_column], f"id_column {plan.id_column!r} of table {table}"
    if id_kind not in ID_KINDS:
        raise InputError(
            f"{id_column} holds {id_kind} values; ids must be integers, text, UUIDs or bytes."
        )

    step.begin()
    fields = [Field(name, kind, name == plan.id_column) for name, kind in kinds.items()]
    with reader.read(plan.rows, fields) as rows:
        count = step.output.write("rows", rows)
        undated = plan.rows.count_undated(reader.engine)
    partitions = step.size_for(count, _COST_OF_AN_INTEGER if id_kind == "integer" else 1)
    found = check_ids(_ids(step, "rows", plan.id_column), partitions, id_kind, id_column)
    log.info("Copied %s rows of %s.", f"{count:,}", table)

    links = _copy_linked_tables(step, reader, id_kind) if plan.links else {}
    return step.save(
        ExportSummary(
            table=table,
            rows=count,
            read_at=ledger.now(),
            columns=plan.rows.columns,
            id_column=plan.id_column,
            # A numeric column may hold fractions, or more digits than a result's numbers do.
            id_kind="text" if id_kind in found.odd_ids else id_kind,
            odd_ids=found.odd_ids,
            trailing_spaces_matter=found.trailing_spaces_matter,
            links=links,
            left_out=plan.left_out,
            undated=undated,
        )
    )


def _reader(step: Step) -> DatabaseReader | LakeReader:
    if not is_in_lake(step.settings.table):
        return DatabaseReader(step)
    from peakflow.spark.lake_reader import LakeReader  # it imports PySpark, which takes a second

    return LakeReader(step)


def _ids(step: Step, table: str, column: str) -> ArrowRows:
    return step.output.scan(table, [column]).select(id=column)


def _copy_linked_tables(
    step: Step, reader: DatabaseReader | LakeReader, id_kind: str
) -> dict[str, int]:
    """Copy each linked table, check that it refers to the ids, and return its number of rows."""
    plan, counts = reader.plan, {}
    ids = _ALL_IDS if plan.rows.period else "rows"
    if plan.rows.period:  # a correct link may refer only to rows of other days
        every_row = Extract(plan.rows.source, [plan.id_column])
        with reader.read(every_row, [Field(plan.id_column, id_kind, holds_ids=True)]) as rows:
            step.output.write(_ALL_IDS, rows)
    for name, links in plan.links.items():
        counts[name], table = _copy_links(step, reader, name, ids, id_kind), links.source.name
        log.info(
            "Copied %s rows of %s, with the ids in its columns %s.",
            *(f"{counts[name]:,}", table, " and ".join(links.columns.values())),
        )
        copied = step.output.scan(name, list(links.columns))
        refuse_unmatched(copied, _ids(step, ids, plan.id_column), table, plan.rows.source.name)
    if plan.rows.period:
        step.output.clear(_ALL_IDS)
    return counts


def _copy_links(
    step: Step, reader: DatabaseReader | LakeReader, name: str, id_table: str, id_kind: str
) -> int:
    """Copy every row of the links, with each value rewritten as the id that it refers to.

    A value that matches no id stays as it is, or is NULL if no id of this kind could be like it.
    """
    links = reader.plan.links[name]
    columns = list(links.columns.values())
    fields = [Field(each, id_kind, holds_ids=True) for each in links.columns]
    if dated := links.date_column:
        columns.append(dated)
        fields.append(Field(DATE, links.source.kinds(reader.engine, [dated])[dated]))
    with reader.read(Extract(links.source, columns, links.period), fields) as rows:
        count = step.output.write(name, rows)
    if id_kind != "text":
        return count

    kinds = links.source.kinds(reader.engine, columns)
    texts = [old for old in links.columns.values() if kinds[old] not in NUMERIC_KINDS]
    spellings = reader.spellings(links.source, texts) if texts else None
    if not spellings and len(texts) == len(links.columns):
        return count
    partitions = step.size_for(count + step.output.rows(id_table))
    copied = step.output.scan(name)
    ids = _ids(step, id_table, reader.plan.id_column).where(pc.field("id").is_valid())
    for new, old in links.columns.items():
        if old not in texts:
            copied = respelled(partitions, copied, new, aliases_by_number(ids), ids)
        elif spellings:
            aliases = aliases_by_text(partitions, ids, ArrowRows.of(spellings))
            copied = respelled(partitions, copied, new, aliases, ids)
    return step.output.write(name, copied)

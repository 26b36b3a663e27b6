"""Copy a table, and the tables that link its rows, to Parquet."""

from pyspark.sql import DataFrame

from peakflow.core.lake_names import is_in_lake
from peakflow.errors import InputError
from peakflow.results import ledger
from peakflow.sources.export_plan import Extract
from peakflow.sources.fields import Field
from peakflow.sources.links import DATE
from peakflow.spark.arrow_rows import ArrowRows
from peakflow.spark.database_reader import DatabaseReader
from peakflow.spark.exported_ids import check_ids, least_in_order, respelled, trailing_spaces_matter
from peakflow.spark.lake_reader import LakeReader
from peakflow.spark.step import Step, log
from peakflow.store.column_types import NUMERIC_KINDS
from peakflow.store.ids import ID_KINDS
from peakflow.summaries import ExportSummary

Reader = DatabaseReader | LakeReader


def run(step: Step) -> ExportSummary:
    reader: Reader = LakeReader(step) if is_in_lake(step.settings.table) else DatabaseReader(step)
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
    step.size_for(count)
    names = ("id" if name == plan.id_column else f"c{at}" for at, name in enumerate(kinds))
    ids = step.output.read("rows").toDF(*names).select("id")
    least = (
        least_in_order(step.output.scan("rows", [plan.id_column])) if id_kind == "integer" else None
    )
    odd_ids = check_ids(ids, count, id_kind, id_column, least)
    log.info("Copied %s rows of %s.", f"{count:,}", table)

    links = {name: _copy_links(step, reader, name, ids, id_kind) for name in plan.links}
    return step.save(
        ExportSummary(
            table=table,
            rows=count,
            read_at=ledger.now(),
            columns=plan.rows.columns,
            id_column=plan.id_column,
            # A numeric column may hold fractions, or more digits than a result's numbers do.
            id_kind="text" if id_kind in odd_ids else id_kind,
            odd_ids=odd_ids,
            trailing_spaces_matter=id_kind == "text" and trailing_spaces_matter(ids),
            links=links,
            left_out=plan.left_out,
        )
    )


def _copy_links(step: Step, reader: Reader, name: str, ids: DataFrame, id_kind: str) -> int:
    """Copy every row of the links, with each value spelled as the id that it refers to.

    A value that matches no id stays as it is, or is NULL if no id of this kind could be like it.
    """
    links = reader.plan.links[name]
    columns = list(links.columns.values())
    fields = [Field(each, id_kind, holds_ids=True) for each in links.columns]
    if dated := links.date_column:
        columns.append(dated)
        fields.append(Field(DATE, links.source.kinds(reader.engine, [dated])[dated]))
    extract = Extract(links.source, columns, links.period)
    with reader.read(extract, fields) as rows:
        if id_kind == "text":
            kinds = links.source.kinds(reader.engine, extract.columns)
            numeric = [new for new, old in links.columns.items() if kinds[old] in NUMERIC_KINDS]
            texts = [old for new, old in links.columns.items() if new not in numeric]
            spellings = reader.spellings(links.source, texts) if texts else None
            frame = rows.frame() if isinstance(rows, ArrowRows) else rows
            return step.output.write(
                name, respelled(frame, ids, list(links.columns), numeric, spellings)
            )
        return step.output.write(name, rows)

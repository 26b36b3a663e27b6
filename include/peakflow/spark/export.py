"""Copy a table, and the tables that link its rows, to Parquet."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from peakflow.errors import InputError
from peakflow.request import SOURCE_URL
from peakflow.spark.database_io import read_database
from peakflow.spark.step import Step, log
from peakflow.store.column_types import NUMERIC_KINDS
from peakflow.store.database import connect
from peakflow.store.export_plan import ExportPlan
from peakflow.store.ids import ID_KINDS, LONGEST_ID, MOST_DIGITS, as_id
from peakflow.store.links import Links, Spellings
from peakflow.store.source import Batches
from peakflow.summaries import ExportSummary

_ARROW_TYPES = {
    "integer": pa.int64(),
    "float": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "instant": pa.timestamp("us", tz="UTC"),
    "binary": pa.binary(),
}  # every other kind travels as text, which loses no digit


@dataclass(frozen=True)
class Field:
    """A column of an exported table."""

    name: str
    kind: str
    holds_ids: bool = False

    @property
    def type(self) -> pa.DataType:
        if self.holds_ids and self.kind == "binary":
            return pa.string()
        return _ARROW_TYPES.get(self.kind, pa.string())

    def array(self, values: Sequence[Any]) -> pa.Array:
        if self.holds_ids:
            values = [as_id(value, self.kind) for value in values]
        elif convert := {pa.float64(): float, pa.string(): _as_text}.get(self.type):
            values = [None if value is None else convert(value) for value in values]
        return pa.array(values, self.type)


@dataclass(frozen=True)
class Query:
    """What to read from the database, and as which columns."""

    stream: Callable[[sa.Engine], Batches]
    fields: list[Field]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema((field.name, field.type) for field in self.fields)


def run(step: Step) -> ExportSummary:
    url = os.environ[SOURCE_URL]
    engine = connect(url)
    plan = ExportPlan.of(engine, step.request)
    table = plan.rows.source.name
    kinds = plan.rows.source.kinds(engine, plan.rows.columns)
    id_kind, id_column = kinds[plan.id_column], f"id_column {plan.id_column!r} of table {table}"
    if id_kind not in ID_KINDS:
        raise InputError(
            f"{id_column} holds {id_kind} values; ids must be integers, text, UUIDs or bytes."
        )

    step.begin()
    fields = [Field(name, kind, name == plan.id_column) for name, kind in kinds.items()]
    count = step.output.write("rows", _frame(step, url, Query(plan.rows.stream, fields)))
    step.size_for(count)
    rows = step.output.read("rows")
    ids = rows.toDF(*("id" if n == plan.id_column else f"c{at}" for at, n in enumerate(kinds)))
    ids = ids.select("id")
    odd_ids = _check_ids(ids, id_kind, id_column)
    log.info("Copied %s rows of %s.", f"{count:,}", table)

    links = {
        name: step.output.write(name, _linked(step, url, plan, each, ids, id_kind))
        for name, each in plan.links.items()
    }
    return step.save(
        ExportSummary(
            table=table,
            rows=count,
            columns=plan.rows.columns,
            id_column=plan.id_column,
            # A numeric column may hold fractions, or more digits than a result's numbers do.
            id_kind="text" if id_kind in odd_ids else id_kind,
            odd_ids=odd_ids,
            trailing_spaces_matter=id_kind == "text" and _trailing_spaces_matter(ids),
            links=links,
        )
    )


def read_batches(url: str, query: Query) -> Iterator[pa.RecordBatch]:
    """The query's rows. It needs no Spark, so it runs in a task or on the driver."""
    for rows in query.stream(connect(url)):
        if rows:
            arrays = map(Field.array, query.fields, zip(*rows, strict=True))
            yield pa.record_batch(list(arrays), schema=query.schema)


def _frame(step: Step, url: str, query: Query) -> DataFrame:
    return read_database(step, lambda: read_batches(url, query), query.schema)


def _as_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)


def _check_ids(ids: DataFrame, kind: str, column: str) -> dict[str, str]:
    """Refuse ids that are missing, repeated or too long.

    Returns, for each kind that can't hold all the ids, the first one that it can't.
    """
    text = F.col("id").cast("string")
    is_bad = (F.col("count") > 1) | text.isNull() | (F.length(text) > LONGEST_ID)
    odd = [F.min(F.when(~fits, text)).alias(name) for name, fits in _fits(text, kind).items()]
    first_bad = F.min(F.when(is_bad, F.struct("id", "count"))).alias("bad")
    found = ids.groupBy("id").count().agg(first_bad, *odd).collect()[0].asDict()
    bad = found.pop("bad")
    if bad is None:
        return {name: example for name, example in found.items() if example is not None}
    if bad["id"] is None:
        raise InputError(f"{column} is NULL in {bad['count']:,} rows. Every row needs an id.")
    if bad["count"] > 1:
        raise InputError(
            f"{column} is not unique: the id {bad['id']!r} is repeated, in {bad['count']:,} rows."
        )
    raise InputError(f"{column} holds an id of over {LONGEST_ID} characters: {bad['id'][:40]!r}...")


def _trailing_spaces_matter(ids: DataFrame) -> bool:
    """Whether two ids differ in nothing else."""
    return not ids.groupBy(F.rtrim("id")).count().where("count > 1").isEmpty()


def _fits(text: Column, kind: str) -> dict[str, Column]:
    """Whether a result's column of each kind would give an id back as it is. Text always does."""
    is_binary = F.lit(kind == "binary")
    number = ~is_binary & text.rlike(rf"^(0|-?[1-9][0-9]{{0,{MOST_DIGITS - 1}}})\z")
    return {
        "integer": number & text.try_cast("bigint").isNotNull(),
        "number": number,
        "uuid": text.rlike(r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\z"),
        "binary": is_binary,
    }


def _linked(
    step: Step, url: str, plan: ExportPlan, links: Links, ids: DataFrame, id_kind: str
) -> DataFrame:
    """Every row of the links, with each value spelled as the id that it refers to.

    A value that matches no id stays as it is, or is NULL if no id of this kind could be like it.
    """
    fields = [Field(name, id_kind, holds_ids=True) for name in links.columns]
    frame = _frame(step, url, Query(links.stream, fields))
    if id_kind != "text":
        return frame
    kinds = links.source.kinds(connect(url), list(links.columns.values()))
    numeric = [column for column, kind in kinds.items() if kind in NUMERIC_KINDS]
    texts = [column for column in kinds if column not in numeric]
    spellings = Spellings(plan.rows.source, plan.id_column, links.source, texts)
    query = Query(spellings.stream, [Field("spelling", "text"), Field("same", "integer")])
    by_text = _by_equal_text(ids, _frame(step, url, query).localCheckpoint()) if texts else None
    for name, column in links.columns.items():
        aliases = _by_number(ids) if by_text is None or column in numeric else by_text
        frame = _respell(frame, name, aliases, ids)
    return frame.select(*links.columns)


def _by_equal_text(ids: DataFrame, spellings: DataFrame) -> DataFrame:
    """Each `spelling`, with each id that it has `meant`."""
    known = spellings.join(ids, F.col("spelling") == F.col("id"))
    return spellings.join(known.selectExpr("same", "id AS meant"), "same")


def _by_number(ids: DataFrame) -> DataFrame:
    """The same for numbers: beside a numeric column, the id '007' is 7."""
    number = F.col("id").try_cast(f"decimal({MOST_DIGITS}, 0)").cast("string")
    numerals = ids.where(F.col("id").rlike(r"^ *[-+]?[0-9]+(\.0*)? *\z"))
    return numerals.select(number.alias("spelling"), F.col("id").alias("meant"))


def _respell(frame: DataFrame, name: str, aliases: DataFrame, ids: DataFrame) -> DataFrame:
    """Replace each alias in a column. An id means itself, and an alias of several the first."""
    not_ids = aliases.join(ids.selectExpr("id AS spelling"), "spelling", "left_anti")
    meanings = not_ids.groupBy(F.col("spelling").alias(name)).agg(F.min("meant").alias("meant"))
    joined = frame.join(meanings, name, "left")
    return joined.withColumn(name, F.coalesce("meant", name)).drop("meant")

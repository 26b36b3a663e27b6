"""Copy a table to Parquet, and check its ids."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from peakflow.errors import InputError
from peakflow.request import SOURCE_URL
from peakflow.spark.step import Step, log
from peakflow.store.database import connect
from peakflow.store.export_plan import ExportPlan, Extract
from peakflow.store.files import Summary
from peakflow.store.result_tables import ID_KINDS, LONGEST_ID


def _as_text(value: Any) -> str:
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)


_ARROW_TYPES = {
    "integer": pa.int64(),
    "float": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "instant": pa.timestamp("us", tz="UTC"),
    "binary": pa.binary(),
}  # every other kind travels as text, which loses no digit
_CONVERSIONS: dict[pa.DataType, Callable[[Any], Any]] = {pa.float64(): float, pa.string(): _as_text}


def run(step: Step) -> Summary:
    url = os.environ[SOURCE_URL]
    engine = connect(url)
    plan = ExportPlan.of(engine, step.request)
    table = plan.rows.source.name
    kinds = plan.rows.source.kinds(engine, plan.rows.columns)
    id_kind = kinds[plan.id_column]
    if id_kind not in ID_KINDS:
        raise InputError(
            f"id_column {plan.id_column!r} of table {table} holds {id_kind} values; "
            "ids must be integers, text or UUIDs."
        )

    step.begin()
    count = step.output.write("rows", _query(step.spark, url, plan.rows, kinds))
    step.size_for(count)
    rows = step.output.read("rows")
    ids = rows.toDF(*("id" if n == plan.id_column else f"c{at}" for at, n in enumerate(kinds)))
    _check_ids(ids, f"id_column {plan.id_column!r} of table {table}")
    log.info("Copied %s rows of %s.", f"{count:,}", table)

    friendships = None
    if plan.friendships:
        pairs = _query(
            step.spark, url, plan.friendships, dict.fromkeys(("id", "friend_id"), "text")
        )
        friendships = step.output.write("friendships", _with_ids_like(ids, pairs))
    return step.save(
        {
            "table": table,
            "day": step.request.day,
            "rows": count,
            "columns": plan.rows.columns,
            "id_column": plan.id_column,
            "id_kind": id_kind,
            "friendships": friendships,
        }
    )


def _query(spark: SparkSession, url: str, extract: Extract, kinds: dict[str, str]) -> DataFrame:
    """The extract, streamed by one task. The URL reaches it inside the task, not in the conf."""
    schema = pa.schema((name, _ARROW_TYPES.get(kind, pa.string())) for name, kind in kinds.items())

    def read(_: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in extract.source.stream(connect(url), extract.columns, extract.period):
            if rows:
                columns = zip(*rows, strict=True)
                yield pa.record_batch(list(map(_array, columns, schema.types)), schema=schema)

    one_task = spark.range(1, numPartitions=1)
    return one_task.mapInArrow(read, from_arrow_schema(schema, prefer_timestamp_ntz=True))


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if convert := _CONVERSIONS.get(kind):
        values = [None if value is None else convert(value) for value in values]
    return pa.array(values, kind)


def _check_ids(rows: DataFrame, column: str) -> None:
    too_long = F.length(F.col("id").cast("string")) > LONGEST_ID
    counts = rows.groupBy("id").count()
    bad = counts.where((F.col("count") > 1) | F.col("id").isNull() | too_long).orderBy("id").first()
    if bad is None:
        return
    if bad["id"] is None:
        raise InputError(f"{column} is NULL in {bad['count']:,} rows. Every row needs an id.")
    if bad["count"] > 1:
        raise InputError(
            f"{column} is not unique: the id {bad['id']!r} is repeated, in {bad['count']:,} rows."
        )
    raise InputError(f"{column} holds an id of over {LONGEST_ID} characters: {bad['id'][:40]!r}...")


def _with_ids_like(rows: DataFrame, pairs: DataFrame) -> DataFrame:
    """Pairs in the type of the rows' ids. One that does not fit it can name no user."""
    if rows.schema["id"].dataType.typeName() == "long":
        # By way of a decimal, so that 7.0 from a column of floats is user 7.
        as_id = "try_cast(try_cast({0} AS decimal(38, 0)) AS bigint) AS {0}"
        pairs = pairs.selectExpr(*map(as_id.format, pairs.columns))
    return pairs.dropna()

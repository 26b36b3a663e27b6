"""Checking the exported ids, and spelling other tables' values as the ids that they mean."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from peakflow.errors import InputError
from peakflow.spark.arrow_rows import ArrowRows, Batches
from peakflow.store.ids import LONGEST_ID, MOST_DIGITS


def check_ids(
    ids: DataFrame, rows: int, kind: str, column: str, least: int | None = None
) -> dict[str, str]:
    """Refuse ids that are missing, repeated or too long. With their `least`, they are known good.

    Returns, for each kind that can't hold all the ids, the first one that it can't.
    """
    if kind == "integer" and rows and least is None:
        distinct, first = _distinct_integers(ids)
        least = first if distinct == rows else None
    if least is not None:
        return dict.fromkeys(("uuid", "binary"), str(least))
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


def least_in_order(ids: ArrowRows) -> int | None:
    """The least of whole numbers, if each task's are distinct and in a range of their own.

    So it is in most tables, and that takes no shuffle to see.
    """

    def span(batches: Batches) -> tuple[int, int] | None:
        own = pa.chunked_array([batch.column(0) for batch in batches], pa.int64())
        if own.null_count or not len(own):
            return None
        ordered = np.sort(own.to_numpy())
        return (int(ordered[0]), int(ordered[-1])) if np.diff(ordered).all() else None

    found = ids.gather(span)
    spans = sorted(filter(None, found))
    is_apart = all(earlier[1] < later[0] for earlier, later in pairwise(spans))
    return spans[0][0] if spans and len(spans) == len(found) and is_apart else None


def _distinct_integers(ids: DataFrame) -> tuple[int, int]:
    """Their number and the least. With a bit for each, serial ids shuffle 64 to a row."""
    bits = F.expr("bit_or(shiftleft(1L, int(id & 63))) AS bits"), F.min("id").alias("least")
    words = ids.groupBy(F.shiftright("id", 6)).agg(*bits)
    distinct, least = words.agg(F.sum(F.bit_count("bits")), F.min("least")).collect()[0]
    return distinct, least


def trailing_spaces_matter(ids: DataFrame) -> bool:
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


def respelled(
    links: DataFrame,
    ids: DataFrame,
    names: Sequence[str],
    numeric: Sequence[str],
    spellings: DataFrame | None,
) -> DataFrame:
    """Links to text ids, in the columns `names`. The `numeric` held numbers, the others text."""
    columns = links.columns
    for name in names:
        if name in numeric:
            links = _respell(links, name, _by_number(ids), ids)
        elif spellings is not None:
            links = _respell(links, name, _by_equal_text(ids, spellings), ids)
    return links.select(*columns)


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

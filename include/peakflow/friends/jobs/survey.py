"""Count what the exported columns hold, and read each as numbers."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from pyspark.sql import Column as Expression
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, BooleanType, DoubleType, NumericType, StructField

from peakflow.friends.algorithm.features.columns import (
    MOST_LEVELS,
    OTHER_LEVEL,
    Column,
    Contents,
    holds_tags,
    is_read_as_text,
)
from peakflow.friends.algorithm.features.conventions import (
    DATE_PATTERN,
    DAY_NUMBER_PATTERN,
    LIST_PATTERN,
    NUMBER_PATTERN,
    TAG_PATTERN,
    is_day_number,
)


def survey(
    rows: DataFrame, names: Mapping[str, str], kinds: Mapping[str, str]
) -> dict[str, Contents]:
    """Count the contents of columns. `names` gives each column's name in `rows`."""
    schema = rows.schema
    numeric = {
        name: F.nanvl(F.col(raw).cast("double"), F.lit(None))
        for name, raw in names.items()
        if _is_numeric(schema[raw]) and not is_read_as_text(name, kinds.get(name))
    }
    texts = {name: _text(schema[raw]) for name, raw in names.items() if name not in numeric}
    found = {name: _contents(row) for name, row in _count_numbers(rows, numeric).items()}
    counted = _count_texts(rows, {name: F.array(text) for name, text in texts.items()})
    found |= {name: _contents(row) for name, row in counted.items()}
    lists = {
        name: _tags(texts[name])
        for name, row in counted.items()
        if holds_tags(row["present"], row["lists"], kinds.get(name))
    }
    tags = {name: _contents(row) for name, row in _count_texts(rows, lists).items()}
    for name in lists:
        listed = tags.get(name, Contents(0))
        found[name] = replace(
            found[name], numbers=0, dates=0, levels=listed.levels, tags=listed.present
        )
    return {name: found.get(name, Contents(0)) for name in names}


def as_number(field: StructField, column: Column, day: date) -> Expression:
    """Read a column as doubles, with NULL for what is missing or cannot be read."""
    if column.kind == "date":
        dashed = F.regexp_replace(_text(field), DAY_NUMBER_PATTERN, "$1-$2-$3")
        dated = F.when(dashed.rlike(DATE_PATTERN), dashed.substr(1, 10).try_cast("date"))
        return F.datediff(F.lit(day), dated).cast("double")
    if column.kind == "tags":
        places = F.transform(_tags(_text(field)), lambda tag: _place(column, tag))
        bits = F.transform(places, lambda at: F.when(at >= 0, F.pow(2, at)).otherwise(0))
        return F.aggregate(bits, F.lit(0.0), lambda total, bit: total + bit)
    if column.levels:
        return _place(column, _text(field))
    source = F.col(field.name)
    return (source if _is_numeric(field) else source.cast("string")).try_cast("double")


def _place(column: Column, text: Expression) -> Expression:
    place = F.array_position(F.lit(column.levels), text)
    return F.when(place == 0, OTHER_LEVEL).otherwise(place - 1).cast("double")


def _contents(counted: Mapping[str, Any]) -> Contents:
    low, high, levels = counted["low"], counted["high"], dict(counted.get("levels", ()))
    return Contents(
        present=counted["present"],
        numbers=counted["numbers"],
        dates=counted["day_numbers"] + counted.get("dates", 0),
        varies=len(levels) > 1 or (low is not None and low < high),
        levels=levels,
        whole_range=(low, high) if counted["whole"] else (),
    )


def _measures(number: Expression, rows: Expression) -> list[Expression]:
    """Aggregate numbers, each of which stands for so many `rows`."""
    return [
        _rows_where(number.isNotNull(), rows).alias("numbers"),
        _rows_where(is_day_number(number), rows).alias("day_numbers"),
        F.min(number).alias("low"),
        F.max(number).alias("high"),
        F.every(number % 1 == 0).alias("whole"),
    ]


def _rows_where(condition: Expression, rows: Expression) -> Expression:
    return F.sum(F.when(condition, rows).otherwise(0))


def _count_numbers(rows: DataFrame, columns: Mapping[str, Expression]) -> dict[str, dict]:
    if not columns:
        return {}
    measures = (
        F.struct(F.count(each).alias("present"), *_measures(each, F.lit(1))).alias(f"c{at}")
        for at, each in enumerate(columns.values())
    )
    (found,) = rows.select(*measures).collect()
    return {name: row.asDict() for name, row in zip(columns, found, strict=True)}


def _count_texts(rows: DataFrame, columns: Mapping[str, Expression]) -> dict[str, dict]:
    """Count the texts in columns of arrays. A column with none is left out."""
    if not columns:
        return {}
    cells = rows.select(F.posexplode(F.array(*columns.values())))
    counts = cells.select("pos", F.explode("col")).dropna().groupBy("pos", "col").count()
    text, count, names = F.col("col"), F.col("count"), list(columns)
    place = F.row_number().over(Window.partitionBy("pos").orderBy(count.desc(), text))
    totals = (
        counts.withColumn("place", place)
        .groupBy("pos")
        .agg(
            F.sum(count).alias("present"),
            *_measures(F.when(text.rlike(NUMBER_PATTERN), text.try_cast("double")), count),
            _rows_where(text.rlike(DATE_PATTERN), count).alias("dates"),
            _rows_where(text.rlike(LIST_PATTERN), count).alias("lists"),
            F.collect_list(F.when(F.col("place") <= MOST_LEVELS, F.struct(text, count))).alias(
                "levels"
            ),
        )
    )
    return {names[row["pos"]]: row.asDict() for row in totals.collect()}


def _is_numeric(field: StructField) -> bool:
    return isinstance(field.dataType, NumericType | BooleanType)


def _text(field: StructField) -> Expression:
    """Spell the values, with NULL for a blank. A whole number has no `.0`."""
    column = F.col(field.name)
    text = F.hex(column) if isinstance(field.dataType, BinaryType) else column.cast("string")
    if isinstance(field.dataType, DoubleType):  # which Spark spells as 2.0251231E7
        text = F.coalesce(F.when(column % 1 == 0, column.try_cast("long").cast("string")), text)
    return F.nullif(F.regexp_replace(F.trim(text), r"^(-?[0-9]+)\.0$", "$1"), F.lit(""))


def _tags(text: Expression) -> Expression:
    return F.array_distinct(F.regexp_extract_all(text, F.lit(TAG_PATTERN), 0))

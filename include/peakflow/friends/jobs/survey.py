"""Count what the exported columns hold, and read each as numbers."""

from collections.abc import Mapping, Sequence
from datetime import date

from pyspark.sql import Column as Expression
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, BooleanType, NumericType

from peakflow.friends.algorithm.features.columns import (
    DATE_PATTERN,
    MOST_LEVELS,
    NUMBER_PATTERN,
    OTHER_LEVEL,
    Column,
    Contents,
)


def survey(
    rows: DataFrame, names: Mapping[str, str], kinds: Mapping[str, str]
) -> dict[str, Contents]:
    """Count the contents of columns. `names` gives each column's name in `rows`."""
    numeric = [
        raw for n, raw in names.items() if _is_numeric(rows, raw) and kinds.get(n) != "category"
    ]
    texts = [raw for raw in names.values() if raw not in numeric]
    found = _survey_numbers(rows, numeric) | _survey_texts(rows, texts)
    return {name: found.get(raw, Contents(0)) for name, raw in names.items()}


def as_number(rows: DataFrame, raw: str, column: Column, day: date) -> Expression:
    """Read a column as doubles, with NULL for what is missing or cannot be read."""
    if column.kind == "date":
        return F.datediff(F.lit(day), _text(rows, raw).substr(1, 10).try_cast("date")).cast(
            "double"
        )
    if column.levels:
        place = F.array_position(F.lit(column.levels), _text(rows, raw))
        return F.when(place == 0, OTHER_LEVEL).otherwise(place - 1).cast("double")
    source = raw if _is_numeric(rows, raw) else f"cast({raw} AS string)"
    return F.expr(f"try_cast({source} AS double)")


def _survey_numbers(rows: DataFrame, names: Sequence[str]) -> dict[str, Contents]:
    if not names:
        return {}
    numbers = (f"nanvl(double({name}), NULL)" for name in names)
    (found,) = rows.selectExpr(
        *(f"struct(count({x}), min({x}) < max({x}))" for x in numbers)
    ).collect()
    return {
        name: Contents(count, count, varies=bool(varies))
        for name, (count, varies) in zip(names, found, strict=True)
    }


def _survey_texts(rows: DataFrame, names: Sequence[str]) -> dict[str, Contents]:
    if not names:
        return {}
    cells = rows.select(F.posexplode(F.array(*(_text(rows, name) for name in names)))).dropna()
    counts = cells.groupBy("pos", "col").count()
    text, count = F.col("col"), F.col("count")
    place = F.row_number().over(Window.partitionBy("pos").orderBy(count.desc(), text))
    totals = (
        counts.withColumn("place", place)
        .groupBy("pos")
        .agg(
            F.sum(count),
            *(
                F.sum(count * text.rlike(each).cast("int"))
                for each in (NUMBER_PATTERN, DATE_PATTERN)
            ),
            F.collect_list(F.when(F.col("place") <= MOST_LEVELS, F.struct(text, count))),
        )
    )
    return {
        names[at]: Contents(present, numbers, dates, len(levels) > 1, dict(levels))
        for at, present, numbers, dates, levels in totals.collect()
    }


def _is_numeric(rows: DataFrame, name: str) -> bool:
    return isinstance(rows.schema[name].dataType, NumericType | BooleanType)


def _text(rows: DataFrame, name: str) -> Expression:
    """Spell the values, with NULL for a blank. A whole number has no `.0`."""
    is_binary = isinstance(rows.schema[name].dataType, BinaryType)
    text = F.hex(name) if is_binary else F.trim(F.col(name).cast("string"))
    return F.nullif(F.regexp_replace(text, r"^(-?[0-9]+)\.0$", "$1"), F.lit(""))

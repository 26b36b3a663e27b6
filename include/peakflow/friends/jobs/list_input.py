"""What the lists are made from, beside the groups: the pairs, the exclusions and the flags."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from peakflow.errors import InputError
from peakflow.friends.algorithm.ranking.pairs import NOBODY
from peakflow.friends.algorithm.ranking.values import FALSE, TRUE, not_a_flag
from peakflow.spark.step import Step

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings

KEY_OF = "shiftrightunsigned(xxhash64({}), 1)"  # `id_keys`, in SQL
_PAIR = "id", "friend_id"


def as_keys(pairs: DataFrame) -> DataFrame:
    """Put the keys of `id` and `friend_id` in their place."""
    keys = {name: f"if({name} IS NULL, {NOBODY}, {KEY_OF.format(name)})" for name in _PAIR}
    return pairs.withColumns({name: F.expr(key) for name, key in keys.items()})


def both_ways(pairs: DataFrame) -> DataFrame:
    return pairs.select(*_PAIR).union(pairs.select(*_PAIR[::-1]))


def eligible_flags(step: Step[FriendGroupsSettings]) -> DataFrame | None:
    """Each user's `id`, and whether it is `eligible`. None if all are."""
    if not (column := step.settings.eligible_column):
        return None
    flags = step.exported([column], ["flag"])
    text = F.lower(F.trim(F.col("flag").cast("string")))
    if odd := flags.where(~text.isin(*TRUE, *FALSE)).first():
        raise not_a_flag(f"eligible_column {column!r}", odd["flag"])
    return flags.select("id", F.coalesce(text.isin(*TRUE), F.lit(False)).alias("eligible"))


def refuse_strangers(
    step: Step[FriendGroupsSettings], setting: str, pairs: DataFrame, ends: int
) -> None:
    """Refuse a table with rows, if in none of them so many `ends` are users."""
    settings = step.settings
    if settings.date_column and (settings.window_days or step.request.is_past_day):
        return  # only some of the users were read
    ids = step.exported([], [])
    matched = both_ways(pairs) if ends == 1 else pairs.select(*_PAIR)
    for name in _PAIR[:ends]:
        matched = matched.join(ids.toDF(name), name, "left_semi")
    if (first := pairs.first()) and matched.isEmpty():
        raise InputError(
            f"No pair of {setting} {getattr(settings, setting)} matches the users. Its first is "
            f"{[first[name] for name in _PAIR]}, and {settings.table} has ids such as "
            f"{ids.head(1)[0][0]!r}. Spell the ids alike in both "
            "tables, and check id_column and the columns of the pairs."
        )

"""What the lists are made from, beside the groups: the pairs, the exclusions and the flags."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.features.sampling import id_keys
from peakflow.friends.algorithm.lists.shards import TIME
from peakflow.friends.algorithm.ranking.pairs import NOBODY
from peakflow.friends.algorithm.ranking.values import FALSE, TRUE, not_a_flag, times_of
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.rows.shuffle import join
from peakflow.sources.links import DATE
from peakflow.spark.step import Step

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings


def as_keys(pairs: ArrowRows) -> ArrowRows:
    """Replace `id` and `friend_id` by their keys, and the pairs' `DATE` by their `TIME`."""
    names = [TIME if name == DATE else name for name in pairs.schema.names]
    schema = pa.schema((name, pa.float64() if name == TIME else pa.int64()) for name in names)

    def read(rows: pa.RecordBatch) -> pa.RecordBatch:
        columns = {name: _keys_of(rows[name]) for name in ("id", "friend_id")}
        if TIME in names:
            columns[TIME] = times_of(rows[DATE].to_pandas())
        return pa.record_batch(dict(zip(names, rows.columns, strict=True)) | columns)

    return pairs.map_each(read, schema)


def with_flags(step: Step[FriendGroupsSettings], users: ArrowRows) -> ArrowRows:
    """Add each user's `key`, and whether the user is `eligible` to be offered."""
    schema = with_columns(users.schema, key=pa.int64(), eligible=pa.bool_())
    if column := step.settings.eligible_column:
        flags = step.scan_exported([column], ["flag"])
        users = join(step.compute.partitions, users, flags, "id")

    def add(rows: pa.RecordBatch) -> pa.RecordBatch:
        eligible = _is_true(column, rows["flag"]) if column else pa.repeat(True, len(rows))
        return rows.append_column("key", _keys_of(rows["id"])).append_column("eligible", eligible)

    return users.map_each(add, schema)


def _keys_of(ids: pa.Array) -> pa.Array:
    """Hash each distinct id once. A NULL gets `NOBODY`."""
    if pa.types.is_integer(ids.type) and not ids.null_count:
        return pa.array(id_keys(ids))
    distinct = ids.dictionary_encode()
    return pa.array(id_keys(distinct.dictionary)).take(distinct.indices).fill_null(NOBODY)


def _is_true(column: str, flags: pa.Array) -> pa.Array:
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(flags.cast(pa.string()))).fill_null("")
    if len(odd := flags.filter(pc.invert(pc.is_in(texts, pa.array(TRUE + FALSE))))):
        raise not_a_flag(f"eligible_column {column!r}", odd[0].as_py())
    return pc.is_in(texts, pa.array(TRUE))

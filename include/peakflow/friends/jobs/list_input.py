"""What the lists are made from, beside the groups: the pairs, the exclusions and the flags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.features.sampling import id_keys
from peakflow.friends.algorithm.ranking.pairs import NOBODY
from peakflow.friends.algorithm.ranking.values import FALSE, TRUE, not_a_flag, times_of
from peakflow.rows.arrow_rows import ArrowRows, Batches, with_columns
from peakflow.rows.shuffle import by_hash, join, shuffle
from peakflow.sources.links import DATE
from peakflow.spark.step import Step

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings

_PAIR = "id", "friend_id"


def as_keys(pairs: ArrowRows) -> ArrowRows:
    """Replace `id` and `friend_id` by their keys, and the pairs' `DATE` by its seconds."""
    types = dict.fromkeys(_PAIR, pa.int64()) | {DATE: pa.float64()}
    schema = pa.schema((each.name, types.get(each.name, each.type)) for each in pairs.schema)

    def read(rows: pa.RecordBatch) -> pa.RecordBatch:
        columns = {name: _keys_of(rows[name]) for name in _PAIR}
        if DATE in schema.names:
            columns[DATE] = times_of(rows[DATE].to_pandas())
        return pa.record_batch({name: columns.get(name, rows[name]) for name in schema.names})

    return pairs.map_each(read, schema)


def both_ways(pairs: ArrowRows) -> ArrowRows:
    def doubled(batches: Batches) -> Batches:
        for batch in batches:
            yield from (batch, batch.rename_columns(_PAIR[::-1]))

    pairs = pairs.select(*_PAIR)
    return pairs.map(doubled, pairs.schema)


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


def with_friends(partitions: int, users: ArrowRows, pairs: Sequence[ArrowRows]) -> ArrowRows:
    """Add each user's list of `friends` in these tables of pairs, whom the search passes over."""
    schema = with_columns(users.schema, friends=pa.list_(users.schema.field("id").type))
    if not pairs:
        nobody = pa.scalar([], schema.field("friends").type)
        return users.map_each(
            lambda rows: rows.append_column("friends", pa.repeat(nobody, len(rows))), schema
        )
    sources = [(each, by_hash("id")) for each in (users, *(p.select(*_PAIR) for p in pairs))]
    return shuffle(partitions, _with_lists, schema, *sources)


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


def _with_lists(users: pa.Table, *tables: pa.Table) -> list[pa.Table]:
    pairs = pa.concat_tables(tables).group_by(_PAIR, use_threads=False).aggregate([])
    owners = pc.index_in(pairs["id"], users["id"].combine_chunks())
    known = pairs.append_column("owner", owners).drop_null().sort_by("owner")
    offsets = known["owner"].to_numpy().searchsorted(np.arange(len(users) + 1))
    friends = pa.ListArray.from_arrays(offsets, known["friend_id"].combine_chunks())
    return [users.append_column("friends", friends)]

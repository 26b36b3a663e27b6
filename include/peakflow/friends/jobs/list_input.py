"""Read the pairs, the flags and the profile values that the lists are made from."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from peakflow.friends.algorithm.features.sampling import id_keys
from peakflow.friends.algorithm.lists.input_values import (
    is_true,
    profile_columns,
    times_of,
    value_hashes,
)
from peakflow.friends.algorithm.lists.maker import Profiles
from peakflow.friends.algorithm.lists.shards import TIME, value_columns
from peakflow.friends.algorithm.ranking.pairs import NOBODY
from peakflow.friends.jobs.features import exported_names
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.rows.shuffle import join
from peakflow.sources.links import DATE
from peakflow.spark.step import Step
from peakflow.summaries import ExportSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings


def as_keys(pairs: ArrowRows) -> ArrowRows:
    """Replace `id` and `friend_id` by their hashes (keys), and a pair's `DATE` by its `TIME`."""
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
        label = f"eligible_column {column!r}"
        eligible = is_true(label, rows["flag"]) if column else pa.repeat(True, len(rows))
        return rows.append_column("key", _keys_of(rows["id"])).append_column("eligible", eligible)

    return users.map_each(add, schema)


def read_profiles(step: Step[FriendGroupsSettings]) -> Profiles | None:
    """Hash the values of the exported columns, except those that were read for another purpose."""
    settings, export = step.settings, step.upstream(ExportSummary)
    named = exported_names(step, settings.reason_columns or ())
    unused = export.id_column, *exported_names(step, settings.other_columns)
    schema = step.input.scan("rows").schema
    is_numeric = {
        name: pd.api.types.is_numeric_dtype(pd.ArrowDtype(schema.field(name).type))
        for name in export.columns
        if name not in unused
    }
    if not (names := profile_columns(is_numeric, named)):
        return None
    columns, codes = value_columns(len(names)), settings.missing_codes(export.columns)

    def hashed(rows: pa.RecordBatch) -> pa.RecordBatch:
        both = zip(names, columns, strict=True)
        hashes = {column: value_hashes(rows[column], codes.get(name, [])) for name, column in both}
        return pa.record_batch({"key": _keys_of(rows["id"])} | hashes)

    hashes = pa.schema(dict.fromkeys(["key", *columns], pa.int64()))
    return Profiles(step.scan_exported(names, columns).map_each(hashed, hashes), names, named)


def _keys_of(ids: pa.Array) -> pa.Array:
    """Hash each distinct id once. A NULL gets `NOBODY`."""
    if pa.types.is_integer(ids.type) and not ids.null_count:
        return pa.array(id_keys(ids))
    distinct = ids.dictionary_encode()
    return pa.array(id_keys(distinct.dictionary)).take(distinct.indices).fill_null(NOBODY)

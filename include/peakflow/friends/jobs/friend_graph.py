"""Build the friendship graph in shards, each for one range of the users' keys.

There is no join. Each pair is sent to the shards of its two users, so a hub with 200,000 friends
only adds so many numbers to one shard's sort.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from peakflow.friends.algorithm.ranking.clock import to_ticks
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.pairs import NOBODY, Entries, PairReading, numbers_of
from peakflow.friends.algorithm.ranking.values import times_of
from peakflow.friends.jobs.space import PartitionedSpace
from peakflow.sources.links import DATE
from peakflow.spark.arrow_rows import ArrowRows
from peakflow.spark.parcels import (
    PARCEL,
    Delivery,
    deliver,
    pack,
    parcel,
    parcels_by_task,
    to_every_task,
)

# A shard sorts about this many entries of lists, in some 150 MiB. Each shard is sent all keys.
_ENTRIES_A_SHARD = 2_000_000
# The parcels that only one task needs: a shard's users, and whom else they are never offered.
_OWN = "own"


def shards_needed(users: int, pairs: int, nearest: int) -> int:
    return math.ceil((2 * pairs + users * nearest) / _ENTRIES_A_SHARD)


@dataclass(frozen=True)
class GraphBuilder:
    space: PartitionedSpace | None  # None if the users have no features
    reading: PairReading
    dated: bool
    shards: int
    nearest: int  # the nearest members that each user has room for

    def build(
        self,
        users: DataFrame,
        pairs: DataFrame | None,
        excluded: DataFrame | None,
        nearest: ArrowRows | None,
    ) -> DataFrame:
        """Return the shards as parcels, for `WholeGraph.of`.

        `users` has `key`, `id`, `eligible` and the features. The others have keys as `id` and
        `friend_id`. `pairs` may have their `DATE`, and `nearest` has `position`.
        """
        columns = ["key", "id", "eligible", *(self.space.names if self.space else ())]
        keys = pack(users.select("key"), lambda rows: [parcel("keys", rows)])
        parcels = [
            to_every_task(keys, self.shards),
            pack(users.select(columns), partial(self._send, "users")),
        ]
        if pairs is not None:
            parcels.append(pack(pairs, self._send_pairs))
        if excluded is not None:
            parcels.append(pack(excluded, partial(self._send, "excluded")))
        if nearest is not None:
            parcels.append(nearest.map(self._send_nearest, PARCEL).frame())
        return deliver(parcels, self.shards, self._build_shard, PARCEL).frame()

    def _send(self, name: str, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        """Send rows to the shard of the key in their first column."""
        keys = np.maximum(rows.column(0).to_numpy(), 0)
        return parcels_by_task(name, rows, (keys >> 32) * self.shards >> 31)

    def _send_pairs(self, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        times = [times_of(rows[DATE].to_pandas())] if self.dated else []
        ends, names = rows.columns[:2], rows.column_names
        yield from self._send("outgoing", pa.record_batch([*ends, *times], names))
        if not self.reading.directed:
            yield from self._send("incoming", pa.record_batch([*ends[::-1], *times], names))

    def _send_nearest(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in batches:
            yield from self._send("nearest", rows.select(["id", "friend_id", "position"]))

    def _build_shard(self, shard: int, delivery: Delivery) -> Iterator[pa.RecordBatch]:
        keys = np.sort(_column(delivery["keys"], 0))

        def entries(name: str, dated: bool = False) -> Entries:
            users, friends = (numbers_of(keys, _column(delivery[name], at)) for at in (0, 1))
            return Entries(users, friends, _column(delivery[name], 2) if dated else None)

        rows = entries("outgoing", self.dated), entries("incoming", self.dated), entries("excluded")
        pairs, barred, tally = self.reading.lists(keys, *rows)
        yield parcel("tallies", pa.table({"tally": tally}))
        if not delivery["users"]:
            return
        users = pa.concat_tables(delivery["users"]).sort_by("key")
        first = int(keys.searchsorted(users["key"][0].as_py()))
        span, members = range(first, first + len(users)), entries("nearest")
        nearest = np.full((len(span), self.nearest), NOBODY, np.int32)
        nearest[members.users - first, _column(delivery["nearest"], 2) - 1] = members.friends
        points = self.space.points(users) if self.space else np.full((len(users), 1), np.nan)
        columns = {
            "points": pa.FixedSizeListArray.from_arrays(points.ravel(), points.shape[1]),
            "nearest": pa.FixedSizeListArray.from_arrays(nearest.ravel(), self.nearest),
            "friends": _lists(pairs, span, pairs.friends.astype(np.int32)),
        }
        if pairs.times is not None:
            columns["times"] = _lists(pairs, span, pairs.times.astype(float))
        yield parcel("shards", pa.table({n: users[n] for n in ("key", "id", "eligible")} | columns))
        own = {
            "user": np.array(span),
            "barred": _lists(barred, span, barred.friends.astype(np.int32)),
        }
        yield parcel(_OWN, pa.table(own), shard)


def common_part(shards: DataFrame) -> DataFrame:
    """The parcels that make a graph with no user of its own, for one task."""
    return shards.where(F.col("name") != _OWN)


def shared_out(shards: DataFrame, tasks: int) -> list[DataFrame]:
    """The graph for each of so many tasks, with the users of some of the shards as its own."""
    own = shards.where(F.col("name") == _OWN).withColumn("task", F.col("task") % tasks)
    return [to_every_task(common_part(shards), tasks), own]


@dataclass(frozen=True)
class WholeGraph:
    """All the shards, put together in one task."""

    ids: pa.Array
    keys: np.ndarray
    community: Community
    own: np.ndarray  # the users whom this task ranks for
    tally: np.ndarray  # for `PairCounts`

    @classmethod
    def of(cls, delivery: Delivery, directed: bool) -> "WholeGraph":
        """Join the shards, and take them out of the delivery so that their memory is freed."""
        tally = np.sum([each["tally"].to_numpy() for each in delivery.pop("tallies")], axis=0)
        users = pa.concat_tables(_in_order(delivery.pop("shards")))
        ticks = to_ticks(_flat(users["times"])) if "times" in users.column_names else None
        degrees = pc.list_value_length(users["friends"]).to_numpy()
        pairs = Graph.of(degrees, _flat(users["friends"]), ticks)
        points, nearest = (_flat(users[n]).reshape(len(users), -1) for n in ("points", "nearest"))
        own, barred = _own_users(_in_order(delivery.pop(_OWN, [])), len(users))
        eligible = users["eligible"].to_numpy()
        community = Community.of(pairs, directed, barred, eligible, points, nearest)
        # Copies, since a view of one column would keep every shard alive.
        ids, keys = pa.concat_arrays(users["id"].chunks), users["key"].to_numpy().copy()
        return cls(ids, keys, community, own, tally)


def _own_users(tables: list[pa.Table], size: int) -> tuple[np.ndarray, Graph]:
    own, degrees, barred = _column(tables, 0), np.zeros(size, int), np.empty(0, np.int32)
    if tables:
        lists = pa.concat_tables(tables)["barred"]
        degrees[own], barred = pc.list_value_length(lists).to_numpy(), _flat(lists)
    return own, Graph.of(degrees, barred)


def _in_order(tables: list[pa.Table]) -> list[pa.Table]:
    return sorted(tables, key=lambda table: table[0][0].as_py())


def _lists(entries: Entries, users: range, values: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(entries.degrees(users))), values)


def _column(tables: list[pa.Table], at: int) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int64), *(each[at].to_numpy() for each in tables)])


def _flat(lists: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([each.flatten().to_numpy() for each in lists.chunks])

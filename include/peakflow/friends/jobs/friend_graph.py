"""Build the friendship graph in shards, each for one range of the users' keys.

There is no join. Each pair is sent to the shards of its two users, so a hub with 200,000 friends
only adds so many numbers to one shard's sort.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.pairs import NOBODY, PairCounts, friend_lists, numbers_of
from peakflow.friends.jobs.description import KEY_OF
from peakflow.friends.jobs.space import PartitionedSpace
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


def shards_needed(users: int, pairs: int, nearest: int) -> int:
    return math.ceil((2 * pairs + users * nearest) / _ENTRIES_A_SHARD)


@dataclass(frozen=True)
class GraphBuilder:
    space: PartitionedSpace
    shards: int
    nearest: int  # the nearest members that each user has room for

    def build(self, users: DataFrame, pairs: DataFrame, nearest: DataFrame) -> DataFrame:
        """Return the shards as parcels, for `WholeGraph.of`.

        `users` has `id` and the features. The others have `id` and `friend_id`, and `nearest`
        has `position` too.
        """
        ends = [_key("id"), _key("friend_id")]
        keys = pack(users.select(_key("id")), lambda rows: [parcel("keys", rows)])
        parcels = [
            to_every_task(keys, self.shards),
            pack(users.select(_key("id").alias("key"), "id", *self.space.names), self._send_users),
            pack(pairs.select(ends), self._send_pairs),
            pack(nearest.select(*ends, "position"), self._send_nearest),
        ]
        return deliver(parcels, self.shards, self._build_shard, PARCEL)

    def _send(self, name: str, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        """Send rows to the shard of the key in their first column."""
        keys = np.maximum(rows.column(0).to_numpy(), 0)
        return parcels_by_task(name, rows, (keys >> 32) * self.shards >> 31)

    def _send_users(self, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        return self._send("users", rows)

    def _send_pairs(self, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        yield from self._send("outgoing", rows)
        yield from self._send("incoming", rows.select([1, 0]))

    def _send_nearest(self, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        return self._send("nearest", rows)

    def _build_shard(self, _: int, delivery: Delivery) -> Iterator[pa.RecordBatch]:
        keys = np.sort(_column(delivery["keys"], 0))

        def numbered(name: str) -> np.ndarray:
            return np.stack([numbers_of(keys, _column(delivery[name], at)) for at in (0, 1)])

        own = np.sort(numbers_of(keys, _column(delivery["users"], 0)))
        span = range(own[0], own[-1] + 1) if len(own) else range(0)
        degrees, friends, tally = friend_lists(span, numbered("outgoing"), numbered("incoming"))
        yield parcel("tallies", pa.table({"tally": tally}))
        if not span:
            return
        nearest = np.full((len(span), self.nearest), NOBODY, np.int32)
        user, member = numbered("nearest")
        nearest[user - span.start, _column(delivery["nearest"], 2) - 1] = member
        users = pa.concat_tables(delivery["users"]).sort_by("key")
        points = self.space.points(users)
        shard = {
            "key": users["key"],
            "id": users["id"],
            "points": pa.FixedSizeListArray.from_arrays(points.ravel(), points.shape[1]),
            "nearest": pa.FixedSizeListArray.from_arrays(nearest.ravel(), self.nearest),
            "friends": pa.ListArray.from_arrays(np.append(0, np.cumsum(degrees)), friends),
        }
        yield parcel("shards", pa.table(shard))


@dataclass(frozen=True)
class WholeGraph:
    """All the shards, put together in one task."""

    ids: pa.Array
    keys: np.ndarray
    community: Community
    counts: PairCounts

    @classmethod
    def of(cls, delivery: Delivery) -> "WholeGraph":
        """Join the shards, and take them out of the delivery so that their memory is freed."""
        tally = sum(each["tally"].to_numpy() for each in delivery.pop("tallies"))
        shards = sorted(delivery.pop("shards"), key=lambda shard: shard["key"][0].as_py())
        users = pa.concat_tables(shards)
        points, nearest, friends = (_flat(users[name]) for name in ("points", "nearest", "friends"))
        graph = Graph.of(pc.list_value_length(users["friends"]).to_numpy(), friends)
        rows = len(users), -1
        community = Community.of(graph, points.reshape(rows), nearest.reshape(rows))
        # Copies, since a view of one column would keep every shard alive.
        ids, keys = pa.concat_arrays(users["id"].chunks), users["key"].to_numpy().copy()
        return cls(ids, keys, community, PairCounts.of(np.asarray(tally)))


def _key(name: str) -> Column:
    key = F.expr(KEY_OF.format(name))
    return F.when(F.col(name).isNull(), NOBODY).otherwise(key).alias(name)


def _column(tables: list[pa.Table], at: int) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int64), *(each[at].to_numpy() for each in tables)])


def _flat(lists: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([each.flatten().to_numpy() for each in lists.chunks])

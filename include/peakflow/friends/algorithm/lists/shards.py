"""Build the friendship graph in shards, each for one range of the users' keys.

There is no join. Each pair is sent to the shards of its two users, so a hub with 200,000 friends
only adds so many numbers to one shard's sort.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.ranking.categories import Category
from peakflow.friends.algorithm.ranking.clock import UNDATED, to_ticks
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.odd_dates import odd_dates
from peakflow.friends.algorithm.ranking.pairs import NOBODY, Entries, PairReading, numbers_of
from peakflow.friends.algorithm.space import PartitionedSpace
from peakflow.rows.arrow_rows import ArrowRows, with_columns
from peakflow.rows.shuffle import TO_EVERY_PARTITION, Route, Source, by_number, shuffle

# A shard sorts about this many entries of lists, in some 150 MiB. Each shard is sent all keys.
_ENTRIES_A_SHARD = 2_000_000

TIME = "time"  # the column with the time of a pair, in seconds
_KEY_PAIRS = pa.schema({"id": pa.int64(), "friend_id": pa.int64()})


def value_columns(count: int) -> list[str]:
    """Name the columns that hold the hashes of the users' profile values."""
    return [f"value{at}" for at in range(count)]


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
        users: ArrowRows,
        profiles: ArrowRows | None,
        pairs: ArrowRows | None,
        excluded: ArrowRows | None,
        nearest: ArrowRows | None,
    ) -> ArrowRows:
        """Return a row for each user, and one with no `key` for each shard's tally of the pairs.

        `users` has `key`, `id`, `eligible` and the features, and `profiles` has each user's `key`
        and `value_columns`. The others have keys as `id` and `friend_id`. `pairs` may have their
        `TIME`, and `nearest` has `position`.
        """
        nobody = ArrowRows.of(with_columns(_KEY_PAIRS, position=pa.int32()).empty_table())
        incoming = None if self.reading.directed else pairs
        profiles = profiles or ArrowRows.of(pa.schema({"key": pa.int64()}).empty_table())
        users = users.select("key", "id", "eligible", *(self.space.names if self.space else ()))
        schema = with_columns(
            users.select("key", "id", "eligible").schema,
            **dict.fromkeys(profiles.schema.names[1:], pa.int64()),
            points=pa.list_(pa.float64()),
            nearest=pa.list_(pa.int32()),
            friends=pa.list_(pa.int32()),
            **({"times": pa.list_(pa.float64())} if self.dated else {}),
            user=pa.int64(),
            barred=pa.list_(pa.int32()),
            tally=pa.list_(pa.int64()),
        )
        return shuffle(
            self.shards,
            partial(self._build_shard, schema),
            schema,
            (users.select("key"), TO_EVERY_PARTITION),
            (users, self._by_key("key")),
            (profiles, self._by_key("key")),
            (pairs or nobody, self._by_key("id")),
            (incoming or nobody, self._by_key("friend_id")),
            (excluded or nobody, self._by_key("id")),
            ((nearest or nobody).select("id", "friend_id", "position"), self._by_key("id")),
        )

    def _by_key(self, column: str) -> Route:
        """Route rows to the shard whose range holds the key in this column."""
        return lambda rows: (np.maximum(rows[column].to_numpy(), 0) >> 32) * self.shards >> 31

    def _build_shard(
        self,
        schema: pa.Schema,
        all_keys: pa.Table,
        users: pa.Table,
        profiles: pa.Table,
        outgoing: pa.Table,
        incoming: pa.Table,
        excluded: pa.Table,
        members: pa.Table,
    ) -> Iterator[pa.Table]:
        keys = np.sort(all_keys["key"].to_numpy())

        def entries(rows: pa.Table) -> Entries:
            one, other = (numbers_of(keys, rows[name].to_numpy()) for name in _KEY_PAIRS.names)
            return Entries(one, other, rows[TIME].to_numpy() if TIME in rows.column_names else None)

        rows = entries(outgoing), entries(incoming).swapped, entries(excluded)
        pairs, barred, tally = self.reading.lists(keys, *rows)
        yield pa.Table.from_pylist([{"tally": tally}], schema)
        if not len(users):
            return
        users, profiles = users.sort_by("key"), profiles.sort_by("key")
        first = int(keys.searchsorted(users["key"][0].as_py()))
        span, found = range(first, first + len(users)), entries(members)
        nearest = np.full((len(span), self.nearest), NOBODY, np.int32)
        nearest[found.users - first, members["position"].to_numpy() - 1] = found.friends
        points = self.space.points(users) if self.space else np.full((len(users), 1), np.nan)
        if self.space:  # an unusable row has NULL features, which scaling has just imputed
            points[users[self.space.names[0]].is_null().to_numpy()] = np.nan
        columns = {
            "points": _rows_as_lists(points),
            "nearest": _rows_as_lists(nearest),
            "friends": _lists(pairs, span, pairs.friends),
            "user": np.array(span),
            "barred": _lists(barred, span, barred.friends),
            "tally": pa.nulls(len(users), schema.field("tally").type),
        }
        if pairs.times is not None:
            columns["times"] = _lists(pairs, span, pairs.times)
        columns |= {name: profiles[name] for name in profiles.column_names[1:]}
        yield pa.table({name: users[name] for name in ("key", "id", "eligible")} | columns)


def whole_graph(shards: ArrowRows) -> Source:
    """Return what each task needs to put the graph together, as a source of a shuffle."""
    return shards.without("barred"), TO_EVERY_PARTITION


def own_users(shards: ArrowRows) -> Source:
    """Return each `user` and who is `barred` from that user's list, for the task that ranks it."""
    return shards.where(pc.field("user").is_valid()).select("user", "barred"), by_number("user")


@dataclass(frozen=True)
class WholeGraph:
    """Holds all the shards, put together in one task."""

    ids: pa.Array
    keys: np.ndarray
    community: Community
    own: np.ndarray  # the users whom this task ranks for
    tally: np.ndarray  # for `count_pairs`
    categories: list[Category]  # all columns; the community keeps only those that predict pairs
    odd_dates: int  # the number of pairs whose dates were ignored as implausible

    @classmethod
    def of(
        cls, shards: pa.Table, own: pa.Table | None, directed: bool, names: Sequence[str]
    ) -> "WholeGraph":
        """Put the graph together from what `whole_graph` and `own_users` have sent.

        `names` are the profile columns whose values the shards hold.
        """
        tally = np.sum(shards["tally"].drop_null().to_pylist(), axis=0)
        users = _in_order(shards)
        pairs, odd = Graph.of(_lengths(users["friends"]), _flat(users["friends"])), 0
        if "times" in users.column_names:
            pairs, odd = _with_ticks(pairs, _flat(users["times"]), directed)
        points, nearest = (_flat(users[n]).reshape(len(users), -1) for n in ("points", "nearest"))
        numbers = barred = np.empty(0, int)
        degrees = np.zeros(len(users), int)
        if own:
            own = own.sort_by("user")
            numbers, barred = own["user"].to_numpy(), _flat(own["barred"])
            degrees[numbers] = _lengths(own["barred"])
        eligible = users["eligible"].to_numpy()
        columns = zip(names, value_columns(len(names)), strict=True)
        categories = [Category.of(name, users[column].to_numpy()) for name, column in columns]
        community = Community.of(
            pairs, directed, Graph.of(degrees, barred), eligible, points, nearest, categories
        )
        # Copies, since a view of one column would keep every shard alive.
        ids, keys = pa.concat_arrays(users["id"].chunks), users["key"].to_numpy().copy()
        return cls(ids, keys, community, numbers, tally, categories, odd)


def _with_ticks(pairs: Graph, times: np.ndarray, directed: bool) -> tuple[Graph, int]:
    """Return the graph with its ticks, and the number of pairs whose dates were ignored."""
    pairs = replace(pairs, ticks=to_ticks(times))
    if (is_odd := odd_dates(pairs, times, directed)).any():
        pairs = replace(pairs, ticks=to_ticks(np.where(is_odd, UNDATED, times)))
    return pairs, int(is_odd.sum()) // (1 if directed else 2)


def _in_order(shards: pa.Table) -> pa.Table:
    """Return the users in order. Each batch holds a range of them, so no row is copied."""
    batches = [batch for batch in shards.to_batches() if batch["user"][0].is_valid]
    return pa.Table.from_batches(sorted(batches, key=lambda batch: batch["user"][0].as_py()))


def _lists(entries: Entries, users: range, values: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(entries.degrees(users))), values)


def _rows_as_lists(matrix: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


def _lengths(lists: pa.ChunkedArray) -> np.ndarray:
    return pc.list_value_length(lists).to_numpy()


def _flat(lists: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([each.flatten().to_numpy() for each in lists.chunks])

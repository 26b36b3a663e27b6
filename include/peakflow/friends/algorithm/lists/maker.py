"""Make the lists, step by step.

Each user's nearest members are found first. Without friendships or limits, they are the lists.
Otherwise the graph is built in shards, one task learns a ranker on it, and several tasks each rank
a share of the users. Each of those holds a compact copy of the graph: three steps from a few
thousand users reach nearly everyone, so fetching only a part of it would save nothing.
"""

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends.algorithm.lists.introductions import introductions
from peakflow.friends.algorithm.lists.offers import Lists, with_similarity
from peakflow.friends.algorithm.lists.outcomes import ListState
from peakflow.friends.algorithm.lists.shards import (
    TIME,
    GraphBuilder,
    WholeGraph,
    own_users,
    shards_needed,
    whole_graph,
)
from peakflow.friends.algorithm.nearest_members.approximate import mean_recall
from peakflow.friends.algorithm.nearest_members.by_block import nearest_by_block, offers_schema
from peakflow.friends.algorithm.nearest_members.by_group import nearest_by_group
from peakflow.friends.algorithm.ranking.candidates import nearest_needed
from peakflow.friends.algorithm.ranking.learning import learn
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.pairs import PairReading, count_pairs
from peakflow.friends.algorithm.space import PartitionedSpace
from peakflow.friends.recommendation_summary import LEARNT, NEAREST, Outcome, Ranking
from peakflow.rows.arrow_rows import ArrowRows, Batches, with_columns
from peakflow.rows.shuffle import by_hash, shuffle

_PAIR = "id", "friend_id"


@dataclass(frozen=True)
class Friendships:
    """Holds the pairs that the lists are learnt from, and that are never offered."""

    pairs: ArrowRows  # `id` and `friend_id` as keys, and their `TIME` if it is known
    rows: int
    reading: PairReading
    source: str = ""  # says which table they were read from, and how
    earlier: tuple[date, ListState] | None = None  # an earlier night's lists, to check on these


@dataclass(frozen=True)
class Profiles:
    """Holds the columns in which users may share values."""

    rows: ArrowRows  # each user's `key`, and then the `value_columns`
    names: Sequence[str]  # of those columns, in the user's table
    reason_columns: Sequence[str]  # those that a reason may name


@dataclass(frozen=True)
class Learnt:
    """Holds what the task that trains has found."""

    method: Method
    ranking: Ranking  # without the figures of the finished lists
    state: ListState  # without the lists
    outcome: Outcome | None
    introduced: np.ndarray | None  # the newcomer to offer to each user


@dataclass
class ListMaker:
    """Makes the lists as lazy tables with the view's columns. Use them before `cached` exits."""

    users: ArrowRows  # `id`, `key`, `eligible`, `group_id` and the features
    user_count: int
    space: PartitionedSpace | None  # None if the users have no features
    group_sizes: Sequence[int]
    recommendations: int
    cached: ExitStack
    tasks: int = 1  # the number of tasks that rank at once
    profiles: Profiles | None = None

    learnt: Learnt | None = field(default=None, init=False)
    search_recall: float | None = field(default=None, init=False)  # None if the search is exact

    def nearest_members(self) -> ArrowRows:
        """Offer each user the nearest members of the same group."""
        nearest = self._search(self.users, [], self.recommendations)
        return nearest.map_each(with_similarity, lists_schema(self.users.schema))

    def ranked(
        self,
        friendships: Friendships | None,
        excluded: ArrowRows | None,
        directed: bool,
        max_exposure: int | None,
    ) -> ArrowRows:
        """Rank each user's candidates. `excluded` has the keys of pairs that are never offered."""
        shards = self._shards(friendships, both_ways(excluded) if excluded else None, directed)
        names = self.profiles.names if self.profiles else ()
        assemble = partial(WholeGraph.of, directed=directed, names=names)
        if friendships and friendships.reading.share:
            share, source = friendships.reading.share, friendships.source
            work = partial(_learn, assemble, share, source, friendships.earlier)
            found = shuffle(1, work, pa.schema({"pickled": pa.binary()}), whole_graph(shards))
            self.learnt = pickle.loads(found.table()["pickled"][0].as_py())
        method = self.learnt.method if self.learnt else Method(NEAREST)
        introduced = self.learnt.introduced if self.learnt else None
        lists = partial(
            Lists,
            method=method,
            count=self.recommendations,
            max_exposure=max_exposure,
            introduced=introduced,
        )
        rank = partial(
            _rank, assemble, lists, self.profiles.reason_columns if self.profiles else ()
        )
        tasks = 1 if max_exposure else self.tasks  # one task must see all offers to apply a cap
        sources = whole_graph(shards), own_users(shards)
        return shuffle(tasks, rank, lists_schema(self.users.schema), *sources)

    def _shards(
        self, friendships: Friendships | None, excluded: ArrowRows | None, directed: bool
    ) -> ArrowRows:
        users, needed, nearest = self._cache(self.users), nearest_needed(self.recommendations), None
        pairs = friendships.pairs if friendships else None
        reading = friendships.reading if friendships else PairReading(directed)
        if self.space:
            # Existing friends stay among the nearest members. If they were left out, the ranker
            # could recognise a hidden friend by that absence.
            barred = [excluded] if excluded else []
            if pairs and not reading.share:
                barred.append(pairs if directed else both_ways(pairs))
            by_key = users.select(*users.without("id").schema.names, id="key")
            nearest = self._search(by_key, barred, needed)
        least = shards_needed(self.user_count, friendships.rows if friendships else 0, needed)
        count = math.ceil(least / self.tasks) * self.tasks
        dated = pairs is not None and TIME in pairs.schema.names
        builder = GraphBuilder(self.space, reading, dated, count, needed)
        profiles = self.profiles.rows if self.profiles else None
        return self._cache(builder.build(users, profiles, pairs, excluded, nearest))

    def _search(self, users: ArrowRows, barred: list[ArrowRows], count: int) -> ArrowRows:
        """Find the nearest members of each grouped user's group, but for the `barred` pairs."""
        assert self.space is not None
        space, grouped = self.space, users.where(pc.field("group_id").is_valid())
        members = _with_friends(space.blocks.count, grouped, barred)
        if space.chained:  # with several blocks, the members are read three times
            members = self._cache(members) if space.blocks.count > 1 else members
            return nearest_by_block(space, members, count)
        found = self._cache(nearest_by_group(space, members, count, self.group_sizes))
        recalls = found.where(pc.field("id").is_null()).table().to_pylist()
        self.search_recall = mean_recall([(each["size"], each["recall"]) for each in recalls])
        return found.where(pc.field("id").is_valid()).without("size", "recall")

    def _cache(self, rows: ArrowRows) -> ArrowRows:
        return self.cached.enter_context(rows.cached())


def lists_schema(users: pa.Schema) -> pa.Schema:
    """Return the columns of the lists, for users whose `id` has this schema's type."""
    return with_columns(
        offers_schema(users), score=pa.float64(), mutual_friends=pa.int32(), reason=pa.string()
    )


def both_ways(pairs: ArrowRows) -> ArrowRows:
    def doubled(batches: Batches) -> Batches:
        for batch in batches:
            yield from (batch, batch.rename_columns(_PAIR[::-1]))

    pairs = pairs.select(*_PAIR)
    return pairs.map(doubled, pairs.schema)


def _with_friends(partitions: int, users: ArrowRows, pairs: Sequence[ArrowRows]) -> ArrowRows:
    """Add each user's list of `friends` in these tables of pairs, whom the search passes over."""
    schema = with_columns(users.schema, friends=pa.list_(users.schema.field("id").type))
    if not pairs:
        nobody = pa.scalar([], schema.field("friends").type)
        return users.map_each(
            lambda rows: rows.append_column("friends", pa.repeat(nobody, len(rows))), schema
        )
    sources = [(each, by_hash("id")) for each in (users, *(p.select(*_PAIR) for p in pairs))]
    return shuffle(partitions, _with_lists, schema, *sources)


def _with_lists(users: pa.Table, *tables: pa.Table) -> list[pa.Table]:
    pairs = pa.concat_tables(tables).group_by(_PAIR, use_threads=False).aggregate([])
    owners = pc.index_in(pairs["id"], users["id"].combine_chunks())
    known = pairs.append_column("owner", owners).drop_null().sort_by("owner")
    offsets = known["owner"].to_numpy().searchsorted(np.arange(len(users) + 1))
    friends = pa.ListArray.from_arrays(offsets, known["friend_id"].combine_chunks())
    return [users.append_column("friends", friends)]


def _learn(
    assemble: Callable[..., WholeGraph],
    share: float,
    source: str,
    earlier: tuple[date, ListState] | None,
    shards: pa.Table,
) -> Iterator[pa.RecordBatch]:
    whole = assemble(shards, None)
    del shards  # so that their memory is freed
    community, keys, outcome = whole.community, whole.keys, None
    method, evaluation = learn(community, keys)
    if earlier and earlier[1].source == source:
        outcome = earlier[1].outcome(community, keys, earlier[0])
    ranking = Ranking(
        **vars(evaluation),
        method=method.name,
        newcomers=LEARNT if method.newcomer_ranker else NEAREST,
        pair_counts=count_pairs(whole.tally, community.directed),
        dated=community.dated,
        directed=community.directed,
        learnt_share=share,
        shared_columns=[each.name for each in community.categories],
        odd_dates=whole.odd_dates,
    )
    state = ListState.before_lists(community, keys, source, evaluation, method.name)
    learnt = Learnt(method, ranking, state, outcome, introductions(community, method))
    yield pa.record_batch({"pickled": [pickle.dumps(learnt)]})


def _rank(
    assemble: Callable[..., WholeGraph],
    make_lists: Callable[..., Lists],
    reason_columns: Sequence[str],
    shards: pa.Table,
    own: pa.Table,
) -> Iterator[pa.Table]:
    if not len(own):
        return
    whole = assemble(shards, own)
    del shards  # so that their memory is freed
    named = [each for each in whole.categories if each.name in reason_columns]
    for lists in make_lists(whole.community, reason_categories=named).of(whole.own):
        for at, name in enumerate(("id", "friend_id")):
            lists = lists.set_column(at, name, whole.ids.take(lists[name]))
        yield lists

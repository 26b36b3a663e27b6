"""Recommend friends from the shards of the graph. The driver sees only the ranker and figures.

One task learns a ranker, and measures it, on capped samples of the users. Then a task a core
ranks its share of the users.

Each of these tasks holds a compact copy of the graph. Three steps from a few thousand users reach
nearly everyone, so fetching only the lists that a task needs would save nothing.
"""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date
from functools import partial
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.errors import InputError
from peakflow.friends.algorithm.ranking.learning import Evaluation, learn
from peakflow.friends.algorithm.ranking.lists import Lists, concentration
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.outcomes import ListState
from peakflow.friends.algorithm.ranking.pairs import PairCounts, PairReading
from peakflow.friends.jobs.friend_graph import WholeGraph, own_users, whole_graph
from peakflow.friends.jobs.list_input import as_keys
from peakflow.friends.recommendation_summary import NEAREST, Outcome, Ranking
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.rows.shuffle import aggregate, shuffle
from peakflow.spark.step import Step, log
from peakflow.summaries import PreviousSummary

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.friends.settings import FriendGroupsSettings

LIST_STATE = "lists.npz"  # in the run's folder


@dataclass(frozen=True)
class Learnt:
    method: Method
    evaluation: Evaluation
    counts: PairCounts
    dated: bool
    state: ListState  # without the lists
    outcome: Outcome | None


def learn_method(step: Step[FriendGroupsSettings], shards: ArrowRows) -> Learnt:
    settings = step.settings
    source = repr([settings.friends_table, settings.friend_columns, settings.directed]).lower()
    work = partial(_learn, settings.directed, source, _earlier_lists(step))
    learnt = shuffle(1, work, pa.schema({"pickled": pa.binary()}), whole_graph(shards)).table()
    return pickle.loads(learnt["pickled"][0].as_py())


def write_ranked(
    step: Step[FriendGroupsSettings],
    shards: ArrowRows,
    method: Method,
    tasks: int,
    schema: pa.Schema,
) -> int:
    settings = step.settings
    rank = partial(
        _rank, settings.directed, method, settings.recommendations, settings.max_exposure
    )
    lists = shuffle(tasks, rank, schema, whole_graph(shards), own_users(shards))
    return step.output.write("recommendations", lists)


def describe_ranking(
    step: Step[FriendGroupsSettings], learnt: Learnt, reading: PairReading, users: int
) -> Ranking:
    """Add what the written lists say to what was learnt, and leave the next night's state."""
    lists = step.output.scan("recommendations", ["id", "friend_id", "position"])
    exposures, last = _exposures(lists, step.compute.partitions), learnt.state.last_key
    is_sampled = (pc.field("id") <= last) | (pc.field("friend_id") <= last)
    sample = as_keys(lists).where(is_sampled).table()
    state = learnt.state.with_lists(*(each.to_numpy() for each in sample.columns))
    step.output.put(LIST_STATE, state.to_bytes())
    method, evaluation = learnt.method, learnt.evaluation
    return Ranking(
        method=method.name,
        newcomers=NEAREST if method.nearest_for_newcomers else method.name,
        recall=evaluation.recall,
        hold_out=evaluation.hold_out,
        hidden_pairs=evaluation.hidden_pairs,
        measured_users=evaluation.users,
        pair_counts=asdict(learnt.counts),
        dated=learnt.dated,
        directed=reading.directed,
        learnt_share=reading.share,
        max_exposure=step.settings.max_exposure,
        **concentration(exposures, users),
    )


def _exposures(lists: ArrowRows, partitions: int) -> np.ndarray:
    """Return the number of lists that each offered user is in."""
    schema = pa.schema({"values": lists.schema.field("friend_id").type, "counts": pa.int64()})
    counts = lists.map_each(
        lambda rows: pa.RecordBatch.from_struct_array(rows["friend_id"].value_counts()), schema
    )
    totals = aggregate(partitions, counts, ["values"], "counts", "sum")
    return totals.select("counts").table()["counts"].to_numpy()


def _earlier_lists(step: Step) -> tuple[date, ListState] | None:
    """The day and the lists of the result that the run builds on, while its folder has them."""
    previous = step.upstream(PreviousSummary) if step.request.builds_on else None
    if not previous or not previous.folder:
        return None
    folder = step.folder(previous.folder)
    try:
        return previous.day, ListState.from_bytes(folder.get(LIST_STATE))
    except (InputError, FileNotFoundError, BadZipFile, ValueError, EOFError):
        log.info("The lists of %s are not there to be measured.", previous.day)
        return None


def _learn(
    directed: bool, source: str, earlier: tuple[date, ListState] | None, shards: pa.Table
) -> Iterator[pa.RecordBatch]:
    whole = WholeGraph.of(shards, None, directed)
    del shards  # so that their memory is freed
    community, keys, outcome = whole.community, whole.keys, None
    method, evaluation = learn(community, keys)
    if earlier and earlier[1].source == source:
        outcome = earlier[1].outcome(community, keys, earlier[0])
    claimed = evaluation.recall.get(method.name, math.nan)
    state = ListState.before_lists(community, keys, source, evaluation.hold_out, claimed)
    counts = PairCounts.of(whole.tally, directed)
    learnt = Learnt(method, evaluation, counts, community.dated, state, outcome)
    yield pa.record_batch({"pickled": [pickle.dumps(learnt)]})


def _rank(
    directed: bool, method: Method, count: int, cap: int | None, shards: pa.Table, own: pa.Table
) -> Iterator[pa.Table]:
    if not len(own):
        return
    whole = WholeGraph.of(shards, own, directed)
    del shards  # so that their memory is freed
    for lists in Lists(whole.community, method, count, cap).of(whole.own):
        for at, name in enumerate(("id", "friend_id")):
            lists = lists.set_column(at, name, whole.ids.take(lists[name]))
        yield lists

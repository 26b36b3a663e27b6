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

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from peakflow.errors import InputError
from peakflow.friends.algorithm.ranking.learning import Evaluation, learn
from peakflow.friends.algorithm.ranking.lists import Lists, concentration
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.outcomes import ListState
from peakflow.friends.algorithm.ranking.pairs import PairCounts, PairReading
from peakflow.friends.jobs.friend_graph import WholeGraph, common_part, shared_out
from peakflow.friends.jobs.list_input import as_keys
from peakflow.friends.recommendation_summary import NEAREST, Outcome, Ranking
from peakflow.spark.folder import Folder
from peakflow.spark.parcels import Delivery, deliver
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


def learn_method(step: Step[FriendGroupsSettings], shards: DataFrame) -> Learnt:
    settings = step.settings
    source = repr([settings.friends_table, settings.friend_columns, settings.directed]).lower()
    work = partial(_learn, settings.directed, source, _earlier_lists(step))
    (learnt,) = deliver([common_part(shards)], 1, work, "learnt binary").frame().collect()
    return pickle.loads(learnt[0])


def write_ranked(
    step: Step[FriendGroupsSettings],
    shards: DataFrame,
    method: Method,
    tasks: int,
    schema: StructType,
) -> int:
    settings = step.settings
    rank = partial(
        _rank, settings.directed, method, settings.recommendations, settings.max_exposure
    )
    return step.output.write(
        "recommendations", deliver(shared_out(shards, tasks), tasks, rank, schema)
    )


def describe_ranking(
    step: Step[FriendGroupsSettings], learnt: Learnt, reading: PairReading, users: int
) -> Ranking:
    """Add what the written lists say to what was learnt, and leave the next night's state."""
    lists = step.output.read("recommendations")
    exposures = lists.groupBy("friend_id").count().select("count").toArrow()["count"].to_numpy()
    keyed = as_keys(lists.select("id", "friend_id", "position"))
    sample = keyed.where(F.least("id", "friend_id") <= learnt.state.last_key).toArrow()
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


def _earlier_lists(step: Step) -> tuple[date, ListState] | None:
    """The day and the lists of the result that the run builds on, while its folder has them."""
    previous = step.upstream(PreviousSummary) if step.request.builds_on else None
    if not previous or not previous.folder:
        return None
    folder = Folder(step.spark, previous.folder, step.files(previous.folder))
    try:
        return previous.day, ListState.from_bytes(folder.get(LIST_STATE))
    except (InputError, FileNotFoundError, BadZipFile, ValueError, EOFError):
        log.info("The lists of %s are not there to be measured.", previous.day)
        return None


def _learn(
    directed: bool, source: str, earlier: tuple[date, ListState] | None, _: int, delivery: Delivery
) -> Iterator[pa.RecordBatch]:
    whole = WholeGraph.of(delivery, directed)
    community, keys, outcome = whole.community, whole.keys, None
    method, evaluation = learn(community, keys)
    if earlier and earlier[1].source == source:
        outcome = earlier[1].outcome(community, keys, earlier[0])
    claimed = evaluation.recall.get(method.name, math.nan)
    state = ListState.before_lists(community, keys, source, evaluation.hold_out, claimed)
    counts = PairCounts.of(whole.tally, directed)
    learnt = Learnt(method, evaluation, counts, community.dated, state, outcome)
    yield pa.record_batch({"learnt": [pickle.dumps(learnt)]})


def _rank(
    directed: bool, method: Method, count: int, cap: int | None, _: int, delivery: Delivery
) -> Iterator[pa.RecordBatch]:
    whole = WholeGraph.of(delivery, directed)
    for lists in Lists(whole.community, method, count, cap).of(whole.own):
        for at, name in enumerate(("id", "friend_id")):
            lists = lists.set_column(at, name, whole.ids.take(lists[name]))
        yield from lists.to_batches()

"""Recommend friends from the friendship graph. The driver sees only the ranker and its figures.

1. Shards of the graph are built side by side.
2. One task learns a ranker, and measures it, on capped samples of the users.
3. A task a core ranks its share of the users.

The tasks of 2 and 3 each hold a compact copy of the graph. Three steps from a few thousand users
reach nearly everyone, so fetching only the lists that a task needs would save nothing.
"""

import pickle
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from peakflow.friends.algorithm.ranking.learning import learn
from peakflow.friends.algorithm.ranking.lists import recommend
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.jobs.friend_graph import WholeGraph
from peakflow.friends.summaries import NEAREST, Ranking
from peakflow.spark.parcels import Delivery, deliver, small_batches, to_every_task
from peakflow.spark.step import Step


def write_ranked(
    step: Step, shards: DataFrame, users: int, schema: StructType
) -> tuple[int, Ranking]:
    """Write `recommendations`, and return their number and how they were ranked."""
    tasks = step.request.partitions or min(step.size_for(users), step.cores)
    shards = shards.persist(StorageLevel.DISK_ONLY)
    try:
        with small_batches(step.spark):
            (learnt,) = deliver([shards], 1, _learn, "learnt binary").collect()
            method, evaluation, counts = pickle.loads(learnt[0])
            rank = partial(_rank, method, step.settings.recommendations, tasks)
            lists = deliver([to_every_task(shards, tasks)], tasks, rank, schema)
            written = step.output.write("recommendations", lists)
    finally:
        shards.unpersist()
    (offered,) = step.output.read("recommendations").agg(F.count_distinct("friend_id")).collect()
    return written, Ranking(
        method=method.name,
        newcomers=NEAREST if method.nearest_for_newcomers else method.name,
        recall=evaluation.recall,
        hidden_pairs=evaluation.hidden_pairs,
        measured_users=evaluation.users,
        coverage=offered[0] / users,
        pair_counts=asdict(counts),
    )


def _learn(_: int, delivery: Delivery) -> Iterator[pa.RecordBatch]:
    whole = WholeGraph.of(delivery)
    learnt = pickle.dumps((*learn(whole.community, whole.keys), whole.counts))
    yield pa.record_batch({"learnt": [learnt]})


def _rank(
    method: Method, count: int, tasks: int, task: int, delivery: Delivery
) -> Iterator[pa.RecordBatch]:
    whole = WholeGraph.of(delivery)
    # Users are in the order of a hash, so every share holds about as many hubs.
    share = np.array_split(np.arange(len(whole.ids)), tasks)[task]
    for lists in recommend(whole.community, method, share, count):
        for at, name in enumerate(("id", "friend_id")):
            lists = lists.set_column(at, name, whole.ids.take(lists[name]))
        yield from lists.to_batches()

"""Search a large table, on the executors, for the titles of stories that its sample lacks."""

from functools import partial

import numpy as np
import pyarrow as pa

from peakflow.rows.arrow_rows import Batches, Shared
from peakflow.rows.shuffle import by_number, shuffle
from peakflow.spark.step import Step
from peakflow.titles.algorithm.stories.nomination import MOST_NOMINEES, Nominator
from peakflow.titles.algorithm.stories.pool import Pool
from peakflow.titles.jobs import points

_FILED = pa.schema({"pair": pa.int64(), "key": pa.int64()})
_SCORES = pa.schema({"key": pa.int64(), "score": pa.int64()})


def with_nominees(step: Step, pool: Pool, titles: int, partitions: int) -> Pool:
    """Add the nominees among so many distinct `titles`, in the order of their keys."""
    nominator = step.share(Nominator.of(pool, titles))
    filed = step.input.scan("points", ["key", "words"]).map_each(partial(_file, nominator), _FILED)
    nominate = partial(_nominate, nominator)
    scores = shuffle(partitions, nominate, _SCORES, (filed, by_number("pair"))).table()
    best = scores.group_by("key").aggregate([("score", "max")])
    ranked = best.sort_by([("score_max", "descending"), ("key", "ascending")])
    keys = ranked["key"][:MOST_NOMINEES].to_numpy()
    if not len(keys):
        return pool
    columns = ["key", "words"] if pool.embeddings is None else ["key", "words", "embedding"]
    tasks = step.input.scan("points", columns).gather(partial(_select, step.share(keys)))
    found = pa.Table.from_batches(batch for task in tasks for batch in task).sort_by("key")
    return pool.with_nominees(found["words"].to_pylist(), embeddings_of(found))


def embeddings_of(titles: pa.RecordBatch | pa.Table) -> np.ndarray | None:
    return points.from_arrow(titles["embedding"]) if "embedding" in titles.column_names else None


def _file(nominator: Shared[Nominator], titles: pa.RecordBatch) -> pa.RecordBatch:
    filed = nominator.value.pairs(titles["words"], titles["key"].to_numpy())
    return pa.record_batch(list(filed.T), _FILED)


def _nominate(nominator: Shared[Nominator], filed: pa.Table) -> list[pa.Table]:
    return [pa.table(list(nominator.value.nominees(np.column_stack(filed.columns))), _SCORES)]


def _select(keys: Shared[np.ndarray], batches: Batches) -> list[pa.RecordBatch]:
    return [batch.filter(np.isin(batch["key"].to_numpy(), keys.value)) for batch in batches]

"""Search a large table, on the executors, for the titles of stories that its sample lacks."""

from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from peakflow.spark.arrow_rows import Batches, Shared
from peakflow.spark.step import Step
from peakflow.titles.algorithm.stories.nomination import MOST_NOMINEES, Nominator
from peakflow.titles.algorithm.stories.pool import Pool
from peakflow.titles.jobs import points


def with_nominees(step: Step, pool: Pool, titles: int, partitions: int) -> Pool:
    """Add the nominees among so many distinct `titles`, in the order of their keys."""
    nominator = step.share(Nominator.of(pool, titles))
    filed = step.input.scan("points", ["key", "words"]).map(
        partial(_file, nominator, partitions), "bucket int, pairs binary"
    )
    scores = (
        filed.frame()
        .groupBy("bucket")
        .applyInArrow(lambda bucket: _nominate(nominator, bucket), "key long, score long")
    )
    best = scores.groupBy("key").agg(F.max("score").alias("score")).orderBy(F.desc("score"), "key")
    keys = best.limit(MOST_NOMINEES).toArrow()["key"].to_numpy()
    if not len(keys):
        return pool
    columns = ["key", "words"] if pool.embeddings is None else ["key", "words", "embedding"]
    tasks = step.input.scan("points", columns).gather(partial(_select, step.share(keys)))
    found = pa.Table.from_batches(batch for task in tasks for batch in task).sort_by("key")
    return pool.with_nominees(found["words"].to_pylist(), embeddings_of(found))


def embeddings_of(titles: pa.RecordBatch | pa.Table) -> np.ndarray | None:
    return points.from_arrow(titles["embedding"]) if "embedding" in titles.column_names else None


def _file(nominator: Shared[Nominator], buckets: int, batches: Batches) -> Batches:
    """Pack each batch's pairs into one value for each bucket, so that the JVM shuffles few rows."""
    for batch in batches:
        filed = nominator.value.pairs(batch["words"], batch["key"].to_numpy())
        places = filed[:, 0] % buckets
        parts = np.split(filed[np.argsort(places)], np.bincount(places, minlength=buckets).cumsum())
        packed = [part.tobytes() for part in parts[:buckets]]
        yield pa.record_batch({"bucket": pa.array(range(buckets), pa.int32()), "pairs": packed})


def _nominate(nominator: Shared[Nominator], bucket: pa.Table) -> pa.Table:
    filed = np.frombuffer(b"".join(bucket["pairs"].to_pylist()), np.int64).reshape(-1, 2)
    keys, scores = nominator.value.nominees(filed)
    return pa.table({"key": keys, "score": scores})


def _select(keys: Shared[np.ndarray], batches: Batches) -> list[pa.RecordBatch]:
    return [batch.filter(np.isin(batch["key"].to_numpy(), keys.value)) for batch in batches]

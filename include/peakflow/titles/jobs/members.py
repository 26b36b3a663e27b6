"""Give every row its topic, or the reason why it has none."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import Observation
from pyspark.sql import functions as F

from peakflow.spark.step import Step
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.normalization import normalize
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, assign
from peakflow.titles.jobs import points

BLANK = "missing or blank title"
NO_WORDS = "only punctuation, symbols or stop words"
UNRELATED = "shares nothing with any topic"
_REASONS = (BLANK, NO_WORDS, UNRELATED)
# Points are rounded to bytes, so further digits of a similarity would be noise.
_SIMILARITY_DIGITS = 4


def write_members(step: Step, model: Broadcast[TopicModel], rows: int) -> dict[str, int]:
    """Write `members`, and return the number of rows without a topic, by reason."""
    topics = step.input.read("points").mapInArrow(
        partial(_place, model), "key long, topic_id int, similarity double, reason string"
    )
    members = step.input.read("keys").select("id", "key").join(topics.hint("shuffle_hash"), "key")
    counter = Observation()
    counts = [F.count_if(F.col("reason") == reason).alias(reason) for reason in _REASONS]
    written = step.output.write("members", members.drop("key").observe(counter, *counts))
    if written != rows:
        raise RuntimeError(f"members holds {written:,} rows, but the table had {rows:,}.")
    return {reason: count for reason, count in counter.get.items() if count}


def _place(
    model: Broadcast[TopicModel], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        encoded = points.from_arrow(batch["point"])
        labels, similarities = assign(model.value.space, encoded, model.value.centers)
        lost = labels == NO_TOPIC
        reasons = np.full(len(batch), None)
        reasons[lost] = _reasons(model.value, batch["title"].filter(lost).to_pylist())
        yield pa.record_batch(
            {
                "key": batch["key"],
                "topic_id": pa.array(labels, pa.int32(), mask=lost),
                "similarity": pa.array(similarities.round(_SIMILARITY_DIGITS), mask=lost),
                "reason": pa.array(reasons, pa.string()),
            }
        )


def _reasons(model: TopicModel, titles: list[str]) -> list[str]:
    texts = [normalize(title) for title in titles]
    return [
        UNRELATED if words else NO_WORDS if text else BLANK
        for text, words in zip(texts, segment(texts, model.dictionary), strict=True)
    ]

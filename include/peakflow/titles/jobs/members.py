"""Give every row its topic, or the reason why it has none."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from peakflow.spark.arrow_rows import Shared
from peakflow.spark.step import Step
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.normalization import normalize
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, assign
from peakflow.titles.jobs import points

BLANK = "missing or blank title"
NO_WORDS = "only punctuation, symbols or stop words"
UNRELATED = "shares nothing with any topic"
RARE = "too few titles are like it"
_REASONS = (BLANK, NO_WORDS, UNRELATED, RARE)
TOPIC_COLUMNS = "key long, topic_id int, similarity double, reason string"
# Points are rounded to bytes, so further digits of a similarity would be noise.
_SIMILARITY_DIGITS = 4


def topics_of(step: Step, model: Shared[TopicModel]) -> DataFrame:
    """Each distinct title's key, with its topic or the reason why it has none."""
    return step.input.read("points").mapInArrow(partial(_place, model), TOPIC_COLUMNS)


def write_members(step: Step, topics: DataFrame, rows: int) -> dict[str, int]:
    """Write `members`, and return the number of rows without a topic, by reason."""
    members = step.input.read("keys").select("id", "key").join(topics.hint("shuffle_hash"), "key")
    counter = Observation()
    counts = [F.count_if(F.col("reason") == reason).alias(reason) for reason in _REASONS]
    written = step.output.write("members", members.drop("key").observe(counter, *counts))
    if written != rows:
        raise RuntimeError(f"members holds {written:,} rows, but the table had {rows:,}.")
    return {reason: count for reason, count in counter.get.items() if count}


def _place(
    model: Shared[TopicModel], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.record_batch(topic_columns(model.value, batch))


def topic_columns(model: TopicModel, batch: pa.RecordBatch) -> dict[str, pa.Array]:
    """The TOPIC_COLUMNS of a batch of `points`."""
    encoded = points.from_arrow(batch["point"])
    labels, similarities = model.place(encoded)
    lost = labels == NO_TOPIC
    is_rare = assign(model.space, encoded[lost], model.dormant)[0] != NO_TOPIC
    reasons = np.full(len(batch), None)
    reasons[lost] = np.where(
        is_rare, RARE, _reasons(model, batch["title"].filter(lost).to_pylist())
    )
    return {
        "key": batch["key"],
        "topic_id": pa.array(labels, pa.int32(), mask=lost),
        "similarity": pa.array(similarities.round(_SIMILARITY_DIGITS), mask=lost),
        "reason": pa.array(reasons, pa.string()),
    }


def _reasons(model: TopicModel, titles: list[str]) -> list[str]:
    segmented = segment(map(model.dictionary.clean, titles), model.dictionary)
    return [
        UNRELATED if words else NO_WORDS if normalize(title) else BLANK
        for title, words in zip(titles, segmented, strict=True)
    ]

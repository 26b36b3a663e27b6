"""Count the final topics' rows, and draw the titles that describe each, in one pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from peakflow.rows.arrow_rows import Batches
from peakflow.spark.step import Step
from peakflow.titles.algorithm.description.topics import topic_sample_cap
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.vectors.space import NO_TOPIC
from peakflow.titles.jobs import points
from peakflow.titles.jobs.members import with_topics

_SAMPLED = ["topic_id", "key", "weight", "title", "point"]


@dataclass(frozen=True)
class Census:
    sizes: list[int]
    reasons: dict[str, int]  # the rows without a topic
    samples: pa.Table  # by topic and priority


def take_census(step: Step, model: TopicModel, titles: Sequence[int]) -> Census:
    """Count and sample the topics. `titles` is a lower bound on each one's distinct titles."""
    cap = topic_sample_cap(len(titles))
    read = step.input.scan("points", ["key", "weight", "title", "words", "point"])
    tasks = with_topics(step, model, read).gather(
        partial(_count, points.priority_bounds(titles, cap))
    )
    rows = sum((counts for counts, _ in tasks), Counter())
    found = pa.Table.from_batches(batch for _, batches in tasks for batch in batches)
    return Census(
        [rows.pop(label, 0) for label in range(len(titles))],
        dict(sorted(rows.items())),
        points.first_by_priority(found, found["topic_id"].to_numpy(), cap),
    )


def _count(bounds: np.ndarray, batches: Batches) -> tuple[Counter, list[pa.RecordBatch]]:
    """Return the rows of each topic and reason, and the titles below their topic's bound."""
    rows: Counter[int | str] = Counter()
    found, bounds = [], np.append(bounds, -1)  # NO_TOPIC indexes the last entry
    for batch in batches:
        groups = pa.table(batch).group_by(["topic_id", "reason"]).aggregate([("weight", "sum")])
        for group in groups.to_pylist():
            rows[group["reason"] or group["topic_id"]] += group["weight_sum"]
        labels = batch["topic_id"].fill_null(NO_TOPIC).to_numpy()
        found.append(batch.select(_SAMPLED).filter(points.priorities_of(batch) <= bounds[labels]))
    return rows, found

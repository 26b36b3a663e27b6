"""Give every row its topic, or the reason why it has none."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.rows.arrow_rows import ArrowRows, Batches, with_columns
from peakflow.spark.step import Step
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.normalization import normalize
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, assign
from peakflow.titles.jobs import points

BLANK = "missing or blank title"
NO_WORDS = "only punctuation, symbols or stop words"
UNRELATED = "shares nothing with any topic"
RARE = "too few titles are like it"
_TOPIC_COLUMNS = {"topic_id": pa.int32(), "similarity": pa.float64(), "reason": pa.string()}
# Points are rounded to bytes, so further digits of a similarity would be noise.
_SIMILARITY_DIGITS = 4


def with_topics(step: Step, model: TopicModel, titles: ArrowRows) -> ArrowRows:
    """Add `topic_id`, `similarity` and `reason` to `points`, or to its point, words and title."""
    shared = step.share(model.for_placing())
    schema = with_columns(titles.schema, **_TOPIC_COLUMNS)
    return titles.map_each(lambda batch: _placed(shared.value, batch), schema)


def write_members(step: Step, titles: ArrowRows, rows: int, *more: str) -> None:
    """Write `members`: each of a title's `rows`, with its topic and any `more` of its columns."""
    names = [*_TOPIC_COLUMNS, *more]
    id, digest = titles.schema.field("rows").type.value_type

    def each_row(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            ids, digests = batch["rows"].flatten().flatten()
            titles = np.repeat(np.arange(len(batch)), pc.list_value_length(batch["rows"]))
            own = batch.select(names).take(titles)
            yield own.add_column(0, id.name, ids).append_column(digest.name, digests)

    schema = pa.schema([id, *map(titles.schema.field, names), digest])
    written = step.output.write("members", titles.map(each_row, schema))
    if written != rows:
        raise RuntimeError(f"members holds {written:,} rows, but the table had {rows:,}.")


def _placed(model: TopicModel, batch: pa.RecordBatch) -> pa.RecordBatch:
    encoded = points.from_arrow(batch["point"])
    labels, similarities = model.place(encoded)
    lost = labels == NO_TOPIC
    is_rare = assign(model.space, encoded[lost], model.quiet)[0] != NO_TOPIC
    texts = (batch[name].filter(lost).to_pylist() for name in ("title", "words"))
    reasons = np.full(len(batch), None)
    reasons[lost] = np.where(is_rare, RARE, list(map(_reason, *texts)))
    columns = (
        pa.array(labels, pa.int32(), mask=lost),
        pa.array(similarities.round(_SIMILARITY_DIGITS), mask=lost),
        pa.array(reasons, pa.string()),
    )
    for name, column in zip(_TOPIC_COLUMNS, columns, strict=True):
        batch = batch.append_column(name, column)
    return batch


def _reason(title: str, words: str) -> str:
    return UNRELATED if words else NO_WORDS if normalize(title) else BLANK

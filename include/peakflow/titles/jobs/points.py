"""The tables of distinct titles, and the capped samples that the driver takes from them.

`distinct` has `key`, `weight`, `title` and `rows`, which holds the id and the digest of each row of
that title. `points` adds `words`, `point` and, with an embedding model, `embedding`.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from peakflow.rows.arrow_rows import Batches
from peakflow.spark.folder import Folder
from peakflow.titles.algorithm.text.distinct import SAMPLE_CAP, first_of_each, priorities
from peakflow.titles.algorithm.vectors.space import TitleBlock

# One title takes this many times the work of a row of a few numbers.
COST = 5

_KEYS = 2.0**63
# Tasks send this many standard deviations more titles than a sample needs, so that it is full.
_SPARE_DEVIATIONS = 10


def sample(folder: Folder, name: str, columns: Sequence[str]) -> pa.Table:
    """Return a table's SAMPLE_CAP titles of least priority: the most that the driver ever holds."""
    titles = folder.scan(name, ["key", "weight", *columns])
    tasks = titles.gather(partial(_candidates, priority_bounds([folder.rows(name)], SAMPLE_CAP)))
    found = pa.Table.from_batches(batch for task in tasks for batch in task)
    return first_by_priority(found, np.zeros(len(found), int), SAMPLE_CAP)


def priority_bounds(counts: Sequence[int], cap: int) -> np.ndarray:
    """Return, for groups with these `counts` of titles, a priority that `cap` titles lie below.

    Keys are spread evenly, and no title's priority is above its key.
    """
    wanted = (cap**0.5 + _SPARE_DEVIATIONS / 2) ** 2
    return _KEYS * wanted / np.maximum(counts, 1)


def first_by_priority(titles: pa.Table, labels: np.ndarray, cap: int) -> pa.Table:
    """Select each label's `cap` titles of least priority, by label and priority."""
    return titles.take(first_of_each(labels, priorities_of(titles), cap))


def priorities_of(titles: pa.RecordBatch | pa.Table) -> np.ndarray:
    return priorities(titles["key"].to_numpy(), titles["weight"].to_numpy())


def to_arrow(points: np.ndarray) -> pa.Array:
    """Store each title's words as a string, or its vector as bytes."""
    if points.dtype == object:
        return pa.array(points, pa.string())
    offsets = np.arange(len(points) + 1, dtype=np.int32) * points.shape[1]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(points.tobytes())]
    return pa.Array.from_buffers(pa.binary(), len(points), buffers)


def from_arrow(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_string(column.type):
        return column.to_numpy(zero_copy_only=False)
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if not len(values):
        return np.zeros((0, 0), np.int8)
    _, offsets, content = values.buffers()
    first, last = np.frombuffer(offsets, np.int32)[[values.offset, values.offset + len(values)]]
    return np.frombuffer(content or b"", np.int8)[first:last].reshape(len(values), -1)


def to_block(titles: pa.RecordBatch | pa.Table) -> TitleBlock:
    points = from_arrow(titles["point"])
    return TitleBlock(points, titles["weight"].to_numpy(), priorities_of(titles))


def _candidates(bounds: np.ndarray, batches: Batches) -> list[pa.RecordBatch]:
    return [batch.filter(priorities_of(batch) <= bounds[0]) for batch in batches]

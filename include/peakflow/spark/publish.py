"""Write a result's rows, count them, and publish them all at once."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from peakflow.core.request import RESULTS_URL
from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results.migration import open_results
from peakflow.results.parquet import result_folder
from peakflow.results.publication import Publication, write_part
from peakflow.rows.arrow_rows import ArrowRows, Batches, with_columns
from peakflow.rows.shuffle import shuffle
from peakflow.spark.step import Step, log
from peakflow.storage.files import model_of
from peakflow.summaries import ExportSummary, PreviousSummary, PublishSummary, ResultSummary

_MOST_CONNECTIONS = 8  # more would crowd out the site's own work on its database
_ROWS_A_RANGE = 500_000  # a task sorts this many with ease; fewer would make many tiny slices
_KEYS_A_RANGE = 200  # sampled for each range, so that ranges differ in size by about a tenth
_RANGE = "peakflow_range"  # the column with the number of a row's range of keys
_SORTED = "sorted_for_publishing"


def run(step: Step) -> PublishSummary:
    url, request = step.secrets[RESULTS_URL], step.request
    export, result = step.upstream(ExportSummary), step.upstream(step.pipeline.result_summary)
    if step.input.rows("members") != export.rows:
        raise InputError("The export has changed since it was clustered. Clear the tasks after it.")

    step.begin()
    engine = open_results(url, result_kind)
    # The fence is checked as each transaction commits too, since it may wait long for its lock.
    sa.event.listen(engine, "commit", lambda _: step.output.check_attempt())
    step.output.check_attempt()
    previous = None if result.warm else step.input.summary(PreviousSummary)
    notice = previous.notice if previous else None
    publication = Publication.open(engine, request, export, result, result_kind, notice)
    if not publication.is_published():
        schema = publication.tables.schema
        if name := schema.subcluster_table:  # the views compare them, so they are never only files
            rows = step.input.read_small(name)
            numbered = {f"{step.pipeline.cluster_noun}_id": "cluster"}
            publication.add_subclusters(rows.rename_columns(numbered).to_pylist())
        ids = publication.summary()
        if request.settings.store_in == "parquet":
            _write_as_parquet(step, publication, result, ids)
        else:
            for name in (
                each for each in publication.tables.rows if each != schema.subcluster_table
            ):
                _write_to_database(step, url, publication, name, ids)
        if schema.model_file:
            stable_ids = [ids.ids[each.cluster] for each in result.clusters]
            model = schema.published_model(
                step.input.get(schema.model_file), stable_ids, ids.renumbered
            )
            step.files(step.request.root).write(
                model_of(request.root, publication.result_id), model
            )
        publication.publish()
    log.info("Published result %s for %s.", publication.result_id, request.day)
    return step.save(publication.summary())


def _rows_of(step: Step, publication: Publication, name: str, ids: PublishSummary) -> ArrowRows:
    """Return a result table's columns after `result_id`, with their subclusters' final ids."""
    tables = publication.tables
    own_names = {"cluster": f"{tables.kind.cluster_noun}_id"}
    columns = [own_names.get(each, each) for each in tables.rows[name].c.keys()[1:]]
    step.size_for(step.input.rows(name))
    rows = step.input.scan(name, columns)
    for column in tables.subcluster_tables.keys() & set(columns):
        rows = _renumbered(rows, column, ids.renumbered)
    return rows


def _renumbered(rows: ArrowRows, column: str, new_ids: Mapping[int, int]) -> ArrowRows:
    old, new = (pa.array(list(each), pa.int64()) for each in (new_ids, new_ids.values()))

    def renumber(batch: pa.RecordBatch) -> pa.RecordBatch:
        replaced = pc.coalesce(new.take(pc.index_in(batch[column], old)), batch[column])
        return batch.drop_columns(column).append_column(column, replaced)

    at = rows.schema.get_field_index(column)
    return rows.map_each(renumber, rows.schema.set(at, pa.field(column, pa.int64())))


def _write_as_parquet(
    step: Step, publication: Publication, result: ResultSummary, ids: PublishSummary
) -> None:
    """Write files with the columns of the views. Nobody reads them before they are published."""
    tables, day = publication.tables, pa.scalar(step.request.day)
    key = f"{tables.kind.cluster_noun}_id"
    folder = result_folder(step.request.root, tables.output, publication.result_id)
    stable_ids = {each.cluster: ids.ids[each.cluster] for each in result.clusters}

    def write(name: str, rows: ArrowRows, expected: int) -> None:
        dated = rows.map_each(
            lambda batch: batch.add_column(0, "day", pa.repeat(day, len(batch))),
            rows.schema.insert(0, pa.field("day", day.type)),
        )
        if (written := step.output.write_elsewhere(f"{folder}/{name}", dated)) != expected:
            raise RuntimeError(f"{folder}/{name} holds {written:,} of {expected:,} rows.")

    for name, table in tables.rows.items():
        rows = _rows_of(step, publication, name, ids)
        rows = _renumbered(rows, key, stable_ids) if "cluster" in table.c else rows
        write(name, rows, step.input.rows(name))
    clusters = {
        key: pa.array(stable_ids.values(), pa.int64()),
        "size": pa.array([each.size for each in result.clusters], pa.int64()),
        "name": pa.array([each.name or None for each in result.clusters], pa.string()),
    }
    write(tables.parquet_names[-1], ArrowRows.of(pa.table(clusters)), len(ids.ids))


def _write_to_database(
    step: Step, url: str, publication: Publication, name: str, ids: PublishSummary
) -> None:
    table, result_id = publication.tables.rows[name], publication.result_id
    rows, expected = _rows_of(step, publication, name, ids), step.input.rows(name)
    key = rows.schema.names[table.c.keys().index(table.primary_key.columns.keys()[1]) - 1]
    writers = 1 if publication.engine.dialect.name == "sqlite" else _MOST_CONNECTIONS
    count = 1 if rows.is_local else math.ceil(expected / _ROWS_A_RANGE)

    def write(batches: Batches) -> None:
        for part, own in groupby(_by_range(batches), lambda batch: batch[_RANGE][0].as_py()):
            write_part(url, table, result_id, name, part, (b.drop_columns(_RANGE) for b in own))

    if rows.is_local or step.tasks_keep_secrets:
        _sorted_ranges(rows, key, count, writers).gather(write)
    else:
        log.info("Spark's network is not encrypted, so only the driver talks to the database.")
        step.output.write(_SORTED, _sorted_ranges(rows, key, count))
        write(step.output.scan(_SORTED).batches())
        step.output.clear(_SORTED)
    if (written := publication.count(name)) != expected:
        raise RuntimeError(f"The database holds {written:,} of {expected:,} rows of {name}.")


def _sorted_ranges(rows: ArrowRows, key: str, count: int, at_once: int = 0) -> ArrowRows:
    """Cut the rows into ranges of their key, and sort each, so that it fills an index in order."""
    bounds = np.empty(0, object)
    if count > 1:
        keys, stride = rows.select(key), math.ceil(_ROWS_A_RANGE / _KEYS_A_RANGE)
        sample = keys.map_each(lambda b: b[::stride], keys.schema).table()
        bounds = np.sort(sample[key].to_numpy())[np.arange(1, count) * len(sample) // count]
    route = partial(_range_of, bounds, key)

    def sort(own: pa.Table) -> list[pa.Table]:
        (number,) = route(own[:1])
        return [own.sort_by(key).append_column(_RANGE, pa.repeat(number, len(own)))]

    schema = with_columns(rows.schema, **{_RANGE: pa.int64()})
    return shuffle(count, sort, schema, (rows, route), at_once=at_once)


def _range_of(bounds: np.ndarray, key: str, rows: pa.RecordBatch | pa.Table) -> np.ndarray:
    return bounds.searchsorted(rows[key].to_numpy(zero_copy_only=False))


def _by_range(batches: Batches) -> Iterator[pa.RecordBatch]:
    """Cut each batch where another range begins."""
    for batch in batches:
        starts = np.flatnonzero(np.diff(batch[_RANGE].to_numpy(), prepend=-1)).tolist()
        yield from (batch[a:b] for a, b in zip(starts, [*starts[1:], len(batch)], strict=True))

"""Write a result's rows, count them, and publish them all at once."""

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from peakflow.core.request import RESULTS_URL
from peakflow.errors import InputError
from peakflow.pipeline import result_kind
from peakflow.results.migration import open_results
from peakflow.results.parts import write_part
from peakflow.results.publication import Publication
from peakflow.spark.database_io import MOST_CONNECTIONS, Parcels, write_database
from peakflow.spark.key_ranges import key_ranges, sorted_ranges
from peakflow.spark.publish_parquet import write_as_parquet
from peakflow.spark.step import Step, log
from peakflow.storage.files import model_of
from peakflow.summaries import ExportSummary, PreviousSummary, PublishSummary

_ROWS_AN_INSERT = 65_536  # more would save calls, and hold more of them as Python's objects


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
            write_as_parquet(step, publication, result, ids)
        else:
            for name in (
                each for each in publication.tables.rows if each != schema.subcluster_table
            ):
                _write(step, url, publication, name, ids.renumbered)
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


def _write(
    step: Step, url: str, publication: Publication, name: str, renumbered: dict[int, int]
) -> None:
    tables, result_id = publication.tables, publication.result_id
    table, renamed = tables.rows[name], {"cluster": f"{tables.kind.cluster_noun}_id"}
    columns = [renamed.get(each, each) for each in table.c.keys()[1:]]
    # In key order, rows fill the table's index from one end.
    key = renamed.get(first := table.primary_key.columns.keys()[1], first)
    stale = [each for each in tables.subcluster_tables if renumbered and each in columns]

    def write(parcels: Parcels) -> None:
        for part, rows in sorted_ranges(parcels, key):
            for column in stale:
                rows = _replace(rows, column, renumbered)
            write_part(url, table, result_id, name, part, rows.to_batches(_ROWS_AN_INSERT))

    writers = 1 if publication.engine.dialect.name == "sqlite" else MOST_CONNECTIONS
    write_database(step, key_ranges(step.input, name, columns, key), writers, write)

    written, expected = publication.count(name), step.input.rows(name)
    if written != expected:
        raise RuntimeError(f"The database holds {written:,} of {expected:,} rows of {name}.")


def _replace(rows: pa.Table, column: str, new_ids: dict[int, int]) -> pa.Table:
    places = pc.index_in(rows[column], pa.array(new_ids.keys()))
    replaced = pc.coalesce(pa.array(new_ids.values()).take(places), rows[column])
    return rows.set_column(rows.column_names.index(column), column, replaced)
